//! Builder methods for `scf` ops.

use crate::{Builder, Op, Region, Type, Value};

impl Builder {
    /// An `scf.if` whose results are what the branches give.
    pub fn if_else(
        &self,
        condition: Value,
        then: impl FnOnce(&Builder) -> Vec<Value>,
        otherwise: impl FnOnce(&Builder, &[Type]) -> Vec<Value>,
    ) -> Vec<Value> {
        let draft = self.op("scf.if").operands(&[condition]).regions(2).build();
        let b = self.enter(draft.region(0), &[]).0;
        let values = then(&b);
        b.op("scf.yield").operands(&values).build();
        let types = types_of(&values);

        let b = self.enter(draft.region(1), &[]).0;
        let values = otherwise(&b, &types);
        let end = b.op("scf.yield").operands(&values).build();
        let is_empty = types.is_empty() && end.previous().is_none();

        let op = self.op("scf.if").operands(&[condition]).results(&types);
        let op = op.regions(2).build();
        op.region(0).take_body(draft.region(0));
        if !is_empty {
            op.region(1).take_body(draft.region(1));
        }
        draft.erase();
        op.results()
    }

    /// An `scf.if` without results.
    pub fn either(
        &self,
        condition: Value,
        then: impl FnOnce(&Builder),
        otherwise: impl FnOnce(&Builder),
    ) {
        let then = |b: &Builder| {
            then(b);
            Vec::new()
        };
        self.if_else(condition, then, |b, _| {
            otherwise(b);
            Vec::new()
        });
    }

    pub fn when(&self, condition: Value, then: impl FnOnce(&Builder)) {
        self.either(condition, then, |_| {});
    }

    /// An `scf.for` without results. Its bounds are signed.
    pub fn count(&self, start: Value, end: Value, step: Value, body: impl FnOnce(&Builder, Value)) {
        let op = self.op("scf.for").operands(&[start, end, step]);
        let (b, counter) = self.enter(op.regions(1).build().region(0), &[start.ty()]);
        body(&b, counter[0]);
        b.op("scf.yield").build();
    }

    /// A loop that runs at least once. `body` gives whether to go on, then the next state followed
    /// by any further results.
    pub fn repeat(
        &self,
        state: &[Value],
        body: impl FnOnce(&Builder, &[Value]) -> (Value, Vec<Value>),
    ) -> Vec<Value> {
        let draft = self.op("scf.while").operands(state).regions(2).build();
        let (b, arguments) = self.enter(draft.region(0), &types_of(state));
        let (again, values) = body(&b, &arguments);
        let end = b.op("scf.condition").operands(&[again]);
        end.operands(&values).build();

        let types = types_of(&values);
        let op: Op = (self
            .op("scf.while")
            .operands(state)
            .results(&types)
            .regions(2))
        .build();
        op.region(0).take_body(draft.region(0));
        draft.erase();
        let (b, arguments) = self.enter(op.region(1), &types);
        b.op("scf.yield")
            .operands(&arguments[..state.len()])
            .build();
        op.results()
    }

    /// Adds a block to a region, and gives a builder at its end and its arguments.
    pub fn enter(&self, region: Region, arguments: &[Type]) -> (Builder, Vec<Value>) {
        let block = region.add_block(arguments, self.location);
        (Builder::at_end(block, self.location), block.arguments())
    }
}

pub fn types_of(values: &[Value]) -> Vec<Type> {
    values.iter().map(|value| value.ty()).collect()
}
