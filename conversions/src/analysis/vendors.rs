//! What the targets know of their vendors' ops, functions and assembly, and so what a call may do.

use super::{AtomicReader, BlockUse, Symbols, callee_name};
use mlir_atomics_ir::{Attr, Declared, Effects, NameTable, Op};
use rustc_hash::FxHashMap;
use std::{cell::RefCell, sync::LazyLock};

/// What a family of targets tells the analysis.
pub struct Vendor {
    /// The MLIR attribute that marks a kernel.
    pub kernel_attribute: Option<&'static str>,
    /// The calling convention of a kernel: MLIR's keyword, and LLVM's number.
    pub kernel_convention: Option<(&'static str, u32)>,
    /// The named metadata that lists an LLVM module's kernels.
    pub kernel_metadata: Option<&'static str>,
    /// The metadata by which an LLVM atomic allows flushing subnormals, and the same MLIR attribute.
    pub flush_tag: Option<(&'static str, &'static str)>,
    /// What its ops, intrinsics and library functions do, where their own attributes do not say.
    pub effects: fn(&str) -> Option<Effects>,
    /// What inline assembly does, if all of it is understood.
    pub assembly_effects: fn(&str) -> Option<Effects>,
    /// Which of its ops, intrinsics and library functions have to do with blocks, and how.
    pub block_use: fn(&str) -> Option<BlockUse>,
    /// The same for inline assembly that it understands.
    pub assembly_block_use: fn(&str) -> Option<BlockUse>,
    pub atomics: AtomicReader,
}

impl Vendor {
    /// Whether the function has this vendor's attribute or calling convention for a kernel.
    pub fn marks_kernel(&self, function: Op) -> bool {
        self.kernel_attribute.is_some_and(|name| function.has(name))
            || (self.kernel_convention)
                .is_some_and(|(name, _)| function.has_keyword("CConv", &[name]))
    }

