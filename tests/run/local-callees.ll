; Values stay in the registers that a small local callee leaves alone, and two callees with one code become one.
; cores: m4f m0 a9
; exercises: reg-usage-propagation merge-functions

define internal i32 @step(i32 %x) unnamed_addr minsize optsize noinline nounwind {
  %y = add i32 %x, 3
  ret i32 %y
}

define internal i32 @twin(i32 %x) unnamed_addr minsize optsize noinline nounwind {
  %y = add i32 %x, 3
  ret i32 %y
}

; Its address counts, so it keeps its own code.
define internal i32 @distinct(i32 %x) minsize optsize noinline nounwind {
  %y = add i32 %x, 3
  ret i32 %y
}

define internal i32 @busy(i32 %x, i32 %y) unnamed_addr minsize optsize noinline nounwind {
  %a = mul i32 %x, %y
  %b = xor i32 %x, 85
  %c = add i32 %y, 77
  %d = mul i32 %b, %c
  %e = sub i32 %a, %d
  %f = mul i32 %e, %b
  %g = xor i32 %f, %c
  %h = add i32 %g, %x
  ret i32 %h
}

define i32 @caller(i32 %a, i32 %b, i32 %c, i32 %d) minsize optsize noinline nounwind {
  %w = call i32 @step(i32 %a)
  %wb = mul i32 %w, %b
  %x = call i32 @twin(i32 %wb)
  %xc = xor i32 %x, %c
  %y = call i32 @busy(i32 %xc, i32 %b)
  %yd = sub i32 %y, %d
  %z = call i32 @distinct(i32 %yd)
  %result = add i32 %z, %c
  ret i32 %result
}

@addresses = global [2 x ptr] [ptr @step, ptr @distinct]

define i32 @main() {
  %sum = call i32 @caller(i32 2, i32 7, i32 100, i32 9)
  %first = load volatile ptr, ptr @addresses
  %second = load volatile ptr, ptr getelementptr (ptr, ptr @addresses, i32 1)
  %same = icmp eq ptr %first, %second
  %got = select i1 %same, i32 0, i32 %sum
  %wrong = xor i32 %got, -33702
  ret i32 %wrong
}
