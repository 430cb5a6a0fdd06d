//! The state of printing one function, and the choice of how to print each op.

use super::{
    Source,
    code::{Code, Purity},
    layout::PartType,
    number::{Number, NumberType},
    pointer::Pointer,
};
use mlir_atomics_ir::{Block, Error, NameSet, Op, Type, Value, types_of};
use mlir_atomics_llvm::output::Output;
use std::{
    collections::{BTreeMap, HashMap, HashSet},
    rc::Rc,
    sync::LazyLock,
};

/// The intrinsics that change nothing. The stack needs no restoring, as every slot is static.
static HINTS: LazyLock<NameSet> = LazyLock::new(|| {
    NameSet::new("assume lifetime.* dbg.* experimental.noalias.scope.decl prefetch stackrestore")
});

/// A vector, a struct or a memref is the list of its parts.
#[derive(Clone, Debug)]
pub enum Part {
    Number(Number),
    Pointer(Pointer),
}

impl From<Number> for Part {
    fn from(number: Number) -> Self {
        Self::Number(number)
    }
}

impl From<Pointer> for Part {
    fn from(pointer: Pointer) -> Self {
        Self::Pointer(pointer)
    }
}

impl Part {
    pub fn zero(ty: PartType) -> Self {
        match ty {
            PartType::Number(ty) => Number::constant(ty, 0).into(),
            PartType::Pointer(space) => Pointer::null(space).into(),
        }
    }

    pub fn text(&self) -> String {
        match self {
            Self::Number(number) => number.text.clone(),
            Self::Pointer(pointer) => pointer.address(),
        }
    }

    pub fn type_name(&self) -> String {
        match self {
            Self::Number(number) => number.ty.name().into(),
            Self::Pointer(pointer) => pointer.address_type().name(),
        }
    }
}

/// Why an op cannot be printed.
pub enum Refusal {
    /// The op at hand is to blame.
    Here(String),
    /// An op in its regions or its callee is.
    Inside(Error),
}

impl From<String> for Refusal {
    fn from(message: String) -> Self {
        Self::Here(message)
    }
}

impl From<&str> for Refusal {
    fn from(message: &str) -> Self {
        Self::Here(message.into())
    }
}

impl Refusal {
    pub fn at(self, op: Op) -> Error {
        match self {
            Self::Here(message) => op.error(message),
            Self::Inside(error) => error,
        }
    }

    pub fn unknown(name: &str) -> Self {
        Self::Here(format!(
            "`{name}` has no form in MSL source: compute it with simpler ops"
        ))
    }
}

pub type Printed<T = ()> = Result<T, Refusal>;

/// What only a kernel can declare, and hands to the functions that it calls.
#[derive(Clone)]
pub struct KernelVariable {
    pub declaration: String,
    pub parameter: String,
}

pub struct Printer<'a> {
    pub source: &'a mut Source,
    pub code: Code,
    /// By name, those that the function or its callees use.
    pub kernel_variables: BTreeMap<String, KernelVariable>,
    /// The statement by which a helper gives up. A kernel has none.
    pub early_return: Option<&'static str>,
    /// For the result of each `!`, its operand.
    pub negations: HashMap<String, Number>,
    values: HashMap<Value, Rc<[Part]>>,
}

impl<'a> Printer<'a> {
    pub fn new(source: &'a mut Source) -> Self {
        Self {
            source,
            code: Code::default(),
            kernel_variables: BTreeMap::new(),
            early_return: None,
            negations: HashMap::new(),
            values: HashMap::new(),
        }
    }

    pub fn parts(&self, value: Value) -> Printed<Rc<[Part]>> {
        let parts = self.values.get(&value).cloned();
        parts.ok_or_else(|| "this uses a value before its definition".into())
    }

    pub fn all_parts(&self, values: &[Value]) -> Printed<Vec<Part>> {
        let mut parts = Vec::new();
        for &value in values {
            parts.extend_from_slice(&self.parts(value)?);
        }
        Ok(parts)
    }

    /// A pointer counts as its address.
    pub fn numbers(&mut self, value: Value) -> Printed<Vec<Number>> {
        let parts = self.parts(value)?;
        Ok(parts.iter().map(|part| self.as_number(part)).collect())
    }

    pub fn number(&mut self, value: Value) -> Printed<Number> {
        match &*self.parts(value)? {
            [part] => Ok(self.as_number(part)),
            _ => Err("MSL source needs a scalar here: do this for each lane".into()),
        }
    }

    pub fn as_number(&mut self, part: &Part) -> Number {
        match part {
            Part::Number(number) => number.clone(),
            Part::Pointer(pointer) => self.address_bits(pointer),
        }
    }

    pub fn pointer(&self, value: Value) -> Printed<Pointer> {
        match &*self.parts(value)? {
            [Part::Pointer(pointer)] => Ok(pointer.clone()),
            _ => Err("MSL source needs one pointer here: do this for each lane".into()),
        }
    }

