//! What each target's ops mean in its model. This is written from the targets' manuals and
//! reports, and reads nothing from the mapping table, which it is there to check.

use super::aarch64::Cpu;
use crate::{
    Model,
    litmus::ptx_mode,
    program::{Action, CacheStep, Instruction, Mode, Operand, Operator, TestAccess, Thread},
};
use mlir_atomics_conversions::plan::Planner;
use mlir_atomics_dialects::{Ordering, Scope};
use mlir_atomics_ir::Op;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Semantics {
    Graph(Model),
    Aarch64(Cpu),
    Gfx942,
    Metal,
}

pub fn word(op: Op, attribute: &str) -> String {
    op.string_attr(attribute).unwrap_or_default()
}

pub fn ordering(op: Op, attribute: &str) -> Option<Ordering> {
    word(op, attribute)
        .replace("monotonic", "relaxed")
        .parse()
        .ok()
}

fn is_load(access: Option<TestAccess>) -> bool {
    access.is_some_and(|access| access.action == Action::Load)
}

fn is_store(access: Option<TestAccess>) -> bool {
    access.is_some_and(|access| !access.reads())
}

impl Semantics {
    pub fn of(target: &str, planner: &Planner) -> Result<Self, String> {
        match planner.dialect() {
            "a64" => Ok(Self::Aarch64(Cpu::new(&planner.facts()))),
            "x64" => Ok(Self::Graph(Model::Tso)),
            "ptx" => Ok(Self::Graph(Model::Ptx)),
            "gcn" if matches!(target, "gfx942" | "gfx950") => Ok(Self::Gfx942),
            "air" if !target.starts_with("metal-3.0") && !target.starts_with("metal-3.1") => {
                Ok(Self::Metal)
            }
            "air" => Err(format!(
                "{target} has no orderings to check; use metal-3.2 or later"
            )),
            _ => Err(format!(
                "there is no memory model for {target}; of the AMD chips, gfx942 and gfx950 have one"
            )),
        }
    }

    /// `None` for a cache machine.
    pub fn graph_model(self) -> Option<Model> {
        match self {
            Self::Graph(model) => Some(model),
            Self::Aarch64(_) => Some(Model::Aarch64),
            Self::Gfx942 | Self::Metal => None,
        }
    }

    pub fn model_name(self) -> &'static str {
        match self {
            Self::Graph(Model::Tso) => "x86-TSO",
            Self::Graph(_) => "the PTX model",
            Self::Aarch64(_) => "Arm's model",
            Self::Gfx942 => "our cache model of gfx942",
            Self::Metal => "our cache model of Metal",
        }
    }

    /// Appends an op's steps. It is a fence if it has no access.
    pub fn perform(self, op: Op, access: Option<TestAccess>, thread: &mut Thread) -> Option<()> {
        match self {
            Self::Graph(Model::Tso) => x86(op, access, thread),
            Self::Graph(_) => ptx(op, access, thread),
            Self::Aarch64(cpu) => cpu.perform(op, access, thread),
            Self::Gfx942 => gfx942(op, access, thread),
            Self::Metal => metal(op, access, thread),
        }
    }
}

fn push(thread: &mut Thread, access: Option<TestAccess>, mode: Mode) {
    let with_mode = |mut access: TestAccess| {
        if let Action::Cmpxchg { failure, .. } = &mut access.action {
            *failure = mode.order;
        }
        Instruction::Access(TestAccess {
            mode: Some(mode),
            ..access
        })
    };
    thread
        .code
        .push(access.map_or(Instruction::Fence(mode), with_mode));
}

fn ptx(op: Op, access: Option<TestAccess>, thread: &mut Thread) -> Option<()> {
    if access.is_none() && op.has("compiler_only") {
        return Some(());
    }
    push(
        thread,
        access,
        ptx_mode(&word(op, "order"), &word(op, "scope"))?,
    );
    Some(())
}

