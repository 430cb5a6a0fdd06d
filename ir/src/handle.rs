//! The C++ glue's declarations, and what every handle shares.
#![allow(unsafe_code)]

pub use melior::dialect::DialectHandle;
pub use mlir_sys::MlirDialectHandle;
use mlir_sys::*;
use std::{borrow::Cow, ffi::c_void, slice};

unsafe extern "C" {
    pub fn atomicsDeclaredMemoryEffects(op: MlirOperation) -> i32;
    pub fn atomicsHasAffineDivisionByUnknown(op: MlirOperation) -> bool;
    pub fn atomicsDescribeIntrinsic(name: MlirStringRef, declared: *mut crate::Declared) -> bool;
    pub fn atomicsRestrictMemory(effects: MlirAttribute, declared: *mut crate::Declared);
    pub fn atomicsVisitSymbolUses(
        op: MlirOperation,
        visit: unsafe extern "C" fn(MlirStringRef, *mut c_void),
        data: *mut c_void,
    ) -> bool;
    pub fn atomicsPreviousOp(op: MlirOperation) -> MlirOperation;
    pub fn atomicsLastOp(block: MlirBlock) -> MlirOperation;
    pub fn atomicsPark(op: MlirOperation, block: MlirBlock);
    pub fn atomicsIsPure(op: MlirOperation) -> bool;
    pub fn atomicsIsElementwise(op: MlirOperation) -> bool;
    pub fn atomicsVisitSources(
        value: MlirValue,
        visit: unsafe extern "C" fn(MlirValue, *mut c_void),
        data: *mut c_void,
    ) -> bool;
    pub fn atomicsClone(
        op: MlirOperation,
        count: isize,
        from: *const MlirValue,
        to: *const MlirValue,
    ) -> MlirOperation;
    pub fn atomicsCloneRegion(from: MlirRegion, into: MlirRegion);
    pub fn atomicsMoveOps(from: MlirBlock, into: MlirBlock, before: MlirOperation);
    pub fn atomicsEraseUnreachableBlocks(op: MlirOperation);
    pub fn atomicsStridesAndOffset(ty: MlirType, out: *mut i64) -> bool;
    pub fn atomicsAttributeBits(attr: MlirAttribute, out: *mut u64) -> bool;
    pub fn atomicsAttributeFromBits(ty: MlirType, words: *const u64) -> MlirAttribute;
    pub fn atomicsPadElements(attr: MlirAttribute, memref: MlirType) -> MlirAttribute;
    pub fn atomicsWithEntry(
        dictionary: MlirAttribute,
        name: MlirStringRef,
        value: MlirAttribute,
    ) -> MlirAttribute;
    pub fn atomicsSizeAndAlignment(ty: MlirType, at: MlirOperation, out: *mut i64);
    pub fn atomicsMapMemorySpaces(
        op: MlirOperation,
        map: unsafe extern "C" fn(MlirAttribute, *mut c_void) -> MlirAttribute,
        data: *mut c_void,
    );
    pub fn atomicsFileLocation(location: MlirLocation) -> MlirLocation;
    pub fn atomicsEmitError(location: MlirLocation, message: MlirStringRef);
    pub fn atomicsEmitWarning(location: MlirLocation, message: MlirStringRef);
}

/// Defines a function that gives the handle of a dialect which a C++ stub registers.
#[macro_export]
macro_rules! dialect_handle {
    ($(#[$meta:meta])* $name:ident = $symbol:ident) => {
        $(#[$meta])*
        #[allow(unsafe_code)]
        pub fn $name() -> $crate::DialectHandle {
            unsafe extern "C" {
                fn $symbol() -> $crate::MlirDialectHandle;
            }
            // SAFETY: the stub returns the address of a static.
            unsafe { $crate::DialectHandle::from_raw($symbol()) }
        }
    };
}

/// Defines a handle that is compared by identity, and prints through `$print`.
macro_rules! handle {
    ($(#[$meta:meta])* $name:ident($raw:ident) $(, $print:ident)?) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug)]
        #[repr(transparent)]
        pub struct $name(pub(crate) mlir_sys::$raw);

        impl $name {
            pub fn to_raw(self) -> mlir_sys::$raw {
                self.0
            }

            /// `None` for a null handle.
            ///
            /// # Safety
            /// The handle must stay valid for as long as the result is used.
            pub unsafe fn from_raw(raw: mlir_sys::$raw) -> Option<Self> {
                (!raw.ptr.is_null()).then_some(Self(raw))
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.0.ptr == other.0.ptr
            }
        }

        impl Eq for $name {}

        impl std::hash::Hash for $name {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.0.ptr.hash(state);
            }
        }

        $(impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                let mut bytes = Vec::<u8>::new();
                unsafe { mlir_sys::$print(self.0, Some(crate::handle::append), (&raw mut bytes).cast()) };
                f.write_str(&String::from_utf8_lossy(&bytes))
            }
        })?
    };
}
pub(crate) use handle;

handle!(
    /// An MLIR context.
    Context(MlirContext)
);

impl Context {
    pub fn of(context: &melior::Context) -> Self {
        Self(context.to_raw())
    }

    pub fn load(self, dialect: DialectHandle) {
        unsafe { mlirDialectHandleLoadDialect(dialect.to_raw(), self.0) };
    }

    pub fn load_dialect(self, name: &str) {
        unsafe { mlirContextGetOrLoadDialect(self.0, string_ref(name)) };
    }
}

pub(crate) fn string_ref(text: &str) -> MlirStringRef {
    MlirStringRef {
        data: text.as_ptr().cast(),
        length: text.len(),
    }
}

/// # Safety
/// The string must outlive the result.
pub(crate) unsafe fn bytes<'a>(string: MlirStringRef) -> &'a [u8] {
    match string.length {
        0 => &[],
        length => unsafe { slice::from_raw_parts(string.data.cast(), length) },
    }
}

/// # Safety
/// The string must outlive the result.
pub(crate) unsafe fn text<'a>(string: MlirStringRef) -> Cow<'a, str> {
    String::from_utf8_lossy(unsafe { bytes(string) })
}

/// A print callback whose data is a `Vec<u8>`.
pub(crate) unsafe extern "C" fn append(piece: MlirStringRef, data: *mut c_void) {
    unsafe { (*data.cast::<Vec<u8>>()).extend_from_slice(bytes(piece)) }
}
