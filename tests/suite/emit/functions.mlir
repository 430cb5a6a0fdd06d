// Upstream's dialects in plain functions, for every target.
func.func @structured(%a: memref<8x8xf32>, %b: memref<8x8xf32, #gpu.address_space<global>>, %x: f32) {
  linalg.fill ins(%x : f32) outs(%a : memref<8x8xf32>)
  affine.for %i = 0 to 7 {
    %y = affine.load %a[%i + 1, %i floordiv 2] : memref<8x8xf32>
    affine.store %y, %b[%i, %i] : memref<8x8xf32, #gpu.address_space<global>>
  }
  return
}
func.func @vectors(%m: memref<?x?xf32>, %i: index, %x: f32, %y: f32) -> f32 {
  %v = vector.from_elements %x, %y, %y, %x : vector<4xf32>
  %block = vector.transfer_read %m[%i, %i], %x {in_bounds = [true, true]} : memref<?x?xf32>, vector<2x4xf32>
  %row = vector.extract %block[1] : vector<4xf32> from vector<2x4xf32>
  %ones = arith.constant dense<1.0> : vector<4xf32>
  %sum = arith.addf %row, %ones : vector<4xf32>
  %least = arith.minimumf %v, %sum : vector<4xf32>
  %nan = math.isnan %least : vector<4xf32>
  %clean = arith.select %nan, %ones, %least : vector<4xi1>, vector<4xf32>
  %most = vector.reduction <maximumf>, %clean : vector<4xf32> into f32
  %total = vector.reduction <add>, %clean, %most : vector<4xf32> into f32
  return %total : f32
}
func.func @exact_math(%x: f32, %y: f32, %n: i32) -> (f32, i32) {
  %0 = math.absf %x : f32
  %1 = math.floor %0 : f32
  %2 = math.copysign %1, %y : f32
  %3 = math.ceil %2 : f32
  %4 = math.roundeven %3 : f32
  %5 = arith.minnumf %4, %y : f32
  %bits = math.ctpop %n : i32
  %share = arith.ceildivsi %n, %bits : i32
  return %5, %share : f32, i32
}
func.func @complex_product(%a: complex<f32>, %b: complex<f32>) -> complex<f32> {
  %product = complex.mul %a, %b : complex<f32>
  return %product : complex<f32>
}
func.func @three_way(%a: i32, %b: i32) -> i32 {
  %order = llvm.intr.scmp(%a, %b) : (i32, i32) -> i32
  return %order : i32
}
func.func @never_yields(%stop: i1, %i: index) -> index {
  %result = scf.if %stop -> index {
    %none = scf.execute_region -> index {
      llvm.intr.trap
      llvm.unreachable
    }
    %twice = index.add %none, %i
    scf.yield %twice : index
  } else {
    %any = ub.poison : index
    scf.yield %any : index
  }
  return %result : index
}
