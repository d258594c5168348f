; One result is a table with a hole for the default, and the other is arithmetic.
; passes: switch-to-lookup,simplifycfg
define i32 @f(i32 %x) {
entry:
  switch i32 %x, label %done [ i32 -1, label %a
                               i32 0, label %b
                               i32 2, label %c ]
a:
  br label %done
b:
  br label %done
c:
  br label %done
done:
  %table = phi i32 [ 9, %entry ], [ 200, %a ], [ 3, %b ], [ 70, %c ]
  %line = phi i32 [ 5, %entry ], [ 1, %a ], [ 3, %b ], [ 7, %c ]
  %sum = add i32 %table, %line
  ret i32 %sum
}

define i32 @main() {
  %first = call i32 @f(i32 -1)
  %hole = call i32 @f(i32 1)
  %outside = call i32 @f(i32 3)
  %zero = sub i32 %hole, %outside
  %sum = add i32 %first, %zero
  %wrong = xor i32 %sum, 201
  ret i32 %wrong
}
