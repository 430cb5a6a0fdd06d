//! Prints a batch of bodies as MSL, and runs that on this machine.

use super::{
    host::{Fault, Route},
    trial::{Frame, Trial},
};
use crate::{
    msl_runs::{Launch, Program},
    support::opt,
};

/// Whether Metal has every type that the body uses.
pub fn accepts(trial: &Trial) -> bool {
    let route = Route {
        target: "metal",
        level: "",
    };
    let text = trial.function();
    let is_too_wide = text.contains("f64") || text.contains("i128");
    route.accepts(trial) && trial.body.ty.element.size() <= 4 && !is_too_wide
}

/// The body's function, and a kernel that gives it one frame for each threadgroup.
fn kernel(trial: &Trial) -> String {
    let (seed, size) = (trial.seed, size_of::<Frame>());
    trial.function()
        + &format!(
            "gpu.func @run{seed}(%frames: !llvm.ptr<1>) kernel {{
               %group = gpu.block_id x
               %row = arith.index_cast %group : index to i32
               %frame = llvm.getelementptr %frames[%row]
                 : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, !llvm.array<{size} x i8>
               func.call @body{seed}(%frame) : (!llvm.ptr<1>) -> ()
               gpu.return
             }}\n"
        )
}

fn compile(target: &str, trials: &[&Trial]) -> Result<Program, String> {
    let kernels: String = trials.iter().map(|trial| kernel(trial)).collect();
    let flags = [
        "--convert-atomic-to-air",
        "--emit=msl",
        &format!("--target={target}"),
    ];
    let printed = opt(&flags, format!("gpu.module @bodies {{\n{kernels}}}"));
    match printed.status {
        Some(0) => Program::new(target, &[printed.text()]),
        _ => Err(printed.stderr),
    }
}

/// At most one fault for each body.
pub fn faults<'a>(target: &str, trials: &[&'a Trial]) -> Vec<Fault<'a>> {
    let program = match (compile(target, trials), trials) {
        (Ok(program), _) => program,
        (Err(errors), &[trial]) => return vec![(trial, format!("it does not compile: {errors}"))],
        (Err(errors), _) => {
            let halves = trials.chunks(trials.len().div_ceil(2));
            let faults = Vec::from_iter(halves.flat_map(|half| faults(target, half)));
            assert!(!faults.is_empty(), "only the whole batch fails: {errors}");
            return faults;
        }
    };
    let launch = |trial: &&Trial| {
        let name = format!("run{}", trial.seed);
        let kernel = program.kernel_names.iter().position(|it| *it == name);
        let frames = trial.rows.iter().flat_map(|row| row.frame).collect();
        Launch {
            groups: [trial.rows.len() as u32, 1, 1],
            ..Launch::of(kernel.unwrap(), 1, vec![frames])
        }
    };
    let outcomes = program.run(&Vec::from_iter(trials.iter().map(launch)));
    let judged = trials.iter().zip(outcomes).filter_map(|(&trial, outcome)| {
        let fault = outcome.and_then(|buffers| {
            let mut rows = trial.rows.iter().zip(buffers[0].as_chunks().0);
            rows.try_for_each(|(row, frame)| trial.judge(row, frame))
        });
        Some((trial, fault.err()?))
    });
    judged.collect()
}
