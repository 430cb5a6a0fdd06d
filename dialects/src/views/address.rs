//! The address of an access, and the `mem` ops that derive one address from another.

use mlir_atomics_ir::{Builder, Op, Type, Value, ValueType};

/// A memref with its indices, or a pointer with none.
#[derive(Clone)]
pub struct Address {
    pub base: Value,
    pub indices: Vec<Value>,
}

impl Address {
    /// An op's leading address, and the operands after it.
    pub fn of(op: Op) -> (Self, Vec<Value>) {
        let mut indices = op.operands();
        let base = indices.remove(0);
        let rest = indices.split_off(base.ty().shape().len());
        (Self { base, indices }, rest)
    }

    pub fn at(base: Value) -> Self {
        let indices = Vec::new();
        Self { base, indices }
    }

    pub fn operands(&self) -> Vec<Value> {
        [&[self.base], &self.indices[..]].concat()
    }

    /// The aligned 32-bit word that holds it, and its byte offset in that word.
    pub fn word(&self, b: &Builder) -> (Self, Value) {
        let types = [
            self.derived_type(b, ValueType::int(32)),
            b.context().int_type(32),
        ];
        let op = b
            .op("mem.word")
            .operands(&self.operands())
            .results(&types)
            .build();
        (Self::at(op.result(0)), op.result(1))
    }

    pub fn piece(&self, b: &Builder, bytes: u32, ty: ValueType) -> Self {
        let op = b.op("mem.piece").operands(&self.operands());
        Self::at(
            op.int("bytes", 32, bytes.into())
                .value(self.derived_type(b, ty)),
        )
    }

    fn derived_type(&self, b: &Builder, ty: ValueType) -> Type {
        let base = self.base.ty();
        match base.is_memref() {
            true => b
                .context()
                .value_type(ty.as_int())
                .memref(&[], base.memory_space()),
            false => base,
        }
    }
}
