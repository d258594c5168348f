; -finstrument-functions-after-inlining calls its hooks once each, around what would be a tail call too.
; cores: m3 m0 a9

@trace = global i32 0
@sites = global i32 0

define internal void @note(i32 %digit, ptr %function, ptr %site) {
  %is_right = icmp eq ptr %function, @watched
  %step = select i1 %is_right, i32 %digit, i32 9
  %before = load i32, ptr @trace
  %shifted = mul i32 %before, 10
  %after = add i32 %shifted, %step
  store i32 %after, ptr @trace
  %seen = load i32, ptr @sites
  %address = ptrtoint ptr %site to i32
  %difference = xor i32 %seen, %address
  store i32 %difference, ptr @sites
  ret void
}

define void @__cyg_profile_func_enter(ptr %function, ptr %site) {
  call void @note(i32 1, ptr %function, ptr %site)
  ret void
}

define void @__cyg_profile_func_exit(ptr %function, ptr %site) {
  call void @note(i32 3, ptr %function, ptr %site)
  ret void
}

define i32 @inner(i32 %x) noinline {
  call void @note(i32 2, ptr @watched, ptr null)
  ret i32 %x
}

define i32 @watched(i32 %x) noinline "instrument-function-entry-inlined"="__cyg_profile_func_enter" "instrument-function-exit-inlined"="__cyg_profile_func_exit" {
  %result = tail call i32 @inner(i32 %x)
  ret i32 %result
}

define i32 @main() {
  %expected = call i32 @watched(i32 123)
  %trace = load volatile i32, ptr @trace
  %sites = load volatile i32, ptr @sites
  %wrong = sub i32 %trace, %expected
  %status = or i32 %wrong, %sites
  ret i32 %status
}
