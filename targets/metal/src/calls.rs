//! Rewrites the `air.atomic.*` calls that a front end wrote itself into the target's form.
//!
//! Such a call keeps MSL's meaning and its memory flags. One already in that form is left alone.

use crate::{Metal, lower::declare};
use mlir_atomics_conversions::{analysis::Symbols, plan::Planner};
use mlir_atomics_dialects::{Operation, Ordering, Query, RmwKind, Scope, Space};
use mlir_atomics_ir::{Attr, Builder, Error, Op, Value, ValueType};

pub const PREFIX: &str = "air.atomic.";
const FENCE: &str = "air.atomic.fence";

/// Takes the calls and the declarations.
pub fn legalize(metal: &Metal, planner: &Planner, ops: &[Op]) -> Result<(), Error> {
    let (declarations, calls): (Vec<Op>, Vec<Op>) = ops.iter().partition(|op| op.has("sym_name"));
    declarations
        .into_iter()
        .try_for_each(|function| redeclare(metal, function))?;
    let symbols = Symbols::default();
    calls.into_iter().try_for_each(|op| {
        let name = op
            .attr("callee")
            .and_then(Attr::as_symbol)
            .unwrap_or_default();
        let call = Call {
            metal,
            planner,
            symbols: &symbols,
            b: Builder::before(op),
            op,
            name,
        };
        if call.name == FENCE {
            call.fence()
        } else {
            call.access()
        }
    })
}

/// Where the operands of an intrinsic are: its values, then its orders, scope, flags and volatile bit.
#[derive(Clone, Copy)]
struct Layout {
    operation: Operation,
    orders: usize,
    scope: usize,
}

impl Layout {
    fn of(name: &str) -> Option<Self> {
        let mut parts = name.strip_prefix(PREFIX)?.split('.').skip(1);
        let (operation, orders, scope) = match parts.next()? {
            "load" => (Operation::Load, 1, 2),
            "store" => (Operation::Store, 2, 3),
            "cmpxchg" => (
                Operation::Cmpxchg {
                    failure: Ordering::Relaxed,
                    weak: true,
                },
                3,
                5,
            ),
            kind => {
                let prefix = match (kind, parts.next()?) {
                    ("add" | "sub", "f32") => "f",
                    ("min" | "max", "u") => "u",
                    _ => "",
                };
                (
                    Operation::Rmw(format!("{prefix}{kind}").parse().ok()?),
                    2,
                    3,
                )
            }
        };
        Some(Self {
            operation,
            orders,
            scope,
        })
    }

    /// Gives the operands, or their types, the flags that the target's AIR version has or lacks.
    fn adapt<T>(
        self,
        metal: &Metal,
        mut items: Vec<T>,
        flags: impl FnOnce() -> T,
    ) -> Option<Vec<T>> {
        match (items.len().checked_sub(self.scope)?, metal.air >= (2, 9)) {
            (2, true) => items.insert(self.scope + 1, flags()),
            (3, false) => drop(items.remove(self.scope + 1)),
            (2 | 3, _) => {}
            _ => return None,
        }
        Some(items)
    }
}

fn redeclare(metal: &Metal, mut function: Op) -> Result<(), Error> {
    let (context, name) = (
        function.context(),
        function.string_attr("sym_name").unwrap_or_default(),
    );
    let signature = function
        .attr("function_type")
        .and_then(|ty| ty.as_type()?.signature());
    let is_declaration = function.regions().all(|body| body.entry().is_none());
    let Some((mut inputs, results)) = signature.filter(|_| is_declaration) else {
        return Err(function.error(format!(
            "@{name} is an intrinsic, so it can only be declared"
        )));
    };
    if let Some(layout) = Layout::of(&name) {
        inputs = (layout.adapt(metal, inputs, || context.int_type(32)))
            .ok_or_else(|| function.error(format!("@{name} has the operands of no AIR version")))?;
    }
    let ty = Attr::of_type(context.llvm_function_type(&inputs, results.first().copied()));
    if function.attr("function_type") != Some(ty) {
        let op = Builder::before(function)
            .op("llvm.func")
            .string("sym_name", &name);
        std::mem::replace(
            &mut function,
            op.attr("function_type", ty).regions(1).build(),
        )
        .erase();
    }
    declare(function);
    Ok(())
}

struct Call<'a> {
    metal: &'a Metal,
    planner: &'a Planner,
    symbols: &'a Symbols,
    b: Builder,
    op: Op,
    name: String,
}

