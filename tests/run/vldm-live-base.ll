; Merging loads into vldm keeps a base register that later loads need.

@ramp = global [40 x double] [
  double 1.0, double 2.0, double 3.0, double 4.0, double 5.0, double 6.0, double 7.0, double 8.0,
  double 9.0, double 10.0, double 11.0, double 12.0, double 13.0, double 14.0, double 15.0, double 16.0,
  double 17.0, double 18.0, double 19.0, double 20.0, double 21.0, double 22.0, double 23.0, double 24.0,
  double 25.0, double 26.0, double 27.0, double 28.0, double 29.0, double 30.0, double 31.0, double 32.0,
  double 33.0, double 34.0, double 35.0, double 36.0, double 37.0, double 38.0, double 39.0, double 40.0
]

define void @weigh(ptr %out, ptr %samples, ptr %weights) noinline {
  %w00.p = getelementptr inbounds double, ptr %weights, i32 12
  %w00 = load double, ptr %w00.p, align 8
  %w01.p = getelementptr inbounds double, ptr %weights, i32 13
  %w01 = load double, ptr %w01.p, align 8
  %w02.p = getelementptr inbounds double, ptr %weights, i32 14
  %w02 = load double, ptr %w02.p, align 8
  %w03.p = getelementptr inbounds double, ptr %weights, i32 15
  %w03 = load double, ptr %w03.p, align 8
  %s00.p = getelementptr inbounds double, ptr %samples, i32 0
  %s00 = load double, ptr %s00.p, align 8
  %s01.p = getelementptr inbounds double, ptr %samples, i32 1
  %s01 = load double, ptr %s01.p, align 8
  %s02.p = getelementptr inbounds double, ptr %samples, i32 2
  %s02 = load double, ptr %s02.p, align 8
  %s03.p = getelementptr inbounds double, ptr %samples, i32 3
  %s03 = load double, ptr %s03.p, align 8
  %m00 = fmul double %w03, %s00
  %m01 = fmul double %w00, %s01
  %t01 = fadd double %m00, %m01
  %m02 = fmul double %w02, %s02
  %t02 = fadd double %t01, %m02
  %m03 = fmul double %w01, %s03
  %t03 = fadd double %t02, %m03
  %o0 = getelementptr inbounds double, ptr %out, i32 0
  store double %t03, ptr %o0, align 8
  %w10.p = getelementptr inbounds double, ptr %weights, i32 16
  %w10 = load double, ptr %w10.p, align 8
  %w11.p = getelementptr inbounds double, ptr %weights, i32 17
  %w11 = load double, ptr %w11.p, align 8
  %w12.p = getelementptr inbounds double, ptr %weights, i32 18
  %w12 = load double, ptr %w12.p, align 8
  %w13.p = getelementptr inbounds double, ptr %weights, i32 19
  %w13 = load double, ptr %w13.p, align 8
  %s10.p = getelementptr inbounds double, ptr %samples, i32 4
  %s10 = load double, ptr %s10.p, align 8
  %s11.p = getelementptr inbounds double, ptr %samples, i32 5
  %s11 = load double, ptr %s11.p, align 8
  %s12.p = getelementptr inbounds double, ptr %samples, i32 6
  %s12 = load double, ptr %s12.p, align 8
  %s13.p = getelementptr inbounds double, ptr %samples, i32 7
  %s13 = load double, ptr %s13.p, align 8
  %m10 = fmul double %w13, %s10
  %m11 = fmul double %w12, %s12
  %t11 = fadd double %m10, %m11
  %m12 = fmul double %w10, %s13
  %t12 = fadd double %t11, %m12
  %m13 = fmul double %w11, %s11
  %t13 = fadd double %t12, %m13
  %o1 = getelementptr inbounds double, ptr %out, i32 1
  store double %t13, ptr %o1, align 8
  ret void
}

define i32 @main() {
  %out = alloca [2 x double]
  call void @weigh(ptr %out, ptr @ramp, ptr @ramp)
  %a.p = getelementptr inbounds double, ptr %out, i32 0
  %a = load double, ptr %a.p, align 8
  %b.p = getelementptr inbounds double, ptr %out, i32 1
  %b = load double, ptr %b.p, align 8
  %ia = fptosi double %a to i32
  %ib = fptosi double %b to i32
  %bad1 = icmp ne i32 %ia, 143
  %rc1 = select i1 %bad1, i32 1, i32 0
  %bad2 = icmp ne i32 %ib, 477
  %rc2 = select i1 %bad2, i32 2, i32 %rc1
  ret i32 %rc2
}
