; error: unsupported call of untrusted code that has arguments on the stack
; cores: m33

define void @f(ptr %callee) {
  call void %callee(i32 0, i64 1, i32 2) "cmse_nonsecure_call"
  ret void
}
