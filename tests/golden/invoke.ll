; A call that catches: the unwinder resumes behind the instruction that clears r0.
; cores: m4f

@info = constant i32 0

define i32 @personality(...) nounwind {
  ret i32 0
}

define i32 @next(i32 %x) noinline {
  %r = add i32 %x, 1
  ret i32 %r
}

define i32 @main() personality ptr @personality {
  %r = invoke i32 @next(i32 -1) to label %done unwind label %pad
done:
  ret i32 %r
pad:
  %caught = landingpad { ptr, i32 } catch ptr @info catch ptr null
  %selector = extractvalue { ptr, i32 } %caught, 1
  %own = call i32 @llvm.eh.typeid.for(ptr @info)
  %difference = sub i32 %selector, %own
  ret i32 %difference
}
