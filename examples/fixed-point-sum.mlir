// sums[index[t]] += values[t], one value for each thread, with the same bits in every run.
//
// Float adds round differently in each order, and integer adds do not. So each value is rounded once,
// to a whole number of units of 2^-32, and the units are added as i64. `sums` starts at 0, and
// afterwards sums[i] * 2^-32 is the sum.
//
// Precision: each value is off by at most 2^-33, or by nothing if its magnitude is at least 2^-9, and
// adding loses nothing more. Range: each value and each final sum must be below 2^31 in magnitude; a
// sum may wrap round on its way there. A larger value or a NaN is left out, and sets `invalid`.
// Another scale trades range for precision.
//
// `reduction` promises that the kernel does nothing else with `sums`. Metal needs that, as it adds 64
// bits in two halves.
// TARGETS: metal-4.1 gfx942 sm_80
// FLAGS: --deny=order-dependent
!sums = memref<1024xi64, #gpu.address_space<global>>
!flag = memref<1xi32, #gpu.address_space<global>>
!index = memref<1048576xi32, #gpu.address_space<global>>
!values = memref<1048576xf32, #gpu.address_space<global>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @fixed_point_sum(%sums: !sums, %invalid: !flag, %index: !index, %values: !values) kernel {
      %scale = arith.constant 4294967296.0 : f32
      %limit = arith.constant 2147483648.0 : f32
      %t = gpu.global_id x
      %slot = memref.load %index[%t] : !index
      %i = arith.index_castui %slot : i32 to index
      %value = memref.load %values[%t] : !values
      %magnitude = math.absf %value : f32
      %fits = arith.cmpf olt, %magnitude, %limit : f32
      scf.if %fits {
        %scaled = arith.mulf %value, %scale : f32
        %rounded = math.roundeven %scaled : f32
        %units = arith.fptosi %rounded : f32 to i64
        %old = mem.rmw add relaxed device %units, %sums[%i] assume(reduction) : !sums -> i64
      } else {
        %first = arith.constant 0 : index
        %one = arith.constant 1 : i32
        %old = mem.rmw or relaxed device %one, %invalid[%first] : !flag -> i32
      }
      gpu.return
    }
  }
}
