// A focal loss with class weights from a constant table, summed or maximised as `mode` says.
// The label -100 is ignored.
module attributes {gpu.container_module} {
  gpu.module @kernels {
    memref.global "private" constant @class_weights : memref<4xf32> = dense<[0.25, 1.0, 2.0, 0.5]> {alignment = 64 : i64}
    gpu.func @focal_loss(%loss: memref<f32>, %logits: memref<?x4xf32>, %labels: memref<?xi64>, %gamma: f32, %mode: index) kernel {
      %ignored = arith.constant -100 : i64
      %one = arith.constant 1.0 : f32
      %half = arith.constant 0.5 : f32
      %i = gpu.global_id x
      %label = memref.load %labels[%i] : memref<?xi64>
      %counts = arith.cmpi ne, %label, %ignored : i64
      scf.if %counts {
        %class = arith.index_cast %label : i64 to index
        %weights = memref.get_global @class_weights : memref<4xf32>
        %weight = memref.load %weights[%class] : memref<4xf32>
        %logit = memref.load %logits[%i, %class] : memref<?x4xf32>
        %halved = arith.mulf %logit, %half : f32
        %tanh = math.tanh %halved : f32
        %p = math.fma %tanh, %half, %half : f32
        %miss = arith.subf %one, %p : f32
        %focus = math.powf %miss, %gamma : f32
        %log = math.log %p : f32
        %surprise = arith.negf %log : f32
        %scale = arith.mulf %weight, %focus : f32
        %term = arith.mulf %scale, %surprise : f32
        scf.index_switch %mode
        case 0 {
          %old = memref.atomic_rmw addf %term, %loss[] : (f32, memref<f32>) -> f32
          scf.yield
        }
        default {
          %old = memref.atomic_rmw maximumf %term, %loss[] : (f32, memref<f32>) -> f32
        }
      }
      gpu.return
    }
  }
}
