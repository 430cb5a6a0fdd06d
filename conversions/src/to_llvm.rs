//! `--convert-target-to-llvm`, and the LLVM atomics that some targets lower to.

use crate::{
    Action, Audit, Instruction, InstructionKind, LlvmOps, Operation, Planner, Query, Settings,
    Symbols, Targets,
    address::{Address, Pointers},
};
use mlir_atomics_dialects::{
    Ordering, Promise, Scope, Shape, Space, ValueType,
    ir::{Attr, Builder, NewOp, Op, Reported, Value, types_of},
};

/// LLVM's `AtomicOrdering` numbers.
pub const LLVM_ORDERINGS: [(&str, i64); 5] = [
    ("monotonic", 2),
    ("acquire", 4),
    ("release", 5),
    ("acq_rel", 6),
    ("seq_cst", 7),
];

pub fn convert_target_to_llvm(
    root: Op,
    settings: &Settings,
    mut audit: Option<&mut Audit>,
) -> Result<(), Reported> {
    let (mut targets, symbols) = (Targets::new(settings), Symbols::default());
    let mut pointers = Pointers::default();
    let is_instruction = |op: Op| settings.families.iter().any(|f| f.dialect == op.dialect());
    for op in root.collect(is_instruction) {
        let target = op.string_attr("target").unwrap_or_default();
        let planner = targets.named(&target).map_err(|cause| op.error(cause))?;
        let b = Builder::before(op);
        let instruction =
            read(&b, op, &planner, &symbols, &mut pointers).map_err(|cause| op.error(cause))?;
        let start = op.previous();
        let results = planner.target.lower(&b, &instruction)?;
        if let Some(audit) = &mut audit {
            audit.note(op, op.since(start));
        }
        op.replace_with(&results);
    }
    Ok(())
}

fn read<'p>(
    b: &Builder,
    op: Op,
    planner: &'p Planner,
    symbols: &'p Symbols,
    pointers: &mut Pointers,
) -> Result<Instruction<'p>, String> {
    if planner.dialect() != op.dialect() {
        return Err(format!("{} is no op of {}", op.name(), planner.target));
    }
    let (kind, ty, operands) = (InstructionKind::of(op), ValueType::int(32), Vec::new());
    let mut instruction = Instruction {
        op,
        kind,
        ty,
        operands,
        planner,
        symbols,
    };
    let mut space = Space::Generic;
    if kind != InstructionKind::Fence {
        let values = Address::of(op).1;
        let typed = values.first().copied().unwrap_or_else(|| op.result(0));
        instruction.ty = planner.value_type(typed.ty())?;
        space = planner.space_spelled(&instruction.word("space"))?;
        let mut pointer = pointers.of(op, planner)?;
        if space != Space::Generic {
            let number = planner.number_of(space)?;
            if ![Some(0), Some(number)].contains(&pointer.ty().pointer_space()) {
                return Err(format!("the address is not in {space} memory"));
            }
            pointer = b.cast(
                "llvm.addrspacecast",
                pointer,
                b.context().pointer_type(number),
            );
        }
        instruction.operands = [&[pointer], &values[..]].concat();
    }
    match exists(&instruction, space) {
        true => Ok(instruction),
        false => Err(format!(
            "{} has no such instruction; write a mem op",
            planner.target
        )),
    }
}

/// Guards LLVM against ops that were written by hand.
fn exists(instruction: &Instruction, space: Space) -> bool {
    let operation = match instruction.kind {
        InstructionKind::Load => Operation::Load,
        InstructionKind::Store => Operation::Store,
        InstructionKind::Rmw(kind) => Operation::Rmw(kind),
        InstructionKind::Cmpxchg => Operation::Cmpxchg {
            failure: Ordering::Relaxed,
            weak: false,
        },
        InstructionKind::Fence => Operation::Fence,
    };
    let query = Query {
        space,
        scope: Scope::Workgroup,
        promises: Promise::ALL
            .iter()
            .copied()
            .filter(|p| instruction.op.has(p.name()))
            .collect(),
        per_element: instruction.ty.shape != Shape::Scalar,
        unused: instruction.op.is_unused(),
        ..Query::new(operation, instruction.ty)
    };
    matches!(
        instruction.planner.rule(query).action,
        Action::Native | Action::Looping
    )
}

impl Planner {
    /// The space that the target's dialect has this word for.
    pub fn space_spelled(&self, word: &str) -> Result<Space, String> {
        let spells = |space: &Space| {
            self.mapped("memory", self.dialect(), &self.facts().word(space.name())) == Some(word)
        };
        let space = Space::ALL.iter().copied().find(spells);
        space.ok_or_else(|| format!("{} has no {word} memory", self.target))
    }
}

fn llvm_ordering(b: &Builder, word: &str) -> Option<Attr> {
    let listed = LLVM_ORDERINGS.iter().find(|(name, _)| *name == word);
    listed.map(|&(_, number)| b.context().int_attr(64, number))
}

fn scoped<'a>(b: &Builder, name: &'a str, scope: &str) -> NewOp<'a> {
    b.op(name).attr(
        "syncscope",
        (scope != "system").then(|| b.context().string_attr(scope)),
    )
}

pub fn llvm_fence(b: &Builder, order: &str, scope: &str) {
    scoped(b, "llvm.fence", scope)
        .attr("ordering", llvm_ordering(b, order))
        .build();
}

/// Builds the LLVM atomic of an op whose words are LLVM's own. Gives it and the op's results.
pub fn llvm_atomic(b: &Builder, instruction: &Instruction) -> (Op, Vec<Value>) {
    let (context, source) = (b.context(), instruction.op);
    let ordering = |attribute| llvm_ordering(b, &instruction.word(attribute));
    let atomic = |name| scoped(b, name, &instruction.word("scope"));
    let size = i64::from(instruction.ty.stored_bits() / 8);
    let access = |name| {
        (atomic(name).flag("volatile_", source.has("is_volatile"))).int(
            "alignment",
            64,
            source.int_attr("alignment").unwrap_or(size).max(size),
        )
    };
    let (operands, types) = (&instruction.operands, types_of(&source.results()));
    let op = match instruction.kind {
        InstructionKind::Fence => atomic("llvm.fence"),
        InstructionKind::Load => access("llvm.load").operands(operands),
        InstructionKind::Store => access("llvm.store").operands(&[operands[1], operands[0]]),
        InstructionKind::Rmw(kind) => {
            access("llvm.atomicrmw")
                .operands(operands)
                .int("bin_op", 64, llvm_bin_op(kind))
        }
        InstructionKind::Cmpxchg => {
            let pair = (access("llvm.cmpxchg").operands(operands))
                .flag("weak", source.has("weak"))
                .attr("success_ordering", ordering("order"))
                .attr("failure_ordering", ordering("failure_order"))
                .results(&[context.struct_type(&types)])
                .build();
            let field = |(index, &ty)| b.field(pair.result(0), &[index], ty);
            return (pair, (0..).zip(&types).map(field).collect());
        }
    };
    let op = op
        .attr("ordering", ordering("order"))
        .results(&types)
        .build();
    (op, op.results())
}

/// The llvm dialect's number for a kind.
pub fn llvm_bin_op(kind: mlir_atomics_dialects::RmwKind) -> i64 {
    use mlir_atomics_dialects::RmwKind::*;
    match kind {
        UincWrap | UdecWrap | UsubCond | UsubSat => kind as i64 - 2,
        Fmaximum | Fminimum => kind as i64 + 4,
        _ => kind as i64,
    }
}
