//! The exported functions. The header says what each asks of its caller.
#![allow(unsafe_code)]

use crate::{
    options,
    query::{Answer, ask},
};
use mlir_atomics::{
    add_pipeline,
    melior::{StringRef, dialect::DialectRegistry, pass::OperationPassManager},
    register_dialects, register_passes,
};
use mlir_sys::{MlirDialectRegistry, MlirLogicalResult, MlirOpPassManager, MlirStringCallback};
use std::{
    error::Error,
    ffi::{CStr, c_char, c_void},
    mem::{ManuallyDrop, transmute},
    panic::{self, AssertUnwindSafe},
    sync::Once,
};

const VERSION: *const c_char = concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast();

/// Runs the body of an exported function. A panic becomes an error.
fn guard<T>(body: impl FnOnce() -> Result<T, Box<dyn Error>>) -> Result<T, String> {
    // The default hook prints. The library has its own copy of std, so a Rust host keeps its hook.
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| panic::set_hook(Box::new(|_| {})));
    panic::catch_unwind(AssertUnwindSafe(|| {
        body().map_err(|error| error.to_string())
    }))
    .unwrap_or_else(|_| Err("internal error in mlir-atomics; please report this call".into()))
}

fn logical(succeeded: bool) -> MlirLogicalResult {
    MlirLogicalResult {
        value: succeeded.into(),
    }
}

unsafe fn text<'a>(name: &str, pointer: *const c_char) -> Result<&'a str, String> {
    if pointer.is_null() {
        return Err(format!("`{name}` is null"));
    }
    unsafe { CStr::from_ptr(pointer) }
        .to_str()
        .map_err(|_| format!("`{name}` is not UTF-8"))
}

#[unsafe(no_mangle)]
extern "C" fn mlirAtomicsVersion() -> *const c_char {
    VERSION
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mlirAtomicsRegisterDialects(
    registry: MlirDialectRegistry,
) -> MlirLogicalResult {
    let register = || {
        // melior has no `from_raw` for this wrapper of one field. The registry stays the caller's.
        let borrowed =
            unsafe { transmute::<MlirDialectRegistry, ManuallyDrop<DialectRegistry>>(registry) };
        register_dialects(&borrowed);
        Ok(())
    };
    logical(!registry.ptr.is_null() && guard(register).is_ok())
}

#[unsafe(no_mangle)]
extern "C" fn mlirAtomicsRegisterPasses() -> MlirLogicalResult {
    let register = || {
        register_passes();
        Ok(())
    };
    logical(guard(register).is_ok())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mlirAtomicsAddPipeline(
    manager: MlirOpPassManager,
    pipeline: *const c_char,
    options: *const c_char,
    on_error: MlirStringCallback,
    user_data: *mut c_void,
) -> MlirLogicalResult {
    let Some(on_error) = on_error else {
        return logical(false);
    };
    let added = guard(|| {
        if manager.ptr.is_null() {
            return Err("`manager` is null".into());
        }
        let manager = unsafe { OperationPassManager::from_raw(manager) };
        let pipeline = unsafe { text("pipeline", pipeline) }?;
        let options = options::parse(unsafe { text("options", options) }?)?;
        Ok(add_pipeline(manager, pipeline, &options)?)
    });
    if let Err(message) = &added {
        unsafe { on_error(StringRef::new(message).to_raw(), user_data) };
    }
    logical(added.is_ok())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mlirAtomicsPlan(
    target: *const c_char,
    operation: *const c_char,
    ty: *const c_char,
    options: *const c_char,
    on_reason: MlirStringCallback,
    user_data: *mut c_void,
) -> Answer {
    let Some(on_reason) = on_reason else {
        return Answer::Error;
    };
    let answered = guard(|| unsafe {
        ask(
            text("target", target)?,
            text("operation", operation)?,
            text("type", ty)?,
            text("options", options)?,
        )
    });
    let (answer, reason) = answered.unwrap_or_else(|message| (Answer::Error, message));
    unsafe { on_reason(StringRef::new(&reason).to_raw(), user_data) };
    answer
}

/// MLIR's `DialectPluginLibraryInfo` and `PassPluginLibraryInfo`, which differ in their callback.
#[repr(C)]
struct PluginInfo<Callback> {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register: Callback,
}

impl<Callback> PluginInfo<Callback> {
    fn new(register: Callback) -> Self {
        Self {
            api_version: 1,
            name: c"mlir-atomics".as_ptr(),
            version: VERSION,
            register,
        }
    }
}

/// It registers the passes too, so that one flag of `mlir-opt` is enough.
#[unsafe(no_mangle)]
extern "C" fn mlirGetDialectPluginInfo() -> PluginInfo<unsafe extern "C" fn(*mut c_void)> {
    unsafe extern "C" fn register(registry: *mut c_void) {
        unsafe { mlirAtomicsRegisterDialects(MlirDialectRegistry { ptr: registry }) };
        mlirAtomicsRegisterPasses();
    }
    PluginInfo::new(register)
}

#[unsafe(no_mangle)]
extern "C" fn mlirGetPassPluginInfo() -> PluginInfo<extern "C" fn()> {
    extern "C" fn register() {
        mlirAtomicsRegisterPasses();
    }
    PluginInfo::new(register)
}
