// No other thread reaches a GPU thread's stack, so its atomics are plain accesses.
// TARGETS: metal-3.0 gfx942 sm_90
func.func @subview(%v: f32, %i: index) -> f32 {
  %slots = memref.alloca() : memref<8xf32>
  %half = memref.subview %slots[4] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1], offset: 4>>
  %old = mem.rmw fadd seq_cst device %v, %half[%i] : memref<4xf32, strided<[1], offset: 4>> -> f32
  return %old : f32
}

llvm.func @either(%c: i1, %v: i64) -> i64 {
  %two = llvm.mlir.constant(2 : i32) : i32
  %first = llvm.alloca %two x i64 : (i32) -> !llvm.ptr
  %second = llvm.getelementptr %first[1] : (!llvm.ptr) -> !llvm.ptr, i64
  %chosen = llvm.select %c, %first, %second : i1, !llvm.ptr
  llvm.cond_br %c, ^use(%chosen : !llvm.ptr), ^other
^other:
  llvm.br ^use(%second : !llvm.ptr)
^use(%p: !llvm.ptr):
  %old, %ok = mem.cmpxchg acq_rel acquire system %v, %v, %p : !llvm.ptr -> i64
  llvm.return %old : i64
}
