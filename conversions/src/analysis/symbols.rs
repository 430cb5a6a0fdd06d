//! Finds functions by name in constant time, and declares new ones.

use mlir_atomics_ir::{Attr, Builder, Error, Op, Type, Value, types_of};
use rustc_hash::FxHashMap;
use std::cell::{RefCell, RefMut};

#[derive(Default)]
pub struct Symbols(RefCell<FxHashMap<Op, FxHashMap<String, Op>>>);

pub fn module_of(op: Op) -> Op {
    let outermost = || op.ancestors().last().unwrap_or(op);
    op.ancestors()
        .find(|&it| is_module(it))
        .unwrap_or_else(outermost)
}

impl Symbols {
    fn table(&self, module: Op) -> RefMut<'_, FxHashMap<String, Op>> {
        let named = |op: Op| Some((op.string_attr("sym_name")?, op));
        RefMut::map(self.0.borrow_mut(), |tables| {
            (tables.entry(module)).or_insert_with(|| module.children().filter_map(named).collect())
        })
    }

    /// The symbol that `name` means at `user`.
    pub fn find(&self, user: Op, name: &str) -> Option<Op> {
        self.table(module_of(user)).get(name).copied()
    }

    /// The function that a direct call names.
    pub fn callee(&self, call: Op) -> Option<Op> {
        self.find(call, &callee_name(call)?)
    }

    /// Calls an external `llvm.func`, which is declared with `attributes` if it is new.
    pub fn call(
        &self,
        b: &Builder,
        name: &str,
        arguments: &[Value],
        result: Option<Type>,
        attributes: impl FnOnce(Op),
    ) -> Result<Vec<Value>, Error> {
        let context = b.context();
        let call = (b
            .op("llvm.call")
            .segments(&[arguments, &[]])
            .results(result.as_slice()))
        .attr("callee", context.symbol_attr(name))
        .attr("op_bundle_sizes", context.i32_array_attr(&[]))
        .build();
        let ty = Attr::of_type(context.llvm_function_type(&types_of(arguments), result));
        let module = module_of(call);
        let function = *self.table(module).entry(name.into()).or_insert_with(|| {
            let first = module.children().next().expect("the call is in the module");
            let mut top = Builder::before(first);
            top.location = module.location();
            let op = top
                .op("llvm.func")
                .string("sym_name", name)
                .attr("function_type", ty);
            let declaration = op.regions(1).build();
            attributes(declaration);
            declaration
        });
        match function.attr("function_type") == Some(ty) {
            true => Ok(call.results()),
            false => Err(function.error(format!("@{name} must have the type {ty}"))),
        }
    }
}

pub fn is_call(op: Op) -> bool {
    matches!(op.name(), "func.call" | "llvm.call")
}

pub fn callee_name(op: Op) -> Option<String> {
    is_call(op).then(|| op.attr("callee")?.as_symbol())?
}

/// Whether a symbol of the `llvm` dialect is hidden from other modules.
pub fn is_local(symbol: Op) -> bool {
    symbol.has_keyword("linkage", &["internal", "private"])
}

pub fn has_body(function: Op) -> bool {
    function.regions().any(|body| body.entry().is_some())
}

/// Whether the op ends a function or the body of an update, and gives its results.
pub fn is_exit(op: Op) -> bool {
    matches!(
        op.name(),
        "atomic.yield" | "mem.yield" | "func.return" | "gpu.return" | "llvm.return"
    )
}

pub fn is_module(op: Op) -> bool {
    matches!(op.name(), "builtin.module" | "gpu.module")
}
