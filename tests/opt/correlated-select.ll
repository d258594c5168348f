; passes: correlated-propagation,dce
; On the edge into the phi the select is decided. BPF's verifier would see an index of -1 otherwise.
define i32 @find(i32 %key, i32 %last) {
entry:
  %is_last = icmp eq i32 %key, %last
  %index = select i1 %is_last, i32 7, i32 -1
  %is_missing = icmp ne i32 %key, %last
  br i1 %is_missing, label %missing, label %done
missing:
  %next = add i32 %index, %key
  br label %done
done:
  %result = phi i32 [ %index, %entry ], [ %next, %missing ]
  ret i32 %result
}

define i32 @main() {
  %found = call i32 @find(i32 3, i32 3)
  %missed = call i32 @find(i32 8, i32 3)
  %difference = sub i32 %found, %missed
  ret i32 %difference
}
