// What a kernel may hold apart from atomics, for every GPU.
!global = memref<1024xf32, #gpu.address_space<global>>
module attributes {gpu.container_module} {
  gpu.module @first {
    memref.global "private" constant @weights : memref<4xf32> = dense<[1.0, 2.0, 3.0, 4.0]>
    memref.global "private" @counts : memref<8xi32, #gpu.address_space<workgroup>> = uninitialized
    func.func private @shared_helper(f32) -> f32
    func.func private @position() -> index {
      %id = gpu.global_id x
      return %id : index
    }
    func.func private @second_of(%m: memref<4xf32>) -> f32 {
      %c1 = arith.constant 1 : index
      %x = memref.load %m[%c1] : memref<4xf32>
      return %x : f32
    }
    gpu.func @mixed(%fixed: !global, %open: memref<?x?xf32>, %scale: f32, %n: index)
        workgroup(%tile: memref<64xf32, #gpu.address_space<workgroup>>)
        private(%own: memref<4xf32, #gpu.address_space<private>>) kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %t = gpu.thread_id y
      %g = func.call @position() : () -> index
      %blocks = gpu.grid_dim z
      %lane = gpu.lane_id
      %group = gpu.subgroup_id : index
      %width = gpu.subgroup_size : index
      %fits = arith.cmpi ult, %lane, %width : index
      cf.assert %fits, "a lane is in its subgroup"
      %x = memref.load %fixed[%g] : !global
      memref.store %x, %tile[%t] : memref<64xf32, #gpu.address_space<workgroup>>
      memref.store %x, %own[%group] : memref<4xf32, #gpu.address_space<private>>
      %counts = memref.get_global @counts : memref<8xi32, #gpu.address_space<workgroup>>
      %count = arith.index_cast %blocks : index to i32
      memref.store %count, %counts[%group] : memref<8xi32, #gpu.address_space<workgroup>>
      gpu.barrier
      %weights = memref.get_global @weights : memref<4xf32>
      %sum = scf.for %i = %c0 to %n step %c1 iter_args(%total = %scale) -> f32 {
        %slot = memref.alloca() : memref<4xf32>
        %w = memref.load %weights[%i] : memref<4xf32>
        memref.store %w, %slot[%lane] : memref<4xf32>
        %y = func.call @second_of(%slot) : (memref<4xf32>) -> f32
        %z = memref.load %tile[%i] : memref<64xf32, #gpu.address_space<workgroup>>
        %next = math.fma %y, %z, %total : f32
        scf.yield %next : f32
      }
      %row = memref.subview %open[%blocks, 0] [1, %n] [1, 1]
          : memref<?x?xf32> to memref<?xf32, strided<[1], offset: ?>>
      %result = func.call @shared_helper(%sum) : (f32) -> f32
      memref.store %result, %row[%g] : memref<?xf32, strided<[1], offset: ?>>
      gpu.return
    }
  }
  gpu.module @second {
    func.func private @position() -> index {
      %id = gpu.block_id x
      return %id : index
    }
    gpu.func @fill(%out: !global, %value: f32) kernel attributes {known_block_size = array<i32: 64, 2, 1>} {
      %i = func.call @position() : () -> index
      memref.store %value, %out[%i] : !global
      gpu.return
    }
  }
  func.func @shared_helper(%x: f32) -> f32 {
    %root = math.sqrt %x : f32
    %larger = arith.maxnumf %x, %root : f32
    return %larger : f32
  }
  func.func @launch(%out: !global, %value: f32) {
    %c1 = arith.constant 1 : index
    gpu.launch_func @second::@fill blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%out : !global, %value : f32)
    return
  }
  func.func @host_main(%out: !global, %value: f32) {
    call @launch(%out, %value) : (!global, f32) -> ()
    return
  }
}
