; Range checks of a byte, one of which wraps round, choices by sign, and a test for a power of two, for every byte.
; exercises: combine

define i32 @classify(i8 zeroext %c) noinline {
  %from.0 = add i8 %c, -48
  %digit = icmp ult i8 %from.0, 10
  %from.250 = add i8 %c, 6
  %wraps = icmp ugt i8 %from.250, 20
  %signed = sext i8 %c to i32
  %negative = icmp slt i32 %signed, 0
  %bias = select i1 %negative, i32 700, i32 0
  %positive = icmp sgt i32 %signed, 0
  %clamped = select i1 %positive, i32 %signed, i32 0
  %ones = call i8 @llvm.ctpop(i8 %c)
  %power = icmp eq i8 %ones, 1
  %a = select i1 %digit, i32 11, i32 %bias
  %b = select i1 %wraps, i32 %clamped, i32 13
  %sum = add i32 %a, %b
  %result = select i1 %power, i32 17, i32 %sum
  ret i32 %result
}

define i32 @main() {
entry:
  br label %loop
loop:
  %c = phi i8 [ 0, %entry ], [ %next, %loop ]
  %hash = phi i32 [ 0, %entry ], [ %got, %loop ]
  %class = call i32 @classify(i8 zeroext %c)
  %scaled = mul i32 %hash, 33
  %got = add i32 %scaled, %class
  %next = add i8 %c, 1
  %again = icmp ne i8 %next, 0
  br i1 %again, label %loop, label %done
done:
  %wrong = xor i32 %got, -1502854338
  ret i32 %wrong
}
