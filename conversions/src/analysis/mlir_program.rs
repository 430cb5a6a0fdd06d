//! An MLIR module, as the kernel analysis reads it.

use super::{
    Definition, Event, Origin, Origins, Passing, Program, Role, Symbols, Vendors, address_sources,
    callee_name, has_body, is_call, is_exit, is_local, module_of,
};
use mlir_atomics_dialects::{Space, internal, views::WrittenSpace};
use mlir_atomics_ir::{Attr, Block, Location, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;

pub struct MlirProgram {
    root: Op,
    pub(super) vendors: Vendors,
    symbols: Symbols,
    /// For each module, the symbols that are used other than in a direct call; `None` for all.
    taken: RefCell<FxHashMap<Op, Option<FxHashSet<String>>>>,
    /// Whether a function launches kernels.
    hosts: RefCell<FxHashMap<Op, bool>>,
    /// Whether a `gpu.module` is linked with nothing else that we emit.
    closed: RefCell<FxHashMap<Op, bool>>,
}

fn is_function(op: Op) -> bool {
    matches!(
        op.name(),
        "func.func" | "gpu.func" | "llvm.func" | "gpu.launch"
    )
}

/// The function or the `gpu.launch` that the op is in, or is.
pub fn function_of(op: Op) -> Option<Op> {
    op.ancestors().find(|&op| is_function(op))
}

/// The nearest op whose region holds the block, and may be run by several threads.
fn threads_of(block: Option<Block>) -> Option<Op> {
    block?
        .parent()?
        .ancestors()
        .find(|op| !op.keeps_regions_in_thread())
}

impl MlirProgram {
    pub fn new(root: Op, vendors: Vendors) -> Self {
        Self {
            root,
            vendors,
            symbols: Symbols::default(),
            taken: RefCell::default(),
            hosts: RefCell::default(),
            closed: RefCell::default(),
        }
    }

    /// A `gpu.module` becomes one binary, of which only the kernels can be reached.
    fn is_closed(&self, module: Op) -> bool {
        let check = || {
            let is_linked_in = |other: Op| {
                other != module
                    && (matches!(other.name(), "builtin.module" | "gpu.module")
                        || (other.string_attr("sym_name").zip(module.children().next()))
                            .is_some_and(|(name, member)| {
                                self.symbols.find(member, &name).is_some()
                            }))
            };
            let mut outer = module.ancestors().skip(1);
            let parent = outer.next();
            outer.next().is_none() && !parent.into_iter().flat_map(Op::children).any(is_linked_in)
        };
        module.name() == "gpu.module"
            && *self.closed.borrow_mut().entry(module).or_insert_with(check)
    }

    fn is_address_taken(&self, function: Op) -> bool {
        let (module, mut taken) = (module_of(function), self.taken.borrow_mut());
        let names = taken.entry(module).or_insert_with(|| taken_symbols(module));
        names
            .as_ref()
            .is_none_or(|names| names.contains(&self.name(function)))
    }

    /// The function that a call runs, unless the linker may choose another.
    pub(super) fn callee(&self, call: Op) -> Option<Op> {
        let is_final = |&function: &Op| {
            is_function(function)
                && has_body(function)
                && !function.has_keyword("linkage", &["weak", "linkonce"])
        };
        self.symbols.callee(call).filter(is_final)
    }

    fn launches_kernels(&self, function: Op) -> bool {
        let launches =
            |op: Op| op != function && matches!(op.name(), "gpu.launch" | "gpu.launch_func");
        let check = || !self.vendors.is_kernel(function) && !function.collect(launches).is_empty();
        *self
            .hosts
            .borrow_mut()
            .entry(function)
            .or_insert_with(check)
    }

    fn parameter(&self, function: Op, position: usize) -> Definition<Self> {
        if let Some(&bits) = function
            .attr(internal::ORIGINS)
            .map_or(Vec::new(), Attr::ints)
            .get(position)
        {
            return Definition::Root(Origins::from_bits(bits as u64));
        }
        let attributes = function
            .attr("arg_attrs")
            .and_then(|all| all.items().get(position).copied());
        let has = |name| attributes.and_then(|own| own.entry(name)).is_some();
        let passing = match has("llvm.byval") {
            true if has("llvm.readonly") => Passing::ReadOnly,
            true => Passing::Copied,
            false if has("llvm.byref") && self.vendors.is_kernel(function) => Passing::ReadOnly,
            false => Passing::Direct,
        };
        Definition::Parameter(function, position, passing)
    }

    fn result(&self, op: Op, value: Value) -> Option<Definition<Self>> {
        let is_integer = |value: Value| value.ty().element().int_width().is_some();
        Some(match op.name() {
            "llvm.alloca" | "memref.alloca" => Definition::Root(Origin::Stack.into()),
            "llvm.mlir.addressof" | "memref.get_global" => Definition::Root(Origin::Host.into()),
            "llvm.mlir.undef" | "llvm.mlir.poison" | "ub.poison" => {
                Definition::Root(Origins::default())
            }
            "llvm.load" => Definition::LoadedFrom(op.operand(0)),
            // An integer stands for the same address only if both pointers are generic.
            "llvm.ptrtoint" if self.named_space(op.operand(0)).is_some() => return None,
            "llvm.extractvalue" if is_integer(value) => return None,
            "llvm.ptrtoint" | "llvm.inttoptr" | "llvm.extractvalue" => {
                Definition::From(op.operands())
            }
            "llvm.insertvalue" => Definition::From(Vec::from_iter(
                op.operands().into_iter().filter(|&part| !is_integer(part)),
            )),
            _ => Definition::Result(self.callee(op)?, value.position()),
        })
    }
}

impl Program for MlirProgram {
    type Function = Op;
    type Op = Op;
    type Value = Value;

    fn functions(&self) -> Vec<Op> {
        self.root.collect(|op| is_function(op) && has_body(op))
    }

    fn role(&self, function: Op) -> Role {
        let is_private = || {
            is_local(function)
                || function.string_attr("sym_visibility").as_deref() == Some("private")
        };
        if self.vendors.is_kernel(function) {
            Role::Kernel
        } else if (is_private() || self.is_closed(module_of(function)))
            && !self.is_address_taken(function)
        {
            Role::Internal
        } else {
            Role::Exposed
        }
    }

    fn scan(&self, function: Op, mut visit: impl FnMut(Event<Self>)) {
        let mut pending = vec![function];
        while let Some(parent) = pending.pop() {
            for op in parent.children().filter(|&op| !is_function(op)) {
                pending.extend(op.regions().next().map(|_| op));
                visit(match self.callee(op) {
                    Some(callee) => Event::Calls(op, callee),
                    None if parent == function && is_exit(op) => Event::Returns(op),
                    None => Event::Does(op, self.vendors.effects(op, &self.symbols)),
                });
            }
        }
    }

    fn definition(&self, value: Value) -> Definition<Self> {
        let owner = value.block().and_then(Block::parent);
        if owner
            .and_then(function_of)
            .is_some_and(|function| self.launches_kernels(function))
        {
            return Definition::Root(Origin::Host.into());
        }
        let own = match value.defining_op() {
            Some(op) => self.result(op, value),
            None => owner
                .filter(|&owner| is_function(owner) && owner.region(0).entry() == value.block())
                .map(|function| self.parameter(function, value.position())),
        };
        own.unwrap_or_else(|| match address_sources(value) {
            // Nothing is accessed through a null that was chosen in place of an address.
            Some(mut sources) if sources.len() > 1 => {
                sources.retain(|source| {
                    source
                        .defining_op()
                        .is_none_or(|op| op.name() != "llvm.mlir.zero")
                        || source.ty().pointer_space().is_none()
                });
                Definition::From(sources)
            }
            Some(sources) => Definition::From(sources),
            None => Definition::Root(Origin::Unknown.into()),
        })
    }

    fn named_space(&self, value: Value) -> Option<WrittenSpace> {
        let ty = value.ty();
        if !ty.is_memref() && ty.pointer_space().is_none() {
            return None;
        }
        let space = WrittenSpace::of(ty).unwrap_or(WrittenSpace::Named(Space::Other));
        (space != WrittenSpace::Number(0)).then_some(space)
    }

    fn operand(&self, op: Op, position: usize) -> Option<Value> {
        op.operands().get(position).copied()
    }

    fn is_shared_at(&self, value: Value, user: Op) -> bool {
        threads_of(value.block()) != threads_of(user.block())
    }

    fn is_shared_by(&self, value: Value, derived: Value) -> bool {
        threads_of(value.block()) != threads_of(derived.block())
    }

    fn describe(&self, op: Op) -> String {
        let name = match callee_name(op).or_else(|| op.string_attr("intrin")) {
            Some(callee) => format!("'{}' of @{callee}", op.name()),
            None => format!("'{}'", op.name()),
        };
        describe_at(name, op.location())
    }

    fn name(&self, function: Op) -> String {
        function.string_attr("sym_name").unwrap_or_default()
    }
}

/// Adds the place to the description of an op, if it has one.
pub fn describe_at(op: String, location: Location) -> String {
    match location.position() {
        Some((file, line, column)) => format!("{op} at {file}:{line}:{column}"),
        None => op,
    }
}

fn taken_symbols(module: Op) -> Option<FxHashSet<String>> {
    let mut uses_less_calls = FxHashMap::<String, isize>::default();
    for member in module
        .children()
        .filter(|&member| module_of(member) == module)
    {
        for name in member.symbol_uses()? {
            *uses_less_calls.entry(name).or_default() += 1;
        }
        for name in member.collect(is_call).into_iter().filter_map(callee_name) {
            *uses_less_calls.entry(name).or_default() -= 1;
        }
    }
    uses_less_calls.retain(|_, &mut count| count != 0);
    Some(uses_less_calls.into_keys().collect())
}
