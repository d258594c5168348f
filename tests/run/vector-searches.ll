; What the vectoriser makes of a loop that leaves early or assigns under a condition, and clang's packing builtins.

@words = global <4 x i32> <i32 0, i32 0, i32 7, i32 9>
@packed = global [4 x i16] [i16 11, i16 12, i16 13, i16 14]

define i32 @main() {
  %words = load volatile <4 x i32>, ptr @words
  %set = icmp ne <4 x i32> %words, zeroinitializer
  %none = icmp ugt <4 x i32> %words, splat (i32 9)
  %small = icmp ult <4 x i32> %words, splat (i32 9)
  %seven = icmp eq <4 x i32> %words, splat (i32 7)
  %others = xor <4 x i1> %seven, splat (i1 true)

  %first = call i64 @llvm.experimental.cttz.elts.i64.v4i1(<4 x i1> %set, i1 true)
  %first.ok = icmp eq i64 %first, 2
  %end = call i8 @llvm.experimental.cttz.elts.i8.v4i1(<4 x i1> %none, i1 false)
  %end.ok = icmp eq i8 %end, 4
  %last = call i32 @llvm.experimental.vector.extract.last.active.v4i32(<4 x i32> %words, <4 x i1> %small, i32 5)
  %last.ok = icmp eq i32 %last, 7
  %default = call i32 @llvm.experimental.vector.extract.last.active.v4i32(<4 x i32> %words, <4 x i1> %none, i32 5)
  %default.ok = icmp eq i32 %default, 5

  %spread = call <4 x i16> @llvm.masked.expandload.v4i16(ptr align 2 @packed, <4 x i1> %others, <4 x i16> splat (i16 1))
  %spread.bits = bitcast <4 x i16> %spread to i64
  %spread.ok = icmp eq i64 %spread.bits, u0x000d0001000c000b
  call void @llvm.masked.compressstore.v4i16(<4 x i16> %spread, ptr @packed, <4 x i1> %set)
  %stored = load i64, ptr @packed, align 2
  %stored.ok = icmp eq i64 %stored, u0x000e000d000d0001

  %a = and i1 %first.ok, %end.ok
  %b = and i1 %last.ok, %default.ok
  %c = and i1 %spread.ok, %stored.ok
  %ab = and i1 %a, %b
  %ok = and i1 %ab, %c
  %status = select i1 %ok, i32 0, i32 1
  ret i32 %status
}
