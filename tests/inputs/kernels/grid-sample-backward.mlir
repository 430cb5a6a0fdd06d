// The input's gradient of a bilinear grid_sample, with zero padding and aligned corners.
!nchw = memref<?x?x?x?xf32>
!plane = memref<?x?xf32, strided<[?, 1], offset: ?>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    func.func @safe_add(%plane: !plane, %y: i32, %x: i32, %v: f32) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %height = memref.dim %plane, %c0 : !plane
      %width = memref.dim %plane, %c1 : !plane
      %row = arith.index_cast %y : i32 to index
      %column = arith.index_cast %x : i32 to index
      %has_row = arith.cmpi ult, %row, %height : index
      %has_column = arith.cmpi ult, %column, %width : index
      %inside = arith.andi %has_row, %has_column : i1
      %old = mem.rmw fadd relaxed device %v, %plane[%row, %column] if %inside : !plane -> f32
      return
    }
    func.func @unnormalize(%coordinate: f32, %size: index) -> (i32, f32) {
      %one = arith.constant 1.0 : f32
      %half = arith.constant 0.5 : f32
      %size32 = arith.index_cast %size : index to i32
      %extent = arith.sitofp %size32 : i32 to f32
      %last = arith.subf %extent, %one : f32
      %unit = math.fma %coordinate, %half, %half : f32
      %position = arith.mulf %unit, %last : f32
      %floor = math.floor %position : f32
      %cell = arith.fptosi %floor : f32 to i32
      %fraction = arith.subf %position, %floor : f32
      return %cell, %fraction : i32, f32
    }
    gpu.func @grid_sample_backward(%dinput: !nchw, %doutput: !nchw, %grid: memref<?x?x?x2xf32>) kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %c3 = arith.constant 3 : index
      %step = arith.constant 1 : i32
      %one = arith.constant 1.0 : f32
      %n = gpu.block_id x
      %h = gpu.thread_id y
      %w = gpu.thread_id x
      %channels = memref.dim %dinput, %c1 : !nchw
      %height = memref.dim %dinput, %c2 : !nchw
      %width = memref.dim %dinput, %c3 : !nchw
      %gx = memref.load %grid[%n, %h, %w, %c0] : memref<?x?x?x2xf32>
      %gy = memref.load %grid[%n, %h, %w, %c1] : memref<?x?x?x2xf32>
      %x0, %right = func.call @unnormalize(%gx, %width) : (f32, index) -> (i32, f32)
      %y0, %lower = func.call @unnormalize(%gy, %height) : (f32, index) -> (i32, f32)
      %x1 = arith.addi %x0, %step : i32
      %y1 = arith.addi %y0, %step : i32
      %left = arith.subf %one, %right : f32
      %upper = arith.subf %one, %lower : f32
      scf.for %c = %c0 to %channels step %c1 {
        %plane = memref.subview %dinput[%n, %c, 0, 0] [1, 1, %height, %width] [1, 1, 1, 1] : !nchw to !plane
        %g = memref.load %doutput[%n, %c, %h, %w] : !nchw
        %top = arith.mulf %g, %upper : f32
        %bottom = arith.mulf %g, %lower : f32
        %nw = arith.mulf %top, %left : f32
        %ne = arith.mulf %top, %right : f32
        %sw = arith.mulf %bottom, %left : f32
        %se = arith.mulf %bottom, %right : f32
        func.call @safe_add(%plane, %y0, %x0, %nw) : (!plane, i32, i32, f32) -> ()
        func.call @safe_add(%plane, %y0, %x1, %ne) : (!plane, i32, i32, f32) -> ()
        func.call @safe_add(%plane, %y1, %x0, %sw) : (!plane, i32, i32, f32) -> ()
        func.call @safe_add(%plane, %y1, %x1, %se) : (!plane, i32, i32, f32) -> ()
      }
      gpu.return
    }
  }
}
