; error: unsupported call with the attribute "cmse_nonsecure_call"
; cores: m33

define void @f(ptr %callee) {
  call void %callee() "cmse_nonsecure_call"
  ret void
}
