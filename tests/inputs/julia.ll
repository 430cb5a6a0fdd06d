; Each public function is (ptr, i64) -> i64, and gives the new value unless it says otherwise.
declare {i64, i64} @julia.atomicmodify.i64.p0(ptr, ptr, i8, i8, ...)
declare {double, double} @julia.atomicmodify.f64.p0(ptr, ptr, i8, i8, ...)
declare ptr @julia.get_pgcstack()
declare void @exit(i32) noreturn

define private fastcc i64 @"julia_+_1"(i64 %x, i64 %v) {
  %task = call ptr @julia.get_pgcstack()
  %y = add i64 %x, %v
  ret i64 %y
}
define private i64 @0(i64 %x, i64 %v) alwaysinline {
  %y = call fastcc i64 @"julia_+_1"(i64 %x, i64 %v)
  ret i64 %y
}
define i64 @add(ptr %p, i64 %v) {
  %pair = call {i64, i64} (ptr, ptr, i8, i8, ...) @julia.atomicmodify.i64.p0(ptr %p, ptr @0, i8 2, i8 1, i64 %v)
  %new = extractvalue {i64, i64} %pair, 1
  ret i64 %new
}

define private double @1(double %x, double %v) {
  %y = fadd double %x, %v
  ret double %y
}
; It gives the old value.
define i64 @float_add(ptr %p, i64 %bits) {
  %v = bitcast i64 %bits to double
  %pair = call {double, double} (ptr, ptr, i8, i8, ...) @julia.atomicmodify.f64.p0(ptr %p, ptr @1, i8 2, i8 1, double %v)
  %old = extractvalue {double, double} %pair, 0
  %result = bitcast double %old to i64
  ret i64 %result
}
define i64 @float_identity(ptr %p, i64 %unused) {
  %pair = call {double, double} (ptr, ptr, i8, i8, ...) @julia.atomicmodify.f64.p0(ptr %p, ptr @1, i8 7, i8 1, double -0.0)
  %new = extractvalue {double, double} %pair, 1
  %result = bitcast double %new to i64
  ret i64 %result
}

define private i64 @2(i64 %x, i64 %v) {
  %y = shl i64 %v, 1
  ret i64 %y
}
define i64 @computed_exchange(ptr %p, i64 %v) {
  %pair = call {i64, i64} (ptr, ptr, i8, i8, ...) @julia.atomicmodify.i64.p0(ptr %p, ptr @2, i8 2, i8 1, i64 %v)
  %new = extractvalue {i64, i64} %pair, 1
  ret i64 %new
}

define private i64 @3(i64 %x, i64 %v) {
  %y = add i64 %x, %v
  ret i64 %y
}
define private i64 @4(i64 %x, i64 %v) {
  %y = call i64 @3(i64 %x, i64 %x)
  ret i64 %y
}
; It looks like an add until the call is inlined.
define i64 @changes_shape(ptr %p, i64 %v) {
  %pair = call {i64, i64} (ptr, ptr, i8, i8, ...) @julia.atomicmodify.i64.p0(ptr %p, ptr @4, i8 6, i8 0, i64 %v)
  %new = extractvalue {i64, i64} %pair, 1
  ret i64 %new
}

define private i64 @5(i64 %x, i64 %v) noinline {
  %y = sub i64 %v, %x
  ret i64 %y
}
define i64 @reversed_subtract(ptr %p, i64 %v) {
  %pair = call {i64, i64} (ptr, ptr, i8, i8, ...) @julia.atomicmodify.i64.p0(ptr %p, ptr @5, i8 2, i8 1, i64 %v)
  %new = extractvalue {i64, i64} %pair, 1
  ret i64 %new
}

@cell = internal global i64 42

define private i64 @6(i64 %x, i64 %v) {
  %held = load volatile i64, ptr @cell
  %status = trunc i64 %held to i32
  call void @exit(i32 %status)
  unreachable
}
; The op throws, which here is to exit with the value that memory holds.
define i32 @main() {
  %pair = call {i64, i64} (ptr, ptr, i8, i8, ...) @julia.atomicmodify.i64.p0(ptr @cell, ptr @6, i8 2, i8 1, i64 7)
  ret i32 0
}
