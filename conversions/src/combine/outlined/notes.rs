//! What an LLVM module and the pass tell each other, as attributes of the helpers between them.

use mlir_atomics_ir::{Attr, Op};

/// How the name of every helper starts, as in `llvm/cpp/Input.h`.
pub const HELPER_PREFIX: &str = "__atomics_helper_";
/// The address space whose variables `KernelFacts::own_bytes` counts.
pub const WORKGROUP_SPACE: u32 = 3;

const FACTS: &str = "atomic_internal.combining_facts";
const OBSTACLE: &str = "atomic_internal.combining_obstacle";
const NOT_FOLDED: &str = "atomic_internal.folding_obstacle";
const REPLACES: &str = "atomic_internal.replaces";
const PLACEMENT: &str = "atomic_internal.placement";

#[derive(Clone)]
pub struct KernelFacts {
    /// It tells the module's kernels apart.
    pub number: usize,
    pub last_out: bool,
    /// Its metadata describes its parameters, so ids can be added to them.
    pub lists_parameters: bool,
    pub own_bytes: Option<u64>,
    pub not_folded: Option<String>,
    /// The axes along which it reads its block's id.
    pub axes: [bool; 3],
}

/// What the module knows of an update that may be combined.
#[derive(Clone)]
pub struct UpdateFacts {
    pub kernel: KernelFacts,
    /// It tells the kernel's anchors apart.
    pub anchor: usize,
    /// A guess at how many bytes past its anchor the address may be.
    pub reach: Option<u64>,
    pub in_loop: bool,
    pub invariant: bool,
    pub row: bool,
    pub own_column: bool,
    pub neighbours: Neighbours,
}

/// The updates whose addresses lie a constant apart, with no branch or call between them.
#[derive(Clone, Copy)]
pub struct Neighbours {
    /// It tells such sets apart, within the kernel.
    pub set: usize,
    /// The bytes from some address that the set shares.
    pub offset: i64,
    /// That address is a multiple of this many bytes past the anchor.
    pub multiple: u32,
}

impl UpdateFacts {
    pub fn attach(facts: &Result<Self, String>, helper: Op) {
        let context = helper.context();
        let facts = match facts {
            Ok(facts) => facts,
            Err(why) => return helper.set_attr(OBSTACLE, context.string_attr(why)),
        };
        let (kernel, neighbours) = (&facts.kernel, facts.neighbours);
        let optional = |bytes: Option<u64>| bytes.map_or(-1, |bytes| bytes as i64);
        let numbers = [
            kernel.number as i64,
            kernel.last_out.into(),
            kernel.lists_parameters.into(),
            optional(kernel.own_bytes),
            kernel.axes[0].into(),
            kernel.axes[1].into(),
            kernel.axes[2].into(),
            facts.anchor as i64,
            optional(facts.reach),
            facts.in_loop.into(),
            facts.invariant.into(),
            facts.row.into(),
            facts.own_column.into(),
            neighbours.set as i64,
            neighbours.offset,
            neighbours.multiple.into(),
        ];
        helper.set_attr(FACTS, context.i64_array_attr(&numbers));
        if let Some(why) = &kernel.not_folded {
            helper.set_attr(NOT_FOLDED, context.string_attr(why));
        }
    }

    /// Gives why the helper's update cannot be combined, if it cannot.
    pub(super) fn of(helper: Op) -> Result<Self, String> {
        helper.string_attr(OBSTACLE).map_or(Ok(()), Err)?;
        let numbers = helper.attr(FACTS).ok_or("nothing is known of its kernel")?;
        let mut numbers = numbers.ints().into_iter();
        let mut next = || numbers.next().unwrap_or_default();
        Ok(Self {
            kernel: KernelFacts {
                number: next() as usize,
                last_out: next() != 0,
                lists_parameters: next() != 0,
                own_bytes: next().try_into().ok(),
                axes: [next() != 0, next() != 0, next() != 0],
                not_folded: helper.string_attr(NOT_FOLDED),
            },
            anchor: next() as usize,
            reach: next().try_into().ok(),
            in_loop: next() != 0,
            invariant: next() != 0,
            row: next() != 0,
            own_column: next() != 0,
            neighbours: Neighbours {
                set: next() as usize,
                offset: next(),
                multiple: next() as u32,
            },
        })
    }
}

/// The helpers whose calls one call of this helper replaces, in their order. It takes all their
/// arguments. If it is a `put`, it then takes the anchors, and what `begin` gave.
pub fn replaced_helpers(helper: Op) -> Vec<String> {
    let names = helper.attr(REPLACES).map_or(Vec::new(), Attr::items);
    Vec::from_iter(names.into_iter().filter_map(Attr::as_string))
}

pub(super) fn set_replaced_helpers(helper: Op, names: &[String]) {
    let context = helper.context();
    let names = Vec::from_iter(names.iter().map(|name| context.string_attr(name)));
    helper.set_attr(REPLACES, context.array_attr(&names));
}

/// The helpers that a kernel calls at one place.
#[derive(Clone, Copy)]
pub enum Piece {
    /// It gives a struct of the fields of `Turns`. It is there only if blocks are folded.
    Turns,
    /// It ends a turn, so that the next may use the kernel's own workgroup memory.
    Meet,
    /// It takes the anchors, and then any ids that are parameters. It gives a struct.
    Begin,
    /// It takes the anchors, and that struct.
    End,
}

/// How one kernel calls its sinks.
pub struct Placement {
    pub kernel: usize,
    pub folds: bool,
    pub meets: bool,
    /// How many updates of a loop should have their loads issued together.
    pub batch: u32,
    pub anchors: Vec<usize>,
}

impl Placement {
    pub fn helper(&self, piece: Piece) -> String {
        let name = match piece {
            Piece::Turns => "turns",
            Piece::Meet => "meet",
            Piece::Begin => "begin",
            Piece::End => "end",
        };
        format!("{HELPER_PREFIX}{name}_{}", self.kernel)
    }

    pub(super) fn attach(&self, begin: Op) {
        let mut numbers = vec![
            self.kernel as i64,
            self.folds.into(),
            self.meets.into(),
            self.batch.into(),
        ];
        numbers.extend(self.anchors.iter().map(|&anchor| anchor as i64));
        begin.set_attr(PLACEMENT, begin.context().i64_array_attr(&numbers));
    }

    /// Only a `begin` has one.
    pub fn of(helper: Op) -> Option<Self> {
        let numbers = helper.attr(PLACEMENT)?.ints();
        let (&[kernel, folds, meets, batch], anchors) = numbers.split_first_chunk()?;
        Some(Self {
            kernel: kernel as usize,
            folds: folds != 0,
            meets: meets != 0,
            batch: batch as u32,
            anchors: anchors.iter().map(|&anchor| anchor as usize).collect(),
        })
    }
}
