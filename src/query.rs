//! Asks what a target would do with an operation, without any IR.

use crate::{OptionError, Options, Target};
use mlir_atomics_conversions::plan::{
    CitedRule, Explanation, Outcome, Planner, explain, short_name,
};
use mlir_atomics_dialects as dialects;
use mlir_atomics_dialects::{Operation, Ordering, Promise, RmwKind, Scope, Space};
use mlir_atomics_ir::{Scalar, Shape, ValueType};
use std::fmt;

/// An operation to ask about. It starts relaxed, at device scope, on global memory.
///
/// Types are spelled as in MLIR, such as `f32` or `vector<2xf16>`.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Query(pub(crate) dialects::Query);

impl Query {
    fn new(operation: Operation, ty: &str) -> Result<Self, OptionError> {
        Ok(Self(dialects::Query::new(
            operation,
            ty.parse().map_err(OptionError)?,
        )))
    }

    /// A `mem.load`.
    pub fn load(ty: &str) -> Result<Self, OptionError> {
        Self::new(Operation::Load, ty)
    }

    /// A `mem.store`.
    pub fn store(ty: &str) -> Result<Self, OptionError> {
        Self::new(Operation::Store, ty)
    }

    /// A `mem.rmw`, or a body that folds to one.
    pub fn rmw(kind: RmwKind, ty: &str) -> Result<Self, OptionError> {
        let query = Self::new(Operation::Rmw(kind), ty)?;
        match applies(kind, query.0.ty) {
            true => Ok(query),
            false => Err(OptionError(format!("there is no {kind} of {ty}"))),
        }
    }

    /// A strong `mem.cmpxchg`.
    pub fn cmpxchg(ty: &str) -> Result<Self, OptionError> {
        Self::new(
            Operation::Cmpxchg {
                failure: Ordering::Relaxed,
                weak: false,
            },
            ty,
        )
    }

    /// A body that is no single instruction.
    pub fn update(ty: &str) -> Result<Self, OptionError> {
        Self::new(Operation::Update { conditional: false }, ty)
    }

    /// A `mem.fence`.
    pub fn fence(ordering: Ordering) -> Self {
        Self(dialects::Query::fence(ordering, Scope::Device))
    }

    /// With this ordering.
    pub fn ordering(self, ordering: Ordering) -> Self {
        Self(dialects::Query { ordering, ..self.0 })
    }

    /// At this scope.
    pub fn scope(self, scope: Scope) -> Self {
        Self(dialects::Query { scope, ..self.0 })
    }

    /// On this kind of memory.
    pub fn space(self, space: Space) -> Self {
        Self(dialects::Query { space, ..self.0 })
    }

    /// With one more promise. `reduction` counts only with [`unused`](Self::unused).
    pub fn assume(self, promise: Promise) -> Self {
        Self(self.0.assuming(promise))
    }

    /// Indivisible only over each element of its vector, or each part of its complex number.
    pub fn per_element(self) -> Self {
        let per_element = self.0.ty.shape != Shape::Scalar;
        Self(dialects::Query {
            per_element,
            ..self.0
        })
    }

    /// With results that nothing reads.
    pub fn unused(self) -> Self {
        Self(dialects::Query {
            unused: true,
            ..self.0
        })
    }
}

pub(crate) fn applies(kind: RmwKind, ty: ValueType) -> bool {
    let is_number = match ty.shape {
        Shape::Complex => matches!(kind, RmwKind::Fadd | RmwKind::Fsub),
        _ => !matches!(ty.element, Scalar::Pointer { .. }),
    };
    kind == RmwKind::Xchg || (is_number && kind.is_float() == ty.is_float())
}

/// What a target does with an operation. It displays as `--explain` words it, with its notes.
#[derive(Clone, Debug)]
pub struct Plan {
    outcome: Outcome,
    faster_with: Vec<Promise>,
    explanation: Explanation,
}

impl Plan {
    /// What the operation ends as.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// The promises that would each make it faster.
    pub fn faster_with(&self) -> &[Promise] {
        &self.faster_with
    }

    /// What it becomes and why, in one line.
    pub fn message(&self) -> &str {
        &self.explanation.message
    }

    /// A line for each rule, and for each promise that would help.
    pub fn notes(&self) -> &[String] {
        &self.explanation.notes
    }

    /// The rows of the tables that decided it, in their order.
    pub fn rules(&self) -> &[CitedRule] {
        &self.explanation.rules
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.explanation.fmt(f)
    }
}

/// Why a target cannot do an operation, and the way out.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(String);

/// What the passes would do with the operation, under the promises and flags of `options`.
///
/// ```
/// use mlir_atomics::{Options, Outcome, Promise, Query, RmwKind, plan};
///
/// let add = Query::rmw(RmwKind::Fadd, "f32")?;
/// let answer = plan(add, &"gfx1100".parse()?, &Options::default())?;
/// assert_eq!(answer.outcome(), Outcome::Loop);
/// assert!(answer.faster_with().contains(&Promise::CoarseGrained));
///
/// let wide = Query::rmw(RmwKind::Add, "i64")?;
/// assert!(plan(wide, &"metal-4.1".parse()?, &Options::default()).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn plan(query: Query, target: &Target, options: &Options) -> Result<Plan, Refusal> {
    let planner = Planner::new(target.0.clone(), &options.settings.plan);
    let query = planner.complete(query.0);
    if let Some(reason) = query.contradiction() {
        return Err(Refusal(format!("there is no {query}: {reason}")));
    }
    let plan = (planner.plan(query))
        .map_err(|refusal| Refusal(planner.refuse(&refusal, query, true).message))?;
    let mut explanation = explain(
        &planner,
        &plan,
        &format!("this {}", short_name(query)),
        query,
    );
    for (promise, gain) in planner.gains(query) {
        explanation.advise(promise.into(), gain.words());
    }
    Ok(Plan {
        outcome: plan.outcome(),
        faster_with: explanation.promises(),
        explanation,
    })
}
