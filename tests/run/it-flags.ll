; No narrowed or predicated instruction changes flags that are still needed.

define i32 @step(i64 %x, i64 %y, i32 %limit) noinline optsize {
entry:
  %sum = call i64 @llvm.uadd.sat.i64(i64 %x, i64 %y)
  %lo = trunc i64 %sum to i32
  %shifted = lshr i64 %sum, 32
  %hi = trunc i64 %shifted to i32
  %below = icmp slt i32 %lo, %limit
  br i1 %below, label %low, label %high
low:
  %a0 = add i32 %lo, %hi
  %b0 = shl i32 %hi, 3
  br label %join
high:
  %a1 = add i32 %lo, -1
  %b1 = xor i32 %hi, %lo
  br label %join
join:
  %a = phi i32 [ %a0, %low ], [ %a1, %high ]
  %b = phi i32 [ %b0, %low ], [ %b1, %high ]
  %product = mul i32 %a, %b
  %equal = icmp eq i32 %lo, %limit
  %bias = select i1 %equal, i32 7, i32 2
  %r = add i32 %product, %bias
  ret i32 %r
}

declare i64 @llvm.uadd.sat.i64(i64, i64)

define i32 @main() {
  %r0 = call i32 @step(i64 8589934576, i64 37, i32 100)
  %r1 = call i32 @step(i64 -5, i64 9, i32 -1)
  %r2 = call i32 @step(i64 30064771172, i64 0, i32 100)
  %r3 = call i32 @step(i64 15032385535, i64 4294967296, i32 5)
  %bad1 = icmp ne i32 %r0, 370
  %rc1 = select i1 %bad1, i32 1, i32 0
  %bad2 = icmp ne i32 %r1, 7
  %rc2 = select i1 %bad2, i32 2, i32 %rc1
  %bad3 = icmp ne i32 %r2, 9808
  %rc3 = select i1 %bad3, i32 3, i32 %rc2
  %bad4 = icmp ne i32 %r3, -2147483636
  %rc4 = select i1 %bad4, i32 4, i32 %rc3
  ret i32 %rc4
}
