//! Contended updates, with a thread for each of the GPU's threads.

use crate::support::host_gpu::{Buffer, HostGpu};

const THREADS: usize = 64;
/// Its rows end in a vector of which one element is inside.
const COLUMNS: usize = 9;

const SOURCE: &str = "gpu.module @m {
gpu.func @tail(%row: memref<9xf32>) kernel {
  %t = gpu.global_id x
  %three = arith.constant 3 : index
  %four = arith.constant 4 : index
  %end = arith.constant 9 : index
  %part = arith.remui %t, %three : index
  %column = arith.muli %part, %four : index
  %left = arith.subi %end, %column : index
  %mask = vector.create_mask %left : vector<4xi1>
  %v = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : vector<4xf32>
  %o = mem.rmw fadd relaxed device per_element %v, %row[%column] if %mask : memref<9xf32> -> vector<4xf32>
  gpu.return
}
gpu.func @grid(%cells: memref<3xcomplex<f32>>) kernel {
  %t = gpu.global_id x
  %three = arith.constant 3 : index
  %cell = arith.remui %t, %three : index
  %number = arith.index_cast %t : index to i32
  %re = arith.sitofp %number : i32 to f32
  %im = arith.constant -1.0 : f32
  %v = complex.create %re, %im : complex<f32>
  %old, %new = atomic.modify relaxed device per_element %cells[%cell] : memref<3xcomplex<f32>> -> complex<f32> {
  ^bb0(%x: complex<f32>):
    %y = complex.add %x, %v : complex<f32>
    atomic.yield %y : complex<f32>
  }
  gpu.return
}
gpu.func @own(%out: memref<64xvector<2xi32>>) kernel {
  %t = gpu.global_id x
  %first = arith.constant 0 : index
  %slot = memref.alloca() : memref<1xvector<2xi32>>
  %start = arith.constant dense<[10, 20]> : vector<2xi32>
  memref.store %start, %slot[%first] : memref<1xvector<2xi32>>
  %bits = arith.index_cast %t : index to i2
  %mask = llvm.bitcast %bits : i2 to vector<2xi1>
  %old = mem.rmw add relaxed device per_element %start, %slot[%first] if %mask : memref<1xvector<2xi32>> -> vector<2xi32>
  %now = memref.load %slot[%first] : memref<1xvector<2xi32>>
  %sum = arith.addi %now, %old : vector<2xi32>
  memref.store %sum, %out[%t] : memref<64xvector<2xi32>>
  gpu.return
}
}";

#[test]
fn masked_tails_complex_sums_and_private_slots_are_right_on_every_gpu() {
    let (mut row, mut cells, mut own) = ([0f32; COLUMNS], [0f32; 6], Vec::new());
    for t in 0..THREADS {
        for (sum, addend) in row.iter_mut().skip(t % 3 * 4).zip([1.0, 2.0, 3.0, 4.0]) {
            *sum += addend;
        }
        cells[t % 3 * 2] += t as f32;
        cells[t % 3 * 2 + 1] -= 1.0;
        own.extend([[10, 30][t & 1], [20, 60][t >> 1 & 1]]);
    }
    let combined = |gpu: HostGpu| {
        gpu.option("assume", "reduction,reassoc")
            .option("combine", "on")
    };
    // With the instructions that `tail` takes: 43 threads have a whole vector, and 21 one element.
    let gpus = [
        (
            HostGpu::new("sm_90").option("merge-lanes", "off"),
            Some(43 + 21),
        ),
        (HostGpu::new("gfx942"), Some(4 * 43 + 21)),
        (HostGpu::new("metal-3.2"), Some(4 * 43 + 21)),
        (combined(HostGpu::new("sm_90")), None),
    ];
    for (gpu, instructions) in gpus {
        let program = gpu.compile(SOURCE);
        let run = |name: &str, buffer: Buffer| {
            (program.kernel(name).grid([2, 1, 1]).run(&[&buffer]), buffer)
        };
        let (counts, found) = run("tail", Buffer::new(&[0f32; COLUMNS]));
        assert_eq!(found.to_vec::<f32>(), row);
        assert_eq!(
            counts.global.rmws,
            instructions.unwrap_or(counts.global.rmws)
        );
        let (_, found) = run("grid", Buffer::new(&[0f32; 6]).shaped(&[3]));
        assert_eq!(found.to_vec::<f32>(), cells);
        let (_, found) = run("own", Buffer::new(&[0i32; 2 * THREADS]).shaped(&[THREADS]));
        assert_eq!(found.to_vec::<i32>(), own);
    }
}
