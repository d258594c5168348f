; passes: cgscc(devirt,function(sroa,instcombine,simplifycfg))
@table = internal constant [2 x ptr] [ptr null, ptr @method]

define internal i32 @method(ptr %this) {
  ret i32 0
}

; The method is inlined, though nothing names it but the table.
define i32 @known() {
  %object = alloca ptr
  store ptr @table, ptr %object
  %table = load ptr, ptr %object
  %entry = getelementptr ptr, ptr %table, i32 1
  %method = load ptr, ptr %entry
  %result = call i32 %method(ptr %object)
  ret i32 %result
}

; The other store may replace the table.
define i32 @unknown(ptr %object, ptr %other) {
  store ptr @table, ptr %object
  store ptr null, ptr %other
  %table = load ptr, ptr %object
  %entry = getelementptr ptr, ptr %table, i32 1
  %method = load ptr, ptr %entry
  %result = call i32 %method(ptr %object)
  ret i32 %result
}

define i32 @main() {
  %result = call i32 @known()
  ret i32 %result
}
