//! What an op may do. It comes from MLIR's interfaces, or from the exact names here where those say
//! too little. An op that neither describes may do anything.

use crate::{Float, NameSet, NameTable, Op, Value};
use std::sync::LazyLock;

bitflags::bitflags! {
    /// What an op or a call may do besides compute. For an op, that leaves out its regions.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Effects: u8 {
        /// End the program, or never finish, for some operands.
        const TRAP = 1;
        /// Read or write memory, or have some other side effect.
        const MEMORY = 1 << 1;
        /// Order other accesses beyond the workgroup.
        const FENCE = 1 << 2;
        /// Need other lanes to run it too.
        const LANES = 1 << 3;
        /// Acquire or release, as an atomic whose ordering we do not read.
        const ORDERING = 1 << 4;
        /// End the thread, while the rest of its kernel goes on.
        const EXIT = 1 << 5;
    }
}

impl Effects {
    pub const NONE: Self = Self::empty();
    pub const ANYTHING: Self = Self::all();
    /// A load or a store, which traps on a bad address.
    pub const ACCESS: Self = Self::TRAP.union(Self::MEMORY);
    /// An atomic that may have any ordering.
    pub const ORDERED_ACCESS: Self = Self::ACCESS.union(Self::ORDERING);
    /// A barrier of a workgroup, or an access that its lanes make together.
    pub const JOINT_ACCESS: Self = Self::ACCESS.union(Self::LANES);
}

/// The dialects that we have read through. Their ops fence, trap or involve other lanes only where
/// this file says so.
const PORTABLE_DIALECTS: [&str; 14] = [
    "affine", "arith", "builtin", "cf", "complex", "func", "gpu", "index", "linalg", "llvm",
    "math", "memref", "scf", "vector",
];

static LISTED: LazyLock<NameTable<Effects>> = LazyLock::new(|| {
    NameTable::new(&[
        (Effects::NONE, "ub.poison llvm.intr.{vscale,launder.invariant.group,strip.invariant.group}"),
        (Effects::ACCESS,
            "affine.prefetch memref.dma_{start,wait} {llvm,ub}.unreachable llvm.{atomicrmw,cmpxchg,va_arg}
             llvm.intr.{assume,debugtrap,prefetch,stackrestore,stacksave,trap,ubsantrap}
             llvm.intr.{dbg,invariant,lifetime,masked,matrix}.*
             llvm.intr.experimental.noalias.scope.decl"),
        (Effects::ORDERED_ACCESS, "memref.{atomic_rmw,generic_atomic_rmw}"),
        (Effects::LANES,
            "gpu.{all_reduce,rotate,shuffle,subgroup_broadcast,subgroup_reduce,warp_execute_on_lane_0}
             gpu.subgroup_mma_{compute,constant_matrix,elementwise}
             gpu.subgroup_mma_{extract,insert}_thread_local"),
        (Effects::JOINT_ACCESS, "gpu.barrier gpu.subgroup_mma_{load,store}_matrix"),
    ])
});

/// Upstream calls some of these pure, whatever their divisor.
static DIVISIONS: LazyLock<NameSet> = LazyLock::new(|| {
    NameSet::new(
        "arith.{div,ceildiv,rem}{si,ui} arith.floordivsi index.{div,ceildiv,rem}{s,u} index.floordivs
         llvm.{s,u}{div,rem} llvm.intr.vp.{s,u}{div,rem}")
});

/// The ops that copy a float's bits, and compute nothing from them.
static MOVES: LazyLock<NameSet> = LazyLock::new(|| {
    NameSet::new(
        "{arith,complex,llvm,vector}.bitcast {arith,llvm}.select builtin.unrealized_conversion_cast
         {affine,atomic,mem,scf,vector}.yield scf.{condition,for,while} {func,gpu,llvm}.return
         {cf,llvm}.{br,cond_br,switch} llvm.{extract,insert}{element,value} llvm.{freeze,shufflevector}
         vector.{broadcast,from_elements,shape_cast,shuffle,to_elements}
         vector.{extract,insert}{,_strided_slice}")
});

impl Op {
    /// A call may do anything here: ask what its callee does.
    pub fn effects(self) -> Effects {
        if let Some(listed) = LISTED.get(self.name()) {
            return listed;
        }
        match (self.declares_memory_effects(), self.is_portable()) {
            (None, _) | (Some(true), false) => Effects::ANYTHING,
            (Some(true), true) => Effects::ACCESS,
            (Some(false), true) if !self.may_trap() => Effects::NONE,
            (Some(false), _) => Effects::TRAP,
        }
    }

    /// Whether it is in one of the dialects that no vendor owns, and that we have read through.
    pub fn is_portable(self) -> bool {
        PORTABLE_DIALECTS.contains(&self.dialect())
    }

    /// Whether it and the ops under it may run on a path where they did not.
    pub fn is_speculatable(self) -> bool {
        self.is_pure() && self.collect(|op| !op.effects().is_empty()).is_empty()
    }

    /// For a portable op that touches no memory.
    fn may_trap(self) -> bool {
        match self.name() {
            "affine.if" => self.has_affine_division_by_unknown(),
            "scf.if" | "scf.execute_region" | "scf.index_switch" => false,
            // A loop counts, since its length may depend on a value.
            _ if self.regions().next().is_some() => true,
            // They divide by their basis, and by a base of zero under a negative power.
            "affine.delinearize_index" => self.operands().len() > 1,
            "math.ipowi" => true,
            name if DIVISIONS.contains(name) => !is_safe_divisor(self.operand(1)),
            _ if self.dialect() == "affine" => self.has_affine_division_by_unknown(),
            _ => self.next().is_some() && !self.is_pure(),
        }
    }

    /// Whether a machine that flushes `f32` subnormals could get it wrong.
    pub fn computes_in_f32(self) -> bool {
        let has_range = |value: &Value| {
            let element = value.ty().element();
            match element.float_width() {
                Some(16) => element.float() == Some(Float::Bf16),
                Some(width) => width == 32,
                None => element
                    .value_type()
                    .is_ok_and(|ty| ty.element == crate::Scalar::Float(Float::F32)),
            }
        };
        let may_hold_floats = |value: &&Value| value.ty().element().int_width().is_none();
        self.operands()
            .iter()
            .filter(may_hold_floats)
            .any(has_range)
            && !MOVES.contains(self.name())
    }

    /// Whether the thread that runs it also runs its regions, alone. A function's callers and a
    /// parallel loop's threads are many.
    pub fn keeps_regions_in_thread(self) -> bool {
        matches!(
            self.name(),
            "affine.for"
                | "affine.if"
                | "memref.alloca_scope"
                | "scf.execute_region"
                | "scf.for"
                | "scf.if"
                | "scf.index_switch"
                | "scf.while"
                | "vector.mask"
        )
    }
}

fn is_safe_divisor(divisor: Value) -> bool {
    let width = divisor.ty().element().int_width().unwrap_or(64);
    let minus_one = u128::MAX >> 128u32.saturating_sub(width);
    // An index may be cut to 32 bits.
    let kept = if divisor.ty().element().is_index() {
        u32::MAX.into()
    } else {
        minus_one
    };
    let bits = divisor.constant().and_then(|constant| constant.as_bits());
    bits.is_some_and(|bits| bits & kept != 0 && bits & kept != kept)
}
