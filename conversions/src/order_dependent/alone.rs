//! Whether the threads that run one atomic leave the same in any order, and see nothing of it.

use super::denial;
use crate::{
    analysis::BodyChecker,
    fold::{Operator, operator_of},
    setup::Settings,
};
use mlir_atomics_dialects::{Operation, RmwKind::*, views::MemAccess};
use mlir_atomics_ir::{Error, Op, Scalar};

/// An update that commutes with all that have the same `group`.
#[derive(Clone)]
pub struct Commuting {
    pub op: Op,
    pub access: MemAccess,
    pub group: Group,
}

/// An operator, and the elements that it works on unless it treats each bit alone.
pub type Group = (Operator, Option<Scalar>);

const ROUNDS: &str = "a float add rounds differently in each order; sum in fixed point, as \
                      examples/fixed-point-sum.mlir does";
const LAST_WINS: &str = "the last thread to write wins; use a minimum or a maximum to choose one";
const FIRST_WINS: &str =
    "the first thread to exchange wins; use a minimum or a maximum to choose one";
const UNKNOWN_BODY: &str = "this body is not known to commute; use an integer add, a bitwise \
                            update, a minimum or a maximum";
const USED: &str = "this atomic's result shows which threads came before; leave it unused, and \
                    read the memory in a later kernel";

/// Gives `None` for an access that changes nothing.
pub fn judge(
    op: Op,
    settings: &Settings,
    checker: &mut BodyChecker,
) -> Result<Option<Commuting>, Error> {
    let mut access = MemAccess::of(op)?;
    let (query, deny) = (&mut access.query, |reason| denial(op.location(), reason));
    if let Scalar::Index { bits } = &mut query.ty.element {
        *bits = settings.plan.index_bitwidth;
    }
    let applied = match query.operation {
        Operation::Load | Operation::Fence => None,
        Operation::Store => return Err(deny(LAST_WINS)),
        Operation::Cmpxchg { .. } => return Err(deny(FIRST_WINS)),
        Operation::Rmw(kind) => Some((Operator::Rmw(kind), query.ty.element)),
        Operation::Update { .. } => {
            checker.check(op)?;
            let found = operator_of(op, query.promises, settings, checker);
            Some(found.ok_or_else(|| deny(UNKNOWN_BODY))?)
        }
    };
    let group = applied.map(|(operator, element)| group_of(operator, element));
    let group = group.transpose().map_err(deny)?;
    match query.unused {
        true => Ok(group.map(|group| Commuting { op, access, group })),
        false => Err(deny(USED)),
    }
}

/// An error says why two such updates do not commute.
fn group_of(operator: Operator, element: Scalar) -> Result<Group, &'static str> {
    let element = match element {
        Scalar::Index { bits } => Scalar::Int(bits),
        other => other,
    };
    let Operator::Rmw(kind) = operator else {
        return Ok((operator, Some(element)));
    };
    match kind {
        Add | Sub => Ok((Operator::Rmw(Add), Some(element))),
        And | Or | Xor => Ok((operator, None)),
        Min | Max | Umin | Umax | UsubSat | Fminimum | Fmaximum => Ok((operator, Some(element))),
        Fadd | Fsub => Err(ROUNDS),
        Xchg => Err(LAST_WINS),
        Fmin => Err("fmin may keep either of -0.0 and +0.0; use fminimum, which keeps NaNs"),
        Fmax => Err("fmax may keep either of -0.0 and +0.0; use fmaximum, which keeps NaNs"),
        Nand => Err("two nands with different operands do not commute; use and, or or xor"),
        UincWrap | UdecWrap => Err(
            "counts that wrap at different bounds do not commute; use add or sub, and take the \
             remainder afterwards",
        ),
        UsubCond => Err("which subtraction still fits depends on the order; use sub or usub_sat"),
        _ => Err("this kind is not known to commute; use add, and, or, xor, min or max"),
    }
}
