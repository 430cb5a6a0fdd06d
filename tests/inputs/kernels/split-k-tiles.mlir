// c += a * b in tiles of 2x2, with a slice of k for each block. As in IREE before distribution, the
// loops say which ids they run on.
!a_tile = memref<2x8xf16, strided<[24, 1], offset: ?>>
!b_tile = memref<8x2xf16, strided<[16, 1], offset: ?>>
!c_tile = memref<2x2xf32, strided<[16, 1], offset: ?>>
gpu.module @matmul_dispatch_0 {
  gpu.func @split_k_tiles(%c: memref<8x16xf32>, %a: memref<8x24xf16>, %b: memref<24x16xf16>) kernel {
    %c0 = arith.constant 0 : index
    %pad = ub.poison : f16
    %zeros = arith.constant dense<0.0> : vector<2x2xf32>
    scf.forall (%k) = (0) to (24) step (8) {
      scf.forall (%m, %n) = (0, 0) to (8, 16) step (2, 2) {
        %a_tile = memref.subview %a[%m, %k] [2, 8] [1, 1] : memref<8x24xf16> to !a_tile
        %b_tile = memref.subview %b[%k, %n] [8, 2] [1, 1] : memref<24x16xf16> to !b_tile
        %c_tile = memref.subview %c[%m, %n] [2, 2] [1, 1] : memref<8x16xf32> to !c_tile
        %lhs = vector.transfer_read %a_tile[%c0, %c0], %pad {in_bounds = [true, true]} : !a_tile, vector<2x8xf16>
        %rhs = vector.transfer_read %b_tile[%c0, %c0], %pad {in_bounds = [true, true]} : !b_tile, vector<8x2xf16>
        %product = vector.contract {
          indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>],
          iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<add>
        } %lhs, %rhs, %zeros : vector<2x8xf16>, vector<8x2xf16> into vector<2x2xf32>
        scf.forall (%i, %j) in (2, 2) {
          %v = vector.extract %product[%i, %j] : f32 from vector<2x2xf32>
          %old = memref.atomic_rmw addf %v, %c_tile[%i, %j] : (f32, !c_tile) -> f32
        }
      } {mapping = [#gpu.thread<linear_dim_1>, #gpu.thread<linear_dim_0>]}
    } {mapping = [#gpu.block<x>]}
    gpu.return
  }
}
