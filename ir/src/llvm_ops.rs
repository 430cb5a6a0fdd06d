//! Builder methods for the llvm dialect.

use crate::{Attr, Builder, Type, Value};

impl Builder {
    pub fn llvm_constant(&self, ty: Type, bits: u128) -> Value {
        self.op("llvm.mlir.constant")
            .attr("value", Attr::from_bits(ty, bits))
            .value(ty)
    }

    pub fn field(&self, aggregate: Value, position: &[i64], ty: Type) -> Value {
        let op = self.op("llvm.extractvalue").operands(&[aggregate]);
        op.attr("position", self.context().i64_array_attr(position))
            .value(ty)
    }

    pub fn offset_pointer(&self, pointer: Value, element: Type, count: Value) -> Value {
        const DYNAMIC_INDEX: i32 = i32::MIN;
        self.op("llvm.getelementptr")
            .operands(&[pointer, count])
            .attr(
                "rawConstantIndices",
                self.context().i32_array_attr(&[DYNAMIC_INDEX]),
            )
            .attr("elem_type", Attr::of_type(element))
            .value(pointer.ty())
    }

    pub fn intrinsic(&self, name: &str, arguments: &[Value], result: Option<Type>) -> Vec<Value> {
        let op = self.op("llvm.call_intrinsic").string("intrin", name);
        let op = op.segments(&[arguments, &[]]).results(result.as_slice());
        op.attr("op_bundle_sizes", self.context().i32_array_attr(&[]))
            .build()
            .results()
    }

    /// With a `~{memory}` clobber among the constraints, it has side effects.
    pub fn inline_asm(
        &self,
        text: &str,
        constraints: &str,
        inputs: &[Value],
        result: Option<Type>,
    ) -> Vec<Value> {
        self.op("llvm.inline_asm")
            .operands(inputs)
            .results(result.as_slice())
            .string("asm_string", text)
            .string("constraints", constraints)
            .flag("has_side_effects", constraints.contains("~{memory}"))
            .build()
            .results()
    }
}