    pub fn part_types(&mut self, ty: Type) -> Printed<Vec<PartType>> {
        let parts = self.source.layouts.of(ty)?.parts()?;
        Ok(parts.into_iter().map(|(_, part)| part).collect())
    }

    pub fn all_part_types(&mut self, types: &[Type]) -> Printed<Vec<PartType>> {
        let parts = types.iter().map(|&ty| self.part_types(ty));
        Ok(parts.collect::<Printed<Vec<_>>>()?.concat())
    }

    pub fn zeros(&mut self, types: &[Type]) -> Printed<Vec<Part>> {
        Ok(self
            .all_part_types(types)?
            .into_iter()
            .map(Part::zero)
            .collect())
    }

    /// Shares the parts out among the values.
    pub fn bind(&mut self, values: &[Value], parts: &[Part]) -> Printed {
        let mismatch = || Refusal::from("the types here do not agree with their uses");
        let mut rest = parts;
        for &value in values {
            let count = self.source.layouts.of(value.ty())?.part_count;
            let (own, others) = rest.split_at_checked(count as usize).ok_or_else(mismatch)?;
            self.values.insert(value, own.into());
            rest = others;
        }
        rest.is_empty().then_some(()).ok_or_else(mismatch)
    }

    pub fn define(&mut self, ty: NumberType, text: String, purity: Purity) -> Number {
        Number::new(ty, self.code.value(ty.name(), text, purity))
    }

    pub fn pure(&mut self, ty: NumberType, text: String) -> Number {
        self.define(ty, text, Purity::Pure)
    }

    /// Prints a block and those that it jumps straight to, and gives the op that ends them.
    pub fn block(&mut self, entry: Block) -> Printed<Op> {
        let mut visited = HashSet::from([entry]);
        let mut block = entry;
        loop {
            let end = block.last().ok_or("a block here is empty")?;
            for op in block.ops().take_while(|&op| op != end) {
                let printed = self
                    .op(op)
                    .and_then(|parts| self.bind(&op.results(), &parts));
                printed.map_err(|refusal| Refusal::Inside(refusal.at(op)))?;
            }
            match end.successors()[..] {
                [] => return Ok(end),
                [next] if end.name() == "llvm.br" && visited.insert(next) => {
                    self.bind(&next.arguments(), &self.all_parts(&end.operands())?)?;
                    block = next;
                }
                _ => {
                    return Err(Refusal::Inside(end.error(
                        "MSL has no goto, and this branch cannot be lifted to structured control \
                         flow: write it with scf, or use --emit=metallib",
                    )));
                }
            }
        }
    }

    /// Gives the parts of the op's results.
    fn op(&mut self, op: Op) -> Printed<Vec<Part>> {
        let name = match op.name().split_once('.') {
            Some(("scf", name)) => return self.control(name, op),
            Some(("builtin", "unrealized_conversion_cast")) => return self.same_parts(op),
            Some(("llvm", name)) => name.trim_start_matches("intr."),
            _ => return Err(Refusal::unknown(op.name())),
        };
        self.source.metal.check_llvm_op(op)?;
        let nothing = |()| Vec::new();
        match name {
            "mlir.constant" => self.constant(op),
            // Reading an undefined value is no error in MLIR, as it is in C++.
            "mlir.poison" | "mlir.undef" | "mlir.zero" | "stacksave" => {
                self.zeros(&[op.result(0).ty()])
            }
            "freeze" | "expect" => self.all_parts(&[op.operand(0)]),
            _ if HINTS.contains(name) => Ok(Vec::new()),
            "trap" => {
                self.leave_kernel();
                Ok(Vec::new())
            }
            _ if name.starts_with("masked.") => self.masked_access(&name["masked.".len()..], op),
            "call" => self.call(op),
            "mlir.addressof" => Ok(vec![self.global(op)?.into()]),
            "alloca" => Ok(vec![self.stack_slot(op)?.into()]),
            "getelementptr" => self.element_pointers(op),
            "load" => self.load_value(op),
            "store" => self.store_value(op).map(nothing),
            "memcpy" | "memset" => self.fill_bytes(name, op).map(nothing),
            "extractvalue" | "insertvalue" => self.member(op),
            "extractelement" | "insertelement" => self.lane(op),
            "shufflevector" => self.shuffle_lanes(op),
            "select" => self.select_parts(op),
            "bitcast" => self.bitcast(op),
            _ => match name.strip_prefix("vector.reduce.") {
                Some(kind) => Ok(vec![self.reduce(kind, op)?.into()]),
                None => self.each_lane(name, op),
            },
        }
    }

    /// The casts between `scf`'s types and those of the `llvm` dialect change nothing.
    fn same_parts(&mut self, cast: Op) -> Printed<Vec<Part>> {
        let [from, to] = [cast.operands(), cast.results()].map(|values| types_of(&values));
        match self.all_part_types(&from)? == self.all_part_types(&to)? {
            true => self.all_parts(&cast.operands()),
            false => Err(format!(
                "`{}` is left after lowering: check that the index width and the memory spaces \
                 are the target's",
                cast.name()
            )
            .into()),
        }
    }
}
