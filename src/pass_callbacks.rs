//! The Rust side of `cpp/Passes.cpp`.
#![allow(unsafe_code)]

use crate::{
    OptionError, Options, Pass,
    diagnostic::catching_panics,
    options::table::{Declaration, OPTIONS, Takes},
    registry::our_dialects,
};
use melior::{StringRef, dialect::DialectHandle, pass::OperationPassManager};
use mlir_atomics_ir::Op;
use mlir_sys::*;
use std::{cell::RefCell, ffi::c_void, slice};

#[repr(u8)]
enum OptionKind {
    Flag,
    Text,
    GrowingList,
}

#[repr(C)]
struct OptionInfo {
    name: MlirStringRef,
    help: MlirStringRef,
    kind: OptionKind,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Callbacks {
    options: *const OptionInfo,
    option_count: usize,
    defaults: extern "C" fn() -> MlirStringRef,
    check: unsafe extern "C" fn(*const MlirStringRef) -> MlirStringRef,
    run: unsafe extern "C" fn(usize, *const MlirStringRef, MlirOperation) -> bool,
    dependencies: unsafe extern "C" fn(MlirDialectRegistry),
}

unsafe extern "C" {
    fn atomicsRegisterPass(
        index: usize,
        name: MlirStringRef,
        help: MlirStringRef,
        callbacks: Callbacks,
    );
    fn atomicsAddRegistered(
        manager: MlirOpPassManager,
        name: MlirStringRef,
        options: MlirStringRef,
        on_error: MlirStringCallback,
        data: *mut c_void,
    ) -> MlirLogicalResult;
}

thread_local! {
    /// The options that the pipeline being parsed starts from.
    static DEFAULTS: RefCell<String> = const { RefCell::new(String::new()) };
    /// Keeps the last answer of `check` alive for its caller.
    static PROBLEM: RefCell<String> = const { RefCell::new(String::new()) };
}

fn raw(text: &str) -> MlirStringRef {
    StringRef::new(text).to_raw()
}

unsafe fn lossy(text: MlirStringRef) -> String {
    match text.length {
        0 => String::new(),
        length => {
            String::from_utf8_lossy(unsafe { slice::from_raw_parts(text.data.cast(), length) })
                .into()
        }
    }
}

fn pass_options() -> impl Iterator<Item = &'static Declaration> {
    OPTIONS.iter().filter(|option| option.is_for_passes())
}

pub fn register_passes() {
    let info = pass_options().map(|option| OptionInfo {
        name: raw(option.name),
        help: raw(option.help().leak()),
        kind: match option.takes {
            Takes::Nothing => OptionKind::Flag,
            Takes::GrowingList(_) => OptionKind::GrowingList,
            _ => OptionKind::Text,
        },
    });
    let options = Vec::from_iter(info).leak().as_ptr();
    let callbacks = Callbacks {
        options,
        option_count: pass_options().count(),
        defaults,
        check,
        run,
        dependencies,
    };
    for (index, pass) in Pass::ALL.iter().enumerate() {
        unsafe { atomicsRegisterPass(index, raw(pass.name()), raw(pass.description()), callbacks) };
    }
}

pub fn add_pipeline(
    manager: OperationPassManager,
    pipeline: &str,
    defaults: String,
) -> Result<(), String> {
    adding_passes(defaults, |on_error, data| unsafe {
        mlirOpPassManagerAddPipeline(manager.to_raw(), raw(pipeline), on_error, data)
    })
}

pub fn add_registered(
    manager: OperationPassManager,
    name: &str,
    options: &str,
    defaults: String,
) -> Result<(), String> {
    adding_passes(defaults, |on_error, data| unsafe {
        atomicsAddRegistered(manager.to_raw(), raw(name), raw(options), on_error, data)
    })
}

/// Our passes that `add` makes start from `defaults`. The error is what it gives to the callback.
fn adding_passes(
    defaults: String,
    add: impl FnOnce(MlirStringCallback, *mut c_void) -> MlirLogicalResult,
) -> Result<(), String> {
    unsafe extern "C" fn append(piece: MlirStringRef, message: *mut c_void) {
        unsafe { (*message.cast::<String>()).push_str(&lossy(piece)) }
    }
    let mut message = String::new();
    DEFAULTS.set(defaults);
    let result = add(Some(append), (&raw mut message).cast());
    DEFAULTS.take();
    if result.value == 0 {
        Err(message.trim_end().into())
    } else {
        Ok(())
    }
}

extern "C" fn defaults() -> MlirStringRef {
    DEFAULTS.with_borrow(|text| raw(text))
}

unsafe fn options(values: *const MlirStringRef) -> Result<Options, OptionError> {
    let mut options = Options::default();
    let values = unsafe { slice::from_raw_parts(values, pass_options().count()) };
    for (option, &value) in pass_options().zip(values) {
        if value.length > 0 {
            options.set(option.name, &unsafe { lossy(value) })?;
        }
    }
    Ok(options)
}

unsafe extern "C" fn check(values: *const MlirStringRef) -> MlirStringRef {
    PROBLEM.set(
        unsafe { options(values) }
            .err()
            .map_or(String::new(), |error| error.0 + "\n"),
    );
    PROBLEM.with_borrow(|text| raw(text))
}

unsafe extern "C" fn run(pass: usize, values: *const MlirStringRef, root: MlirOperation) -> bool {
    let (Some(root), Ok(options)) = (unsafe { (Op::from_raw(root), options(values)) }) else {
        return false;
    };
    // A panic must not unwind into C++.
    let run = || Pass::ALL[pass].run(root, &options.settings);
    catching_panics(root.location(), || {
        mlir_atomics_ir::catching_stale_handles(run)
    })
    .is_ok()
}

unsafe extern "C" fn dependencies(registry: MlirDialectRegistry) {
    for dialect in our_dialects()
        .chain(crate::target::REGISTRY.upstream_dialects())
        .map(DialectHandle::to_raw)
        .chain(upstream_dependencies())
    {
        unsafe { mlirDialectHandleInsertDialect(dialect, registry) };
    }
}

/// The upstream dialects whose ops the passes create.
pub fn upstream_dependencies() -> [MlirDialectHandle; 10] {
    unsafe {
        [
            mlirGetDialectHandle__arith__(),
            mlirGetDialectHandle__cf__(),
            mlirGetDialectHandle__complex__(),
            mlirGetDialectHandle__gpu__(),
            mlirGetDialectHandle__llvm__(),
            mlirGetDialectHandle__math__(),
            mlirGetDialectHandle__memref__(),
            mlirGetDialectHandle__scf__(),
            mlirGetDialectHandle__ub__(),
            mlirGetDialectHandle__vector__(),
        ]
    }
}

pub fn as_context<'r>(context: &'r melior::ContextRef) -> &'r melior::Context {
    // SAFETY: the result points into `context`, and lives no longer than it.
    unsafe { context.to_ref() }
}
