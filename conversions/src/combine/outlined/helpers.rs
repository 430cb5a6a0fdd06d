//! Builds and extends the helper functions that an LLVM module calls.

use super::notes::{replaced_helpers, set_replaced_helpers};
use crate::analysis::{Origin, Origins};
use mlir_atomics_dialects::{Space, internal, views::WrittenSpace};
use mlir_atomics_ir::{Attr, Block, Builder, Op, Type, Value, types_of};

/// An `llvm.func` of one block.
#[derive(Clone, Copy)]
pub struct Helper(pub Op);

impl Helper {
    /// It is at `beside`'s location, has no parameters, and returns nothing.
    pub fn new(name: &str, beside: Op) -> Self {
        let b = Builder::before(beside);
        let op = b.op("llvm.func").string("sym_name", name).regions(1);
        let helper = Self(op.build());
        b.enter(helper.0.region(0), &[]).0.op("llvm.return").build();
        helper.update_type();
        helper
    }

    /// A new helper, of which the same is known as of this one.
    pub fn empty_twin(self, name: &str) -> Self {
        let twin = Self::new(name, self.0);
        for (key, value) in self.0.attrs() {
            if !twin.0.has(&key) && key != internal::ORIGINS {
                twin.0.set_attr(&key, value);
            }
        }
        twin
    }

    pub fn name(self) -> String {
        self.0.string_attr("sym_name").unwrap_or_default()
    }

    pub fn body(self) -> Block {
        self.0.region(0).entry().expect("a helper has a body")
    }

    fn end(self) -> Op {
        self.body().last().expect("a helper returns")
    }

    pub fn builder(self) -> Builder {
        Builder::before(self.end())
    }

    pub fn origins(self) -> Vec<Origins> {
        let bits = self
            .0
            .attr(internal::ORIGINS)
            .map_or(Vec::new(), Attr::ints);
        Vec::from_iter(bits.into_iter().map(|bits| Origins::from_bits(bits as u64)))
    }

    pub fn add_parameter(self, ty: Type, origins: Origins) -> Value {
        let all = self.origins().into_iter().chain([origins]);
        let bits = Vec::from_iter(all.map(|origins| origins.bits() as i64));
        (self.0).set_attr(internal::ORIGINS, self.0.context().i64_array_attr(&bits));
        let parameter = self.body().add_argument(ty, self.0.location());
        self.update_type();
        parameter
    }

    /// Only updates of global memory are combined.
    pub fn add_anchor(self, ty: Type) -> Value {
        self.add_parameter(ty, Origin::Space(WrittenSpace::Named(Space::Global)).into())
    }

    pub fn add_struct(self, ty: Type) -> Vec<Value> {
        let whole = self.add_parameter(ty, Origin::Unknown.into());
        let b = Builder::at_start(self.body(), self.0.location());
        Vec::from_iter(
            (0..)
                .zip(ty.fields())
                .map(|(at, ty)| b.field(whole, &[at], ty)),
        )
    }

    /// Gives the struct's type.
    pub fn return_struct(self, fields: &[Value]) -> Type {
        let (b, context) = (self.builder(), self.0.context());
        let ty = context.struct_type(&types_of(fields));
        let insert = |whole, (at, &field): (i64, &Value)| {
            let op = b.op("llvm.insertvalue").operands(&[whole, field]);
            op.attr("position", context.i64_array_attr(&[at])).value(ty)
        };
        let empty = b.op("llvm.mlir.poison").value(ty);
        (self.end()).set_operands(&[(0..).zip(fields).fold(empty, insert)]);
        self.update_type();
        ty
    }

    /// Its callers must change with its parameters, so it takes a new name.
    pub fn rename(self, suffix: &str) {
        let name = self.name();
        if replaced_helpers(self.0).is_empty() {
            set_replaced_helpers(self.0, std::slice::from_ref(&name));
        }
        let name = self.0.context().string_attr(&format!("{name}_{suffix}"));
        self.0.set_attr("sym_name", name);
    }

    fn update_type(self) {
        let result = self.end().operands().first().map(|value| value.ty());
        let inputs = types_of(&self.body().arguments());
        let ty = self.0.context().llvm_function_type(&inputs, result);
        self.0.set_attr("function_type", Attr::of_type(ty));
    }
}
