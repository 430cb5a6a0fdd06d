// Top-1 routing: each token picks its expert, takes the next place in that expert's list, and adds
// its softmax to the load-balancing loss.
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @moe_dispatch(%counts: memref<8xi32>, %lists: memref<8x?xi32>, %importance: memref<8xf32>,
                           %logits: memref<?x8xbf16>) kernel {
      %c0 = arith.constant 0 : index
      %one = arith.constant 1 : i32
      %pad = arith.constant 0.0 : bf16
      %token = gpu.global_id x
      %tokens = memref.dim %logits, %c0 : memref<?x8xbf16>
      %is_past_end = arith.cmpi uge, %token, %tokens : index
      cf.cond_br %is_past_end, ^done, ^route
    ^route:
      %narrow = vector.transfer_read %logits[%token, %c0], %pad : memref<?x8xbf16>, vector<8xbf16>
      %row = arith.extf %narrow : vector<8xbf16> to vector<8xf32>
      %best = vector.reduction <maximumf>, %row : vector<8xf32> into f32
      %bests = vector.broadcast %best : f32 to vector<8xf32>
      %is_best = arith.cmpf oeq, %row, %bests : vector<8xf32>
      %experts = vector.step : vector<8xindex>
      %none = arith.constant dense<8> : vector<8xindex>
      %candidates = arith.select %is_best, %experts, %none : vector<8xi1>, vector<8xindex>
      %expert = vector.reduction <minui>, %candidates : vector<8xindex> into index
      %place = mem.rmw add relaxed device %one, %counts[%expert] : memref<8xi32> -> i32
      %at = arith.index_cast %place : i32 to index
      %token32 = arith.index_cast %token : index to i32
      memref.store %token32, %lists[%expert, %at] : memref<8x?xi32>
      %shifted = arith.subf %row, %bests : vector<8xf32>
      %e = math.exp %shifted : vector<8xf32>
      %total = vector.reduction <add>, %e : vector<8xf32> into f32
      %totals = vector.broadcast %total : f32 to vector<8xf32>
      %p = arith.divf %e, %totals : vector<8xf32>
      %old = mem.rmw fadd relaxed device per_element %p, %importance[%c0] : memref<8xf32> -> vector<8xf32>
      cf.br ^done
    ^done:
      gpu.return
    }
  }
}
