; The copy becomes a memcpy, the count is computed, and the loop goes.
; passes: loop(loop-idiom,indvars,loop-deletion),simplifycfg,instcombine
define i32 @f(ptr noalias %to, ptr %from, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %source = getelementptr inbounds i16, ptr %from, i32 %i
  %destination = getelementptr inbounds i16, ptr %to, i32 %i
  %value = load i16, ptr %source
  store i16 %value, ptr %destination
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %next
}

@from = global [3 x i16] [i16 1, i16 2, i16 3]
@to = global [3 x i16] zeroinitializer

define i32 @main() {
  %once = call i32 @f(ptr @to, ptr @from, i32 0)
  %thrice = call i32 @f(ptr @to, ptr @from, i32 3)
  %last = load i16, ptr getelementptr (i16, ptr @to, i32 2)
  %wide = zext i16 %last to i32
  %product = mul i32 %once, %thrice
  %wrong = xor i32 %product, %wide
  ret i32 %wrong
}
