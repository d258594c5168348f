; Once everything is internal, constants flow in, and what nobody reads goes. Narrowed functions call each other.
; passes: internalize<preserve-gv=main;preserve-gv=f>,globalopt,ipsccp,deadargelim,constmerge,function(instcombine),globaldce
@setting = global i32 5
@log = global i32 0
@first = private unnamed_addr constant [2 x i8] c"a\00"
@second = private unnamed_addr constant [2 x i8] c"a\00"

define i32 @outer(i32 %unused, i32 %factor, ptr %p) {
  store i32 %factor, ptr @log
  %inner = call i32 @inner(i32 %unused, ptr %p)
  %scaled = mul i32 %inner, %factor
  ret i32 %scaled
}

define i32 @inner(i32 %unused, ptr %p) {
  %setting = load i32, ptr @setting
  %byte = load i8, ptr %p
  %wide = zext i8 %byte to i32
  %sum = add i32 %wide, %setting
  ret i32 %sum
}

define i32 @f(i32 %x) {
  %a = call i32 @outer(i32 %x, i32 3, ptr @first)
  %b = call i32 @outer(i32 7, i32 3, ptr @second)
  %difference = sub i32 %a, %b
  ret i32 %difference
}

define i32 @main() {
  %r = call i32 @f(i32 1)
  ret i32 %r
}
