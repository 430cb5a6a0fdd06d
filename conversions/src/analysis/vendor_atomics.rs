//! Atomics that are spelled as a vendor's assembly, intrinsic or op. A target reads one the same way
//! in MLIR and in an LLVM module, so the import and the kernel analysis agree on what it does.

use super::Vendors;
use mlir_atomics_dialects::Query;
use mlir_atomics_ir::{NameSet, Op, ValueType};
use std::sync::LazyLock;

/// How a target finds and reads its vendor's atomics.
pub struct AtomicReader {
    /// Whether it may be an atomic, be it understood or not.
    pub looks_atomic: fn(&Callee) -> bool,
    /// For one that looks atomic. An error completes "it is left as it is, as …".
    pub read: fn(&VendorCall) -> Result<VendorAtomic, String>,
    /// The assembly that one of the vendor's ops stands for.
    pub assembly_of: fn(Op) -> Option<Callee>,
}

impl AtomicReader {
    pub const NONE: Self = Self {
        looks_atomic: |_| false,
        read: |_| Err(NOT_IMPORTED.into()),
        assembly_of: |_| None,
    };
}

/// The reason for an atomic of which only the name is known.
pub const NOT_IMPORTED: &str = "there is no import of it";

pub enum Callee {
    Assembly {
        text: String,
        constraints: String,
    },
    /// A function without a body, or an op.
    Named(String),
}

impl Callee {
    /// The warning for an atomic that is not imported.
    pub fn left_alone(&self, reason: &str) -> String {
        let name = match self {
            Self::Assembly { .. } => "this inline assembly".into(),
            Self::Named(name) => format!("'{name}'"),
        };
        format!("{name} looks atomic, but is not lowered or checked: {reason}")
    }
}

pub struct VendorCall<'a> {
    pub callee: &'a Callee,
    pub inputs: Vec<CallInput>,
    /// The type of its result, or of each field if that is a struct.
    pub outputs: Vec<Option<ValueType>>,
}

#[derive(Clone, Copy)]
pub struct CallInput {
    pub ty: Option<ValueType>,
    /// Its signed value, if it is an integer constant.
    pub constant: Option<i64>,
}

/// Where some bits come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Input(usize),
    Constant(u128),
}

/// What a call does.
#[derive(Debug, PartialEq)]
pub struct VendorAtomic {
    /// The address decides its space.
    pub query: Query,
    /// The name and value of an encoding in the mapping table, if only that tells the scope.
    pub encoded_scope: Option<(&'static str, i64)>,
    pub address: VendorAddress,
    /// How many equal pieces a value comes in.
    pub pieces: u32,
    /// The pieces of each operand, as `MemAccess` orders those.
    pub operands: Vec<Vec<Source>>,
    pub guard: Option<Guard>,
    /// One for each of the call's outputs.
    pub outputs: Vec<OldPiece>,
}

#[derive(Debug, PartialEq)]
pub struct VendorAddress {
    /// The input that is a pointer, or the bits of one.
    pub base: usize,
    /// The numbered spaces that it is cast to, in turn.
    pub spaces: Vec<u32>,
    /// In bytes. A constant has 64 bits.
    pub offset: Source,
}

/// The access happens if an integer input is equal to `bits`, or else if it is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guard {
    pub input: usize,
    pub bits: u128,
    pub if_equal: bool,
}

/// An output that is a piece of the old value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OldPiece {
    pub piece: u32,
    /// What it is when the guard fails.
    pub otherwise: Source,
}

impl VendorAtomic {
    /// One that always happens, takes whole inputs, and gives the old value if the call has a result.
    pub fn of_inputs(
        call: &VendorCall,
        query: Query,
        address: VendorAddress,
        inputs: &[usize],
    ) -> Result<Self, String> {
        let types = (inputs.iter()).map(|&input| call.inputs.get(input).and_then(|it| it.ty));
        let mut types = types.chain(call.outputs.iter().copied());
        let fits = |ty: ValueType| ty.element.bits() * ty.lanes() == query.ty.stored_bits();
        if call.outputs.len() > 1 || !types.all(|ty| ty.is_some_and(fits)) {
            return Err(UNEXPECTED_TYPES.into());
        }
        let whole = OldPiece {
            piece: 0,
            otherwise: Source::Constant(0),
        };
        Ok(Self {
            query,
            encoded_scope: None,
            address,
            pieces: 1,
            operands: Vec::from_iter(inputs.iter().map(|&input| vec![Source::Input(input)])),
            guard: None,
            outputs: vec![whole; call.outputs.len()],
        })
    }
}

/// The reason for a call that does not have its intrinsic's signature.
pub const UNEXPECTED_TYPES: &str = "its operands or results have unexpected types";

/// The atomics of run-time libraries and of other dialects.
static FOREIGN: LazyLock<NameSet> = LazyLock::new(|| {
    NameSet::new(
        "{omp,acc}.atomic.{read,write,update,capture} tt.atomic_{rmw,cas} xegpu.atomic_rmw
         spirv.Atomic{And,Or,Xor,Exchange,CompareExchange,CompareExchangeWeak}
         spirv.Atomic{IAdd,ISub,IIncrement,IDecrement,SMax,SMin,UMax,UMin} spirv.EXT.AtomicFAdd",
    )
});
const LIBRARY_PREFIXES: [&str; 3] = ["__atomic_", "__sync_", "__kmpc_atomic_"];

impl Vendors {
    /// Who reads it, if it looks atomic.
    pub fn atomic_reader(&self, callee: &Callee) -> Option<&'static AtomicReader> {
        let is_foreign = matches!(callee, Callee::Named(name)
            if FOREIGN.contains(name) || LIBRARY_PREFIXES.iter().any(|it| name.starts_with(it)));
        let mut readers = self.iter().map(|vendor| &vendor.atomics);
        (readers.find(|reader| (reader.looks_atomic)(callee)))
            .or(is_foreign.then_some(&AtomicReader::NONE))
    }
}
