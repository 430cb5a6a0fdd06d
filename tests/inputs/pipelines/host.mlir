// A program that prints one value for each call of @report, which the call's comment gives.
// The test defines !view, a strided 2 × 3 memref of i32, with static or dynamic numbers.
!static_view = memref<2x3xi32, strided<[16, 2], offset: 9>>
memref.global "private" @grid : memref<4x8xi32> = dense<3>
memref.global "private" @bytes : memref<5xi8> = dense<[1, 2, 3, 4, 5]>
memref.global "private" @halves : memref<8xi16> = dense<3> {alignment = 16}
memref.global "private" @floats : memref<8xf32> = dense<1.5> {alignment = 32}
memref.global "private" @pairs : memref<2xvector<2xi32>> = uninitialized
func.func private @report(i32)

func.func @multiply(%view: !view, %i: index, %j: index, %v: i32) -> i32 {
  %old, %new = atomic.modify acq_rel system %view[%i, %j] : !view -> i32 {
  ^bb0(%x: i32):
    %y = arith.muli %x, %v : i32
    atomic.yield %y : i32
  }
  return %new : i32
}

func.func @strided_and_nested() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %two = arith.constant 2 : i32
  %hundred = arith.constant 100 : i32
  %grid = memref.get_global @grid : memref<4x8xi32>
  %part = memref.subview %grid[1, 1] [2, 3] [2, 2] : memref<4x8xi32> to !static_view
  %view = memref.cast %part : !static_view to !view
  %product = func.call @multiply(%view, %c1, %c2, %two) : (!view, index, index, i32) -> i32
  func.call @report(%product) : (i32) -> ()  // 6
  affine.for %i = 0 to 2 {
    scf.parallel (%j) = (%c0) to (%c3) step (%c1) {
      %old = mem.rmw nand relaxed system %hundred, %view[%i, %j] : !view -> i32
    }
    %old = mem.rmw nand relaxed system %hundred, %view[%i, %c2] : !view -> i32
  }
  %corner = memref.load %grid[%c3, %c5] : memref<4x8xi32>
  func.call @report(%corner) : (i32) -> ()  // -97
  %first = memref.load %grid[%c1, %c1] : memref<4x8xi32>
  func.call @report(%first) : (i32) -> ()  // -1
  %between = memref.load %grid[%c1, %c2] : memref<4x8xi32>
  func.call @report(%between) : (i32) -> ()  // 3

  // Six Collatz steps from 3, by a body with several blocks.
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      outs(%view : !view) {
  ^bb0(%out: i32):
    %old, %new = atomic.modify relaxed system %grid[%c0, %c0] : memref<4x8xi32> -> i32 {
    ^bb0(%x: i32):
      %is_odd = arith.trunci %x : i32 to i1
      cf.cond_br %is_odd, ^odd, ^even
    ^odd:
      %one = arith.constant 1 : i32
      %three = arith.constant 3 : i32
      %tripled = arith.muli %x, %three : i32
      %up = arith.addi %tripled, %one : i32
      atomic.yield %up : i32
    ^even:
      %down = arith.divui %x, %two : i32
      atomic.yield %down : i32
    }
    linalg.yield %new : i32
  }
  %last = memref.load %grid[%c3, %c5] : memref<4x8xi32>
  func.call @report(%last) : (i32) -> ()  // 2
  return
}

func.func @narrow_and_vector() {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c7 = arith.constant 7 : index
  %bytes = memref.get_global @bytes : memref<5xi8>
  %nine = arith.constant 9 : i8
  %byte = mem.rmw umax relaxed system %nine, %bytes[%c3] : memref<5xi8> -> i8
  %tail = vector.load %bytes[%c1] : memref<5xi8>, vector<4xi8>
  %packed = llvm.bitcast %tail : vector<4xi8> to i32
  func.call @report(%packed) : (i32) -> ()  // 84476674

  %halves = memref.get_global @halves : memref<8xi16>
  %steps = arith.constant dense<[1, 2, 3, 4]> : vector<4xi16>
  %quad = mem.rmw add relaxed system %steps, %halves[%c4] : memref<8xi16> -> vector<4xi16>
  %half = memref.load %halves[%c7] : memref<8xi16>
  %wide_half = arith.extui %half : i16 to i32
  func.call @report(%wide_half) : (i32) -> ()  // 7

  %floats = memref.get_global @floats : memref<8xf32>
  %addends = arith.constant dense<[1.5, 2.5, 3.5, 4.5]> : vector<4xf32>
  %row = mem.rmw fadd relaxed system per_element %addends, %floats[%c4] : memref<8xf32> -> vector<4xf32>
  %float = memref.load %floats[%c7] : memref<8xf32>
  %whole = arith.fptosi %float : f32 to i32
  func.call @report(%whole) : (i32) -> ()  // 6

  %pairs = memref.get_global @pairs : memref<2xvector<2xi32>>
  %factors = arith.constant dense<[2, 3]> : vector<2xi32>
  memref.store %factors, %pairs[%c1] : memref<2xvector<2xi32>>
  %old = mem.rmw add relaxed system %factors, %pairs[%c1] : memref<2xvector<2xi32>> -> vector<2xi32>
  %pair = memref.load %pairs[%c1] : memref<2xvector<2xi32>>
  %second = vector.extract %pair[1] : i32 from vector<2xi32>
  func.call @report(%second) : (i32) -> ()  // 6
  return
}

func.func @main() -> i32 {
  func.call @strided_and_nested() : () -> ()
  func.call @narrow_and_vector() : () -> ()
  %success = arith.constant 0 : i32
  return %success : i32
}
