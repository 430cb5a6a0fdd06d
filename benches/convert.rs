//! Times the conversion from `atomic.modify` to each target's dialect, without parsing or printing.

use criterion::{BatchSize, BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use mlir_atomics::{
    Options, Pass,
    melior::{ir::Module, pass::PassManager},
};

const FUNCTIONS: usize = 100;
const ATOMICS_PER_FUNCTION: usize = 10;

fn module_text(operation: &str) -> String {
    let atomic = |i| {
        format!(
            "%old{i}, %new{i} = atomic.modify relaxed device %p : !llvm.ptr<1> -> i32 {{
             ^bb0(%x: i32):
               %y = {operation} %x, %v : i32
               atomic.yield %y : i32
             }}\n"
        )
    };
    let body: String = (0..ATOMICS_PER_FUNCTION).map(atomic).collect();
    let function = |i| format!("func.func @f{i}(%p: !llvm.ptr<1>, %v: i32) {{\n{body}return\n}}\n");
    (0..FUNCTIONS).map(function).collect()
}

fn convert(criterion: &mut Criterion) {
    let context = mlir_atomics::context();
    for (outcome, operation) in [("native", "arith.addi"), ("loop", "arith.muli")] {
        let text = module_text(operation);
        let mut group = criterion.benchmark_group(outcome);
        group.throughput(Throughput::Elements(
            (FUNCTIONS * ATOMICS_PER_FUNCTION) as u64,
        ));
        for &pass in Pass::ALL
            .iter()
            .filter(|pass| pass.default_target().is_some())
        {
            let manager = PassManager::new(&context);
            mlir_atomics::add_pass(
                manager.as_operation_pass_manager(),
                pass,
                &Options::default(),
            )
            .expect("the default options are valid");
            group.bench_function(BenchmarkId::from_parameter(pass.name()), |bencher| {
                bencher.iter_batched_ref(
                    || Module::parse(&context, &text).expect("the module parses"),
                    |module| manager.run(module).expect("the module converts"),
                    BatchSize::PerIteration,
                );
            });
        }
        group.finish();
    }
}

criterion_group!(benches, convert);
criterion_main!(benches);
