; Lowering that correctness needs is never skipped: at every limit it compiles and main returns 0.
; cores: m3 m4f m4-softfp m33 a9

@cell = global i32 4

define i32 @main() {
entry:
  %old = atomicrmw add ptr @cell, i32 3 seq_cst
  %known = call i1 @llvm.is.constant.i32(i32 5)
  %size = call i32 @llvm.objectsize.i32.p0(ptr @cell, i1 false, i1 true, i1 false)
  %likely = call i32 @llvm.expect.i32(i32 %old, i32 4)
  switch i32 %likely, label %other [ i32 1, label %one
                                     i32 2, label %two
                                     i32 3, label %three
                                     i32 4, label %four ]
one:
  ret i32 11
two:
  ret i32 12
three:
  ret i32 13
other:
  ret i32 14
four:
  %now = load volatile i32, ptr @cell
  %pick = select i1 %known, i32 %now, i32 7
  %fits = icmp uge i32 %size, 4
  %bad1 = icmp ne i32 %pick, 7
  %rc1 = select i1 %bad1, i32 1, i32 0
  %bad2 = icmp ne i1 %fits, true
  %rc2 = select i1 %bad2, i32 2, i32 %rc1
  ret i32 %rc2
}

declare i1 @llvm.is.constant.i32(i32)
declare i32 @llvm.objectsize.i32.p0(ptr, i1, i1, i1)
declare i32 @llvm.expect.i32(i32, i32)
