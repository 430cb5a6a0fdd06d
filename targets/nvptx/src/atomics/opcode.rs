//! Reads the opcode of an `atom`, a `red`, or an atomic `ld` or `st`. Qualifiers come in any order.

use mlir_atomics_dialects::{Operation, Ordering, Query, RmwKind::*, Scope, Space};
use mlir_atomics_ir::{Float, Scalar, ValueType};

pub struct Opcode {
    pub query: Query,
    /// How many registers hold a value.
    pub registers: u32,
    pub has_destination: bool,
}

/// Each is given at most once.
#[derive(Default)]
struct Qualifiers<'a> {
    ordering: Option<Ordering>,
    scope: Option<Scope>,
    space: Option<Space>,
    operation: Option<&'a str>,
    registers: Option<u32>,
    ty: Option<&'a str>,
    no_flush: Option<()>,
}

impl<'a> Qualifiers<'a> {
    /// Whether it is known and new.
    fn add(&mut self, word: &'a str) -> bool {
        fn set<T>(slot: &mut Option<T>, value: T) -> bool {
            slot.replace(value).is_none()
        }
        match word {
            "relaxed" => set(&mut self.ordering, Ordering::Relaxed),
            "acquire" => set(&mut self.ordering, Ordering::Acquire),
            "release" => set(&mut self.ordering, Ordering::Release),
            "acq_rel" => set(&mut self.ordering, Ordering::AcqRel),
            "cta" => set(&mut self.scope, Scope::Workgroup),
            "cluster" => set(&mut self.scope, Scope::Cluster),
            "gpu" => set(&mut self.scope, Scope::Device),
            "sys" => set(&mut self.scope, Scope::System),
            "global" => set(&mut self.space, Space::Global),
            "shared" | "shared::cta" => set(&mut self.space, Space::Workgroup),
            "shared::cluster" => set(&mut self.space, Space::ClusterShared),
            "add" | "and" | "or" | "xor" | "min" | "max" | "inc" | "dec" | "exch" | "cas" => {
                set(&mut self.operation, word)
            }
            "v2" => set(&mut self.registers, 2),
            "v4" => set(&mut self.registers, 4),
            "v8" => set(&mut self.registers, 8),
            "noftz" => set(&mut self.no_flush, ()),
            _ => register_type(word).is_some() && set(&mut self.ty, word),
        }
    }
}

/// What a register of a PTX type holds.
pub fn register_type(name: &str) -> Option<ValueType> {
    let float = |float| ValueType::from(Scalar::Float(float));
    Some(match name {
        "b16" | "u16" | "s16" => ValueType::int(16),
        "b32" | "u32" | "s32" => ValueType::int(32),
        "b64" | "u64" | "s64" => ValueType::int(64),
        "b128" => ValueType::int(128),
        "f16" => float(Float::F16),
        "bf16" => float(Float::Bf16),
        "f16x2" => float(Float::F16).with_lanes(2),
        "bf16x2" => float(Float::Bf16).with_lanes(2),
        "f32" => float(Float::F32),
        "f64" => float(Float::F64),
        _ => return None,
    })
}

impl Opcode {
    pub fn read(text: &str) -> Result<Self, String> {
        let mut words = text.split('.');
        let (name, mut given) = (words.next().unwrap_or_default(), Qualifiers::default());
        if let Some(word) = words.find(|word| !given.add(word)) {
            let word = word.escape_debug();
            return Err(format!("its qualifier .{word} would be lost"));
        }
        Self::of(name, &given).ok_or_else(|| format!("{} is not understood", text.escape_debug()))
    }

    fn of(name: &str, given: &Qualifiers) -> Option<Self> {
        let (register, registers) = (register_type(given.ty?)?, given.registers.unwrap_or(1));
        let ordering = given.ordering.unwrap_or(Ordering::Relaxed);
        let is_atomic = given.ordering.is_some() && given.scope.is_some();
        let (operation, ty) = match (name, given.operation) {
            ("ld", None) if is_atomic => (Operation::Load, register.as_int()),
            ("st", None) if is_atomic => (Operation::Store, register.as_int()),
            ("red", Some("exch" | "cas")) => return None,
            ("red", _) if ordering.acquires() => return None,
            ("atom" | "red", Some(word)) => (
                update(word, given.ty?, ordering)?,
                register.with_lanes(register.lanes() * registers),
            ),
            _ => return None,
        };
        // `noftz` is required of 16-bit floats, and on any other type would be another instruction.
        let is_half = ty.is_float() && ty.element.bits() == 16;
        let query = Query {
            ordering,
            scope: given.scope.unwrap_or(Scope::Device),
            // A generic address of a vector must point to global memory.
            space: (given.space).unwrap_or(match registers {
                1 => Space::Generic,
                _ => Space::Global,
            }),
            per_element: ty.lanes() > 1,
            write_only: name == "red",
            ..Query::new(operation, ty)
        };
        let is_valid = given.no_flush.is_some() == is_half
            && (registers == 1 || ty.is_float())
            && query.contradiction().is_none();
        is_valid.then_some(Self {
            query,
            registers,
            has_destination: matches!(name, "atom" | "ld"),
        })
    }
}

fn update(word: &str, ty: &str, ordering: Ordering) -> Option<Operation> {
    Some(Operation::Rmw(match (word, ty) {
        ("cas", "b16" | "b32" | "b64" | "b128") => {
            let (failure, weak) = (ordering.without_write(), false);
            return Some(Operation::Cmpxchg { failure, weak });
        }
        ("exch", "b32" | "b64" | "b128") => Xchg,
        ("and", "b32" | "b64") => And,
        ("or", "b32" | "b64") => Or,
        ("xor", "b32" | "b64") => Xor,
        ("inc", "u32") => UincWrap,
        ("dec", "u32") => UdecWrap,
        ("add", "u32" | "s32" | "u64" | "s64") => Add,
        ("min", "s32" | "s64") => Min,
        ("max", "s32" | "s64") => Max,
        ("min", "u32" | "u64") => Umin,
        ("max", "u32" | "u64") => Umax,
        ("add", "f16" | "bf16" | "f16x2" | "bf16x2" | "f32" | "f64") => Fadd,
        ("min", "f16" | "bf16" | "f16x2" | "bf16x2") => Fmin,
        ("max", "f16" | "bf16" | "f16x2" | "bf16x2") => Fmax,
        _ => return None,
    }))
}
