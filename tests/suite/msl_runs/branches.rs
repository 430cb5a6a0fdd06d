//! Random graphs of `cf` blocks take the same path as MSL, which has no `goto`.

use super::{Printed, assert_all_pass};
use crate::metal_runs::{Buffer, Case};

const GRAPHS: u64 = 16;
/// A thread returns after this many blocks.
const STEPS: u32 = 12;
const THREADS: u32 = 256;

/// Each block has one to three successors. So loops nest, overlap and have several entries.
struct Graph(Vec<Vec<usize>>);

impl Graph {
    fn random(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let count = random.usize(2..7);
        let mut successors = || {
            (0..random.usize(1..4))
                .map(|_| random.usize(..count))
                .collect()
        };
        Self((0..count).map(|_| successors()).collect())
    }

    /// The value that thread `t` ends with. It counts each block that it runs.
    fn walk(&self, t: u32, visits: &mut [u32]) -> u32 {
        let (mut block, mut a, mut b) = (0, t, 1u32);
        for _ in 1..STEPS {
            visits[block] += 1;
            let mixed = (a.wrapping_mul(5) ^ b).wrapping_add(block as u32);
            let choice = (mixed >> 1) as usize % self.0[block].len();
            (a, b) = if choice == 1 { (b, a) } else { (mixed, a) };
            block = self.0[block][choice];
        }
        visits[block] += 1;
        a
    }

    /// Blocks that start at `^b0`. `exit` gives the code that ends with a value.
    fn blocks(&self, exit: impl Fn(&str) -> String) -> String {
        let mut text = format!(
            "%one = arith.constant 1 : i32
             %five = arith.constant 5 : i32
             %steps = arith.constant {STEPS} : i32
             %start = arith.index_cast %t : index to i32
             cf.br ^b0(%start, %one, %one : i32, i32, i32)\n"
        );
        for (n, successors) in self.0.iter().enumerate() {
            // The second edge swaps the two values, which a careless copy gets wrong.
            let edge = |choice: usize| {
                let values = match choice {
                    1 => format!("%b{n}, %a{n}"),
                    _ => format!("%mixed{n}, %a{n}"),
                };
                format!(
                    "^b{}({values}, %next{n} : i32, i32, i32)",
                    successors[choice]
                )
            };
            let branch = match successors.len() {
                1 => format!("cf.br {}", edge(0)),
                2 => format!(
                    "%is_odd{n} = arith.trunci %choice{n} : i32 to i1
                     cf.cond_br %is_odd{n}, {}, {}",
                    edge(1),
                    edge(0)
                ),
                _ => format!(
                    "cf.switch %choice{n} : i32, [default: {}, 1: {}, 2: {}]",
                    edge(0),
                    edge(1),
                    edge(2)
                ),
            };
            let (count, exit) = (successors.len(), exit(&format!("%a{n}")));
            text += &format!(
                "^b{n}(%a{n}: i32, %b{n}: i32, %step{n}: i32):
                   %i{n} = arith.constant {n} : index
                   %old{n} = mem.rmw add relaxed device %one, %visits[%i{n}] : memref<8xi32> -> i32
                   %is_last{n} = arith.cmpi eq, %step{n}, %steps : i32
                   cf.cond_br %is_last{n}, ^exit{n}, ^mix{n}
                 ^exit{n}:
                   {exit}
                 ^mix{n}:
                   %n{n} = arith.constant {n} : i32
                   %count{n} = arith.constant {count} : i32
                   %next{n} = arith.addi %step{n}, %one : i32
                   %product{n} = arith.muli %a{n}, %five : i32
                   %both{n} = arith.xori %product{n}, %b{n} : i32
                   %mixed{n} = arith.addi %both{n}, %n{n} : i32
                   %half{n} = arith.shrui %mixed{n}, %one : i32
                   %choice{n} = arith.remui %half{n}, %count{n} : i32
                   {branch}\n"
            );
        }
        text
    }
}

/// The graph is the kernel's own body for an even seed, and a function's for an odd one.
fn case(seed: u64) -> Case {
    let (graph, mut visits) = (Graph::random(seed), [0; 8]);
    let ends = Vec::from_iter((0..THREADS).map(|t| graph.walk(t, &mut visits)));
    let store =
        |value: &str| format!("memref.store {value}, %ends[%t] : memref<256xi32>\ngpu.return");
    let (function, body) = match seed % 2 {
        0 => (String::new(), graph.blocks(store)),
        _ => (
            format!(
                "func.func private @walk(%visits: memref<8xi32>, %t: index) -> i32 {{\n{}}}",
                graph.blocks(|value| format!("return {value} : i32"))
            ),
            format!(
                "%end = func.call @walk(%visits, %t) : (memref<8xi32>, index) -> i32\n{}",
                store("%end")
            ),
        ),
    };
    let source = format!(
        "gpu.module @kernels {{
           {function}
           gpu.func @graph{seed}(%visits: memref<8xi32>, %ends: memref<256xi32>) kernel {{
             %t = gpu.global_id x
             {body}
           }}
         }}"
    );
    let buffers = vec![Buffer::output(&visits), Buffer::output(&ends)];
    Case::of_module(&format!("graph{seed}"), source, buffers)
}

#[test]
fn any_graph_of_blocks_takes_its_path() {
    let cases = Vec::from_iter((0..GRAPHS).map(case));
    assert_all_pass(&Vec::from_iter(cases.iter().map(Printed::whole)));
}
