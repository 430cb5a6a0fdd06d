//! Runs the real passes on tests.

use super::{Case, Checker, semantics::Semantics, source};
use mlir_atomics::melior::{Context, ir::Module};
use mlir_atomics_conversions::{convert_mem_to_target, legalize_mem};
use mlir_atomics_ir::{self as ir, Op};
use std::{cell::RefCell, mem::ManuallyDrop};

thread_local! {
    static FIRST_ERROR: RefCell<Option<String>> = const { RefCell::new(None) };
    /// Never dropped, since threads may end after LLVM has shut down.
    static CONTEXT: ManuallyDrop<Context> = ManuallyDrop::new(context());
}

fn context() -> Context {
    let context = mlir_atomics::context();
    context.enable_multi_threading(false);
    for dialect in ["arith", "llvm", "scf"]
        .into_iter()
        .chain(mlir_atomics::internal::target_dialects())
    {
        ir::Context::of(&context).load_dialect(dialect);
    }
    context.attach_diagnostic_handler(|diagnostic| {
        FIRST_ERROR
            .with_borrow_mut(|first| _ = first.get_or_insert_with(|| diagnostic.to_string()));
        true
    });
    context
}

/// What `read` makes of each thread's function in the target's dialect, case by case.
pub fn lower<T>(
    checker: &Checker,
    cases: &[Case],
    read: impl Fn(Semantics, &Case, Op) -> Result<T, String>,
) -> Result<Vec<Vec<T>>, String> {
    let threads = cases
        .iter()
        .flat_map(|case| case.test.threads.iter().map(move |thread| (case, thread)));
    let text = String::from_iter(
        threads
            .enumerate()
            .map(|(index, (case, thread))| source::function(&format!("P{index}"), case, thread)),
    );
    CONTEXT.with(|context| {
        let failure = || FIRST_ERROR.take().unwrap_or_default();
        let module = Module::parse(context, &text).ok_or_else(failure)?;
        let (root, settings) = (Op::of_module(&module), &checker.settings);
        if legalize_mem(root, settings)
            .and_then(|()| convert_mem_to_target(root, settings))
            .is_err()
            || !root.verify()
        {
            return Err(failure());
        }
        let mut functions = root.children();
        let read_case = |case: &Case| {
            functions
                .by_ref()
                .take(case.test.threads.len())
                .map(|function| read(checker.semantics, case, function))
                .collect()
        };
        cases.iter().map(read_case).collect()
    })
}

/// The lines of the lowered test that touch memory or steer it.
pub fn listing(checker: &Checker, case: &Case) -> Result<String, String> {
    let dialect = format!(" {}.", checker.planner().dialect());
    let marks = [
        &dialect,
        "func.func",
        "llvm.load",
        "llvm.store",
        "scf.while",
        "scf.condition",
        "cf.cond_br",
    ];
    let text = lower(checker, std::slice::from_ref(case), |_, _, function| {
        Ok(function.to_string())
    })?
    .concat()
    .join("\n");
    let lines = text
        .lines()
        .filter(|line| marks.iter().any(|mark| line.contains(mark)));
    Ok(lines
        .map(|line| line.split(" : !llvm.ptr").next().unwrap_or(line).to_owned() + "\n")
        .collect())
}