    pub const NONE: Self = Self {
        kernel_attribute: None,
        kernel_convention: None,
        kernel_metadata: None,
        flush_tag: None,
        effects: |_| None,
        assembly_effects: |_| None,
        block_use: |_| None,
        assembly_block_use: |_| Some(BlockUse::Unknown),
        atomics: AtomicReader::NONE,
    };
}

/// Our own ops, and the functions that front ends call on every target.
static SHARED: LazyLock<NameTable<Effects>> = LazyLock::new(|| {
    NameTable::new(&[
        (
            Effects::NONE,
            "{atomic,mem}.yield mem.{word,piece,address_bits}",
        ),
        (Effects::TRAP, "julia.get_pgcstack"),
        (
            Effects::ACCESS,
            "atomic.modify mem.{load,store,rmw,cmpxchg,update}",
        ),
        (Effects::ORDERED_ACCESS, "julia.atomicmodify.*"),
        // Lanes that were merged once are not merged again.
        (
            Effects::ANYTHING,
            "mem.{lane_id,active_lanes,ballot,shuffle,shuffle_up,sync_lanes}",
        ),
    ])
});

/// Every vendor. Their names do not overlap, so the answers hold whatever the target is.
pub struct Vendors {
    all: Vec<&'static Vendor>,
    intrinsics: RefCell<FxHashMap<String, Option<Declared>>>,
}

impl Vendors {
    pub fn new(all: impl IntoIterator<Item = &'static Vendor>) -> Self {
        Self {
            all: all.into_iter().collect(),
            intrinsics: RefCell::default(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static Vendor> {
        self.all.iter().copied()
    }

    pub fn is_kernel(&self, function: Op) -> bool {
        let marks = |vendor: &Vendor| vendor.marks_kernel(function);
        function.name() == "gpu.launch" || function.has("gpu.kernel") || self.iter().any(marks)
    }

    fn listed(&self, name: &str) -> Option<Effects> {
        (SHARED.get(name)).or_else(|| self.iter().find_map(|vendor| (vendor.effects)(name)))
    }

    /// A call of a function whose body we do not see.
    pub fn external_effects(&self, name: &str, declared: Declared) -> Effects {
        self.listed(name).unwrap_or_else(|| {
            let mut known = self.intrinsics.borrow_mut();
            let intrinsic =
                (known.entry(name.into())).or_insert_with(|| Declared::of_intrinsic(name));
            intrinsic.unwrap_or(declared).effects()
        })
    }

    pub fn assembly_effects(
        &self,
        text: &str,
        constraints: &str,
        has_side_effects: bool,
    ) -> Effects {
        let read = self
            .iter()
            .find_map(|vendor| (vendor.assembly_effects)(text));
        // An indirect operand is memory too.
        let names_memory = |constraint: &str| constraint == "~{memory}" || constraint.contains('*');
        match (
            read,
            has_side_effects || constraints.split(',').any(names_memory),
        ) {
            (Some(effects), true) => effects | Effects::ACCESS,
            (Some(effects), false) => effects | Effects::TRAP,
            (None, true) => Effects::ANYTHING,
            // Its author says that it only computes. That is not enough to rule out a fence.
            (None, false) => Effects::TRAP | Effects::FENCE,
        }
    }

    /// For a function whose body we do not see, or a vendor's op.
    /// One that no table lists may read the block's id.
    pub fn call_block_use(&self, name: &str) -> Option<BlockUse> {
        let is_intrinsic = name.starts_with("llvm.") && !name.contains("_register");
        let unknown =
            || (!is_intrinsic && self.listed(name).is_none()).then_some(BlockUse::Unknown);
        (self.iter().find_map(|vendor| (vendor.block_use)(name))).or_else(unknown)
    }

    pub fn assembly_block_use(&self, text: &str) -> Option<BlockUse> {
        let reader = (self.iter()).find(|vendor| (vendor.assembly_effects)(text).is_some());
        reader.map_or(Some(BlockUse::Unknown), |it| (it.assembly_block_use)(text))
    }

    /// For any op but a call of a function whose body is read.
    pub fn effects(&self, op: Op, symbols: &Symbols) -> Effects {
        let text = |name| op.string_attr(name).unwrap_or_default();
        match (op.name(), callee_name(op)) {
            (_, Some(name)) => self.external_effects(&name, declared(op, symbols)),
            ("llvm.call_intrinsic", _) => self.external_effects(&text("intrin"), Declared::UNKNOWN),
            ("llvm.inline_asm", _) => self.assembly_effects(
                &text("asm_string"),
                &text("constraints"),
                op.has("has_side_effects"),
            ),
            (name, _) => self.listed(name).unwrap_or_else(|| op.effects()),
        }
    }
}

fn declared(call: Op, symbols: &Symbols) -> Declared {
    let mut declared = Declared::UNKNOWN;
    for (name, value) in call_attributes(call, symbols) {
        // A passthrough gives LLVM's bit mask of the accesses.
        let is_zero = || value.and_then(Attr::as_string).as_deref() == Some("0");
        match (name.as_str(), value) {
            ("convergent", _) => declared.is_convergent = true,
            ("memory" | "memory_effects", Some(effects)) if !is_zero() => {
                declared.restrict_memory(effects)
            }
            ("memory" | "memory_effects", Some(_)) | ("readnone" | "memory(none)", _) => {
                (declared.touches_memory, declared.writes_any_memory) = (false, false);
            }
            _ => {}
        }
    }
    declared
}

/// LLVM's attributes on a call and on its callee, under any of their spellings.
pub fn call_attributes(call: Op, symbols: &Symbols) -> Vec<(String, Option<Attr>)> {
    let passed_through = |item: Attr| match item.items()[..] {
        [name, value] => Some((name.as_string()?, Some(value))),
        _ => Some((item.as_string()?, None)),
    };
    let mut found = Vec::new();
    for (name, value) in [call]
        .into_iter()
        .chain(symbols.callee(call))
        .flat_map(Op::attrs)
    {
        match name.trim_start_matches("llvm.") {
            "passthrough" => found.extend(value.items().into_iter().filter_map(passed_through)),
            name => found.push((name.into(), Some(value))),
        }
    }
    found
}
