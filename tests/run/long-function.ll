; Branches, a table and literals that are too far apart for their short forms.

@word = global i32 40

define i32 @far(i32 %x) noinline minsize {
entry:
  %first = load volatile i32, ptr @word
  switch i32 %x, label %end [ i32 0, label %zero  i32 1, label %one  i32 2, label %two  i32 3, label %three  i32 4, label %four ]
zero:
  call void asm sideeffect ".rept 1500\0Anop\0A.endr", ""()
  br label %one
one:
  call void asm sideeffect ".rept 1501\0Anop\0A.endr", ""()
  store volatile i32 305419896, ptr @word
  br label %end
two:
  call void asm sideeffect ".rept 1502\0Anop\0A.endr", ""()
  br label %three
three:
  call void asm sideeffect ".rept 1503\0Anop\0A.endr", ""()
  store volatile i32 -305419896, ptr @word
  br label %end
four:
  store volatile i32 -40, ptr @word
  br label %end
end:
  ret i32 %first
}

define i32 @main() {
  %a = call i32 @far(i32 0)
  %b = call i32 @far(i32 2)
  %c = call i32 @far(i32 4)
  %d = call i32 @far(i32 9)
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %r = add i32 %ab, %cd
  ret i32 %r
}