impl Call<'_> {
    fn has_orderings(&self) -> bool {
        self.metal.msl >= (4, 1)
    }

    fn number(&self, value: u128) -> Value {
        self.b.llvm_constant(self.b.context().int_type(32), value)
    }

    fn encoding(&self, ordering: Ordering) -> Option<u128> {
        self.planner
            .mapped("operand", ordering.name(), &self.planner.facts())?
            .parse()
            .ok()
    }

    fn ordering(&self, operand: Value) -> Result<Ordering, Error> {
        let number = operand.constant().and_then(Attr::as_bits);
        (Ordering::ALL
            .iter()
            .copied()
            .find(|&ordering| self.encoding(ordering) == number))
        .ok_or_else(|| {
            self.op.error(
                "before MSL 4.1 a memory order must be one of the constants 0, 2, 3, 4 and 5",
            )
        })
    }

    fn order_operand(&self, ordering: Ordering) -> Value {
        self.number(self.encoding(ordering).unwrap_or_default())
    }

    fn check(&self, query: Query) -> Result<(), Error> {
        self.planner
            .plan(query)
            .map(drop)
            .map_err(|refusal| self.op.error(refusal.to_string()))
    }

    fn emit(&self, name: &str, operands: &[Value]) -> Result<Vec<Value>, Error> {
        let result = self
            .op
            .results()
            .first()
            .map(|result| result.ty())
            .filter(|_| name != FENCE);
        self.symbols.call(&self.b, name, operands, result, declare)
    }

    /// Makes the call anew, unless it is as it should be.
    fn replace(&self, operands: &[Value]) -> Result<(), Error> {
        if self.op.name() == "llvm.call" && self.op.operands() == operands {
            self.op.remove_attr("memory_effects");
        } else {
            self.op.replace_with(&self.emit(&self.name, operands)?);
        }
        Ok(())
    }

    fn fence(&self) -> Result<(), Error> {
        self.check(Query::fence(Ordering::SeqCst, Scope::Device))?;
        let mut operands = self.op.operands();
        let [_, order, _] = &mut operands[..] else {
            return Err(self
                .op
                .error("air.atomic.fence takes flags, an order and a scope"));
        };
        if !self.has_orderings()
            && !matches!(self.ordering(*order)?, Ordering::Relaxed | Ordering::SeqCst)
        {
            *order = self.order_operand(Ordering::SeqCst);
        }
        self.replace(&operands)
    }

    fn access(&self) -> Result<(), Error> {
        let space = self
            .planner
            .space_spelled(self.name.split('.').nth(2).unwrap_or_default())
            .ok();
        let ty = self
            .name
            .rsplit('.')
            .next()
            .and_then(|ty| ty.parse::<ValueType>().ok());
        let (Some(layout), Some(space), Some(ty)) = (Layout::of(&self.name), space, ty) else {
            return match self.has_orderings() {
                true => self.replace(&self.op.operands()),
                false => Err(self.op.error(format!(
                    "@{} has no form before MSL 4.1; use metal-4.1",
                    self.name
                ))),
            };
        };
        let given = self.op.operands();
        let mut operands = (layout.adapt(self.metal, given.clone(), || self.number(0)))
            .ok_or_else(|| {
                self.op
                    .error("this call has the operands of no AIR version")
            })?;
        // The scope is the call's own affair, so the query has one that every version takes.
        let unused = self.op.is_unused();
        let mut query = Query {
            space,
            scope: Scope::Workgroup,
            unused,
            ..Query::new(layout.operation, ty)
        };
        if self.has_orderings() {
            return self.check(query).and_then(|()| self.replace(&operands));
        }

        for order in &mut operands[layout.orders..layout.scope] {
            let ordering = self.ordering(*order)?;
            if ordering != Ordering::Relaxed {
                query.ordering = query.ordering.join(ordering);
                *order = self.order_operand(Ordering::Relaxed);
            }
        }
        self.check(query)?;
        let tail = &mut operands[layout.scope + 1..];
        for (operand, required) in tail.iter_mut().rev().zip([1, 0]) {
            if operand.constant().and_then(Attr::as_bits) != Some(required) {
                *operand = self.b.llvm_constant(operand.ty(), required);
            }
        }
        let sequence = self
            .planner
            .sequence(query)
            .map_err(|cause| self.op.error(cause))?;
        let fence = |b: Builder, needed: Option<Query>| {
            let Some(fence) = needed else { return Ok(()) };
            const ALL_MEMORY: u128 = 3;
            let flags = given
                .get(layout.scope + 2)
                .map_or_else(|| self.number(ALL_MEMORY), |_| given[layout.scope + 1]);
            let operands = [
                flags,
                self.order_operand(fence.ordering),
                given[layout.scope],
            ];
            self.symbols
                .call(&b, FENCE, &operands, None, declare)
                .map(drop)
        };
        fence(self.b, sequence.before)?;
        fence(Builder::after(self.op), sequence.after)?;
        match layout.operation {
            Operation::Rmw(kind) if kind.is_float() && space == Space::Workgroup => {
                self.leave_to_loop(kind, &given)
            }
            _ => self.replace(&operands),
        }
    }

    /// The older versions lack the instruction, so it becomes a `mem` op for the loop builder.
    fn leave_to_loop(&self, kind: RmwKind, operands: &[Value]) -> Result<(), Error> {
        if operands[0].ty().pointer_space().is_none()
            || self
                .op
                .results()
                .iter()
                .any(|old| old.ty() != operands[1].ty())
        {
            return Err(self
                .op
                .error("this call must take a pointer and a float, and give a float"));
        }
        let old = (self
            .b
            .op("mem.rmw")
            .segments(&[&operands[..1], &[], &[], &operands[1..2]]))
        .int("kind", 32, kind as i64)
        .int("ordering", 32, Ordering::Relaxed as i64)
        .int("scope", 32, Scope::Workgroup as i64)
        .value(operands[1].ty());
        self.op.replace_with(&[old]);
        Ok(())
    }
}
