; A flag decides the second branch, a dominating test the third, and a loop never changes its variable.
; passes: jump-threading,simplifycfg,correlated-propagation,sccp
define i32 @f(i32 %x, ptr %p) {
entry:
  %small = icmp ult i32 %x, 10
  br i1 %small, label %set, label %test
set:
  store i32 1, ptr %p
  br label %test
test:
  %flag = phi i1 [ true, %set ], [ false, %entry ]
  br i1 %flag, label %inside, label %loop
inside:
  %implied = icmp slt i32 %x, 100
  %quarter = sdiv i32 %x, 4
  %result = select i1 %implied, i32 %quarter, i32 -1
  ret i32 %result
loop:
  %stuck = phi i32 [ 1, %test ], [ %square, %loop ]
  %square = mul i32 %stuck, %stuck
  %again = load volatile i1, ptr %p
  br i1 %again, label %loop, label %done
done:
  ret i32 %square
}

define i32 @main() {
  %p = alloca i32
  %r = call i32 @f(i32 3, ptr %p)
  ret i32 %r
}
