//! What is known of a kernel and of an op, for MLIR and for LLVM IR alike.

mod addresses;
mod bodies;
mod merging;

use crate::support::{Run, opt, opt_file};

const TO_PTX: [&str; 4] = [
    "--convert-atomic-to-nvptx",
    "--emit=asm",
    "--audit",
    "--explain",
];

fn fault(flags: &[&str], name: &str) -> Run {
    opt_file(flags, format!("tests/inputs/faults/analysis/{name}"))
}

/// The remark on each atomic with its notes, in the order of the input.
fn remarks(run: &Run) -> Vec<String> {
    run.success();
    run.remarks()
}

/// The remark on the one atomic of LLVM IR. It is read twice: as an LLVM module, and in MLIR.
fn remark_by_both_readers(source: &str) -> [String; 2] {
    let source = format!("target triple = \"nvptx64-nvidia-cuda\"\n{source}");
    [&TO_PTX[..], &["--convert-atomic-to-nvptx", "--explain"]].map(|flags| {
        let [remark] = remarks(&opt(flags, &source)).try_into().unwrap();
        remark
    })
}