/// LLVM locks a store or a fence only if it is `seq_cst` for the system.
fn x86(op: Op, access: Option<TestAccess>, thread: &mut Thread) -> Option<()> {
    let is_full_fence =
        op.has("lock") && word(op, "order") == "seq_cst" && word(op, "scope") == "system";
    let mode = Mode {
        order: if is_full_fence {
            Ordering::SeqCst
        } else {
            Ordering::Relaxed
        },
        scope: Scope::System,
    };
    let Some(update) = access.filter(|_| !op.has("lock") && !is_load(access) && !is_store(access))
    else {
        push(thread, access, mode);
        return Some(());
    };
    // Without the prefix, it is a load and then a store.
    let old = Operand::Register(update.result?);
    push(
        thread,
        Some(TestAccess {
            action: Action::Load,
            ..update
        }),
        mode,
    );
    let (new, differs) = match update.action {
        Action::Rmw(operator, value) => {
            (thread.compute(operator, old, value), Operand::Constant(0))
        }
        Action::Cmpxchg { expected, new, .. } => (new, thread.compute(Operator::Ne, old, expected)),
        _ => return None,
    };
    let skip = thread.jump(differs);
    push(
        thread,
        Some(TestAccess {
            action: Action::Store(new),
            result: None,
            ..update
        }),
        mode,
    );
    thread.land(skip);
    Some(())
}

/// LLVM picks the bits and cache operations from the op's order and scope, and the audit holds it to
/// the op's attributes. So a step counts only if both have it. A buffer's bits are its `aux`.
fn gfx942(op: Op, access: Option<TestAccess>, thread: &mut Thread) -> Option<()> {
    let scope_level = match word(op, "scope").as_str() {
        "system" => 2,
        "agent" | "cluster" => 1,
        _ => 0,
    };
    let level_of =
        |bits: &str| usize::from(bits.contains("sc1")) * (1 + usize::from(bits.contains("sc0")));
    let order = ordering(op, "order")?;
    let steps = |attribute, applies: bool| -> Option<Vec<Instruction>> {
        let step = |text: &str| match text.split(' ').next()? {
            "wait" => Some(CacheStep::Wait),
            "buffer_wbl2" => Some(CacheStep::WriteBack(level_of(text).min(scope_level))),
            "buffer_inv" => Some(CacheStep::Invalidate(level_of(text).min(scope_level))),
            _ => None,
        };
        let text = op
            .string_attr(attribute)
            .filter(|_| applies && scope_level > 0)
            .unwrap_or_default();
        Some(
            text.split("; ")
                .filter_map(step)
                .map(Instruction::Cache)
                .collect(),
        )
    };
    thread.code.extend(steps(
        "release",
        order == Ordering::SeqCst || (order.releases() && !is_load(access)),
    )?);
    if let Some(access) = access {
        let (mut bits, mut limit) = (word(op, "bits"), scope_level);
        if word(op, "space") == "buffer" {
            let aux = op.int_attr("aux").unwrap_or(0);
            (bits, limit) = (
                [(1, "sc0"), (16, "sc1")]
                    .iter()
                    .filter(|bit| aux & bit.0 != 0)
                    .map(|bit| bit.1)
                    .collect(),
                2,
            );
        }
        let level = match access.action {
            Action::Load | Action::Store(_) => level_of(&bits).min(limit),
            // An RMW always passes the first cache.
            _ => 1 + usize::from(bits.contains("sc1") && limit == 2),
        };
        thread
            .code
            .push(Instruction::Access(TestAccess { level, ..access }));
    }
    thread.code.extend(steps("acquire", order.acquires())?);
    Some(())
}

fn metal(op: Op, mut access: Option<TestAccess>, thread: &mut Thread) -> Option<()> {
    const DEVICE_MEMORY: i64 = 1;
    let is_device = word(op, "scope") == "device";
    let mut order = ordering(op, "order")
        .filter(|_| is_device && op.int_attr("flags").unwrap_or(0) & DEVICE_MEMORY != 0)
        .unwrap_or(Ordering::Relaxed);
    // Apple's compiler makes a relaxed load of an RMW that changes nothing, unless it is volatile.
    if let Some(update) = access.as_mut().filter(|_| !op.has("is_volatile"))
        && let Action::Rmw(
            Operator::Add | Operator::Sub | Operator::Or | Operator::Xor,
            Operand::Constant(0),
        ) = update.action
    {
        (update.action, order) = (Action::Load, Ordering::Relaxed);
    }
    let cache = |thread: &mut Thread, step| thread.code.push(Instruction::Cache(step));
    if order.releases() && !is_load(access) {
        cache(thread, CacheStep::WriteBack(1));
        cache(thread, CacheStep::Wait);
    }
    if let Some(access) = access {
        // An assumption without evidence, which docs/verification.md states.
        let cleans_first = access.action == Action::Load && order.acquires();
        let is_update = !matches!(access.action, Action::Load | Action::Store(_));
        thread.code.push(Instruction::Access(TestAccess {
            level: usize::from(is_update && is_device),
            cleans_first,
            ..access
        }));
    }
    if order.acquires() && !is_store(access) {
        cache(thread, CacheStep::Invalidate(1));
    }
    Some(())
}
