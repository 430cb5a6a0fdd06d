// Kernels for every GPU. The test defines !view, a strided 2 × 3 memref of i32 in global memory.
!floats = memref<64xf32, #gpu.address_space<global>>
!halves = memref<64xf16, #gpu.address_space<global>>
!bytes = memref<63xi8>
!shared = memref<7xi8, #gpu.address_space<workgroup>>
!private = memref<4xi32, #gpu.address_space<private>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @strided_and_nested(%view: !view, %floats: !floats, %v: i32) kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %t = gpu.thread_id x
      affine.for %i = 0 to 2 {
        scf.for %j = %c0 to %t step %c1 {
          %old = mem.rmw nand acq_rel device %v, %view[%i, %j] : !view -> i32
        }
      }
      linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
          outs(%floats : !floats) {
      ^bb0(%out: f32):
        %old = mem.rmw xor seq_cst device %v, %view[%c1, %t] : !view -> i32
        %float = arith.sitofp %old : i32 to f32
        linalg.yield %float : f32
      }
      gpu.return
    }

    gpu.func @narrow_and_vector(%bytes: !bytes, %halves: !halves, %floats: !floats, %byte: i8, %half: f16,
                                %row: vector<4xf32>, %quad: vector<4xi8>)
        workgroup(%shared: !shared) private(%own: !private) kernel {
      %t = gpu.thread_id x
      %a = mem.rmw add relaxed device %byte, %bytes[%t] : !bytes -> i8
      %b = mem.rmw umax relaxed workgroup %a, %shared[%t] : !shared -> i8
      %c = mem.rmw fadd relaxed device %half, %halves[%t] assume(float_neighbour) : !halves -> f16
      %d = mem.rmw fmaximum relaxed device %c, %halves[%t] : !halves -> f16
      %e = mem.rmw fadd relaxed device per_element %row, %floats[%t] : !floats -> vector<4xf32>
      %f = mem.rmw add relaxed device %quad, %bytes[%t] : !bytes -> vector<4xi8>
      %wide = arith.extui %b : i8 to i32
      %g = mem.rmw add relaxed thread %wide, %own[%t] : !private -> i32
      gpu.return
    }

    gpu.func @merged_lanes(%view: !view, %floats: !floats, %i: index, %v: i32, %w: f32) kernel {
      %ticket = mem.rmw add relaxed device %v, %view[%i, %i] : !view -> i32
      %slot = arith.index_castui %ticket : i32 to index
      %old = mem.rmw fadd relaxed device %w, %floats[%slot] assume(reassoc) : !floats -> f32
      gpu.return
    }
  }
}
