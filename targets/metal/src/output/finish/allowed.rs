//! The list of what a finished module may hold. Everything else is refused.

use super::{
    intrinsics::{is_kept, is_listed, stem_of},
    memory::is_aggregate,
    widths::is_plain_width,
};
use crate::{
    expand::{symbols, threadgroup},
    output::{CONSTANT_SPACE, refusals},
    version::Version,
};
use mlir_atomics_llvm::module::{LlvmType, LlvmValue, Module, Opcode::*, TypeShape};
use std::collections::{HashMap, HashSet};

pub const THREADGROUP_SPACE: u32 = 3;

/// The instructions that only carry a value's bits.
const MOVES: &str = "alloca bitcast br call extractelement extractvalue freeze getelementptr \
    insertelement insertvalue load phi ret select shufflevector store";
const COMPUTATIONS: &str = "add and ashr fadd fcmp fdiv fmul fneg fpext fptosi fptoui fptrunc \
    fsub icmp inttoptr lshr mul or ptrtoint sdiv sext shl sitofp srem sub switch trunc udiv uitofp \
    urem xor zext";
/// An integer of an odd width may be in a function's signature, and so in these.
const AT_CALLS: &str = "call extractvalue insertvalue ret trunc zext";

struct Checker {
    msl: Version,
    types: HashSet<LlvmType>,
    /// The functions, globals and other constants that each function or constant names.
    names: HashMap<LlvmValue, Vec<LlvmValue>>,
}

pub fn check(module: &Module, msl: Version) -> Result<(), String> {
    let mut checker = Checker {
        msl,
        types: HashSet::new(),
        names: HashMap::new(),
    };
    if module.has_inline_assembly() {
        return Err(refusals::INLINE_ASSEMBLY.into());
    }
    for function in module.definitions() {
        checker.function(function)?;
    }
    checker.threadgroup_sizes(module)
}

impl Checker {
    fn function(&mut self, function: LlvmValue) -> Result<(), String> {
        if function.is_variadic() {
            return Err("Metal has no variadic functions: give it fixed parameters".into());
        }
        let parameters = function.arguments().into_iter().map(LlvmValue::ty);
        parameters
            .chain(function.value_type())
            .try_for_each(|ty| self.ty(ty))?;
        let mut named = Vec::new();
        for instruction in function.instructions() {
            let mut values = instruction.operands();
            // Blocks and metadata are operands too, and a callee is checked with its call.
            values
                .retain(|it| it.is_constant() || it.is_instruction() || it.as_argument().is_some());
            if instruction.callee().is_some() {
                check_call(instruction)?;
                named.extend(values.pop());
            }
            self.instruction(instruction, &values)?;
            for constant in values.into_iter().filter(|value| value.is_constant()) {
                self.constant(constant)?;
                named.push(constant);
            }
        }
        self.names.insert(function, named);
        Ok(())
    }

    fn instruction(
        &mut self,
        instruction: LlvmValue,
        operands: &[LlvmValue],
    ) -> Result<(), String> {
        let name = instruction.opcode_name();
        for ty in operands.iter().chain([&instruction]).map(|it| it.ty()) {
            self.ty(ty)?;
            let is_odd = ty
                .int_bits()
                .is_some_and(|bits| bits > 1 && !is_plain_width(bits));
            if is_odd && !is_listed(AT_CALLS, &name) {
                return Err(format!(
                    "Metal has no `{name}` of {ty}: use 8, 16, 32 or 64 bits"
                ));
            }
            let is_bfloat = ty.scalar().shape() == TypeShape::BFloat;
            if is_bfloat && self.msl < (3, 1) && !is_listed(MOVES, &name) {
                return Err(refusals::BF16_ARITHMETIC.into());
            }
        }
        if let Some(ty) = instruction.accessed_type() {
            self.ty(ty)?;
        }
        let has_bit_lanes =
            |value: &LlvmValue| value.ty().lanes().is_some() && value.ty().int_bits() == Some(1);
        let problem = match instruction.opcode() {
            _ if instruction.is_atomic() => refusals::LLVM_ATOMICS,
            Some(LLVMAddrSpaceCast) => refusals::SPACE_CASTS,
            Some(LLVMAlloca) if !operands[0].is_constant() => {
                "Metal has no dynamic stack: give the slot a fixed size"
            }
            Some(LLVMAlloca) if instruction.pointer_space() != Some(0) => {
                "Metal's stack is in thread memory: use a global or a workgroup attribution"
            }
            Some(LLVMLoad) if is_aggregate(instruction.ty()) => {
                "Metal cannot load so large an aggregate: load its parts, or copy it"
            }
            Some(LLVMBitCast | LLVMLoad | LLVMStore)
                if operands.iter().chain([&instruction]).any(has_bit_lanes) =>
            {
                "Metal cannot pack so many `i1` lanes: use a shorter vector"
            }
            _ if is_listed(MOVES, &name) || is_listed(COMPUTATIONS, &name) => return Ok(()),
            _ => {
                return Err(format!(
                    "Metal has no `{name}` instruction: use simpler ones"
                ));
            }
        };
        Err(problem.into())
    }

    fn ty(&mut self, ty: LlvmType) -> Result<(), String> {
        let mut pending = vec![ty];
        while let Some(ty) = pending.pop() {
            if !self.types.insert(ty) {
                continue;
            }
            match ty.shape() {
                TypeShape::Void | TypeShape::Half | TypeShape::BFloat | TypeShape::Float => {}
                TypeShape::Integer { bits: ..=64 } => {}
                TypeShape::Pointer { space } if space <= THREADGROUP_SPACE => {}
                TypeShape::Pointer { space } => {
                    return Err(format!(
                        "Metal has no address space {space}: use thread (0), device (1), \
                         constant (2) or threadgroup (3) memory"
                    ));
                }
                TypeShape::Array { element, .. } | TypeShape::Vector { element, .. } => {
                    pending.push(element)
                }
                TypeShape::Struct { fields, .. } => pending.extend(fields),
                _ => return Err(format!("Metal has no {ty}: use a narrower type")),
            }
        }
        Ok(())
    }

    /// Checks a constant, and all that it names.
    fn constant(&mut self, constant: LlvmValue) -> Result<(), String> {
        let mut pending = vec![constant];
        while let Some(constant) = pending.pop() {
            if constant.is_global() && !constant.is_variable() {
                return Err(
                    "Metal has no function pointers or aliases: call the function directly".into(),
                );
            }
            if self.names.contains_key(&constant) {
                continue;
            }
            self.ty(constant.ty())?;
            if constant.opcode() == Some(LLVMAddrSpaceCast) {
                return Err(refusals::SPACE_CASTS.into());
            }
            let parts = match constant.is_variable() {
                true => vec![check_variable(constant)?],
                false => constant.constant_operands(),
            };
            pending.extend(&parts);
            self.names.insert(constant, parts);
        }
        Ok(())
    }

    fn threadgroup_sizes(&self, module: &Module) -> Result<(), String> {
        let check = |values: &mut dyn Iterator<Item = LlvmValue>| {
            let shared = values
                .filter(|it| it.is_variable() && it.pointer_space() == Some(THREADGROUP_SPACE));
            let sizes = shared
                .filter_map(LlvmValue::value_type)
                .map(|ty| module.size_of(ty));
            threadgroup::check_bytes(sizes.fold(0, u64::saturating_add))
        };
        if check(&mut self.names.keys().copied()).is_ok() {
            return Ok(());
        }
        for kernel in module.metadata_heads("air.kernel") {
            let (mut reached, mut pending) = (HashSet::new(), vec![kernel]);
            while let Some(value) = pending.pop() {
                let named = self.names.get(&value).into_iter().flatten();
                pending.extend(named.filter(|&&it| reached.insert(it)));
            }
            check(&mut reached.into_iter())?;
        }
        Ok(())
    }
}

fn check_call(call: LlvmValue) -> Result<(), String> {
    if call.callee().and_then(LlvmValue::as_assembly).is_some() {
        return Err(refusals::INLINE_ASSEMBLY.into());
    }
    let Some(callee) = call.called_function() else {
        return Err("Metal has only direct calls: name a function, with its own type".into());
    };
    match stem_of(call) {
        Some(stem) if !is_kept(&stem, call.ty()) => Err(format!(
            "Metal has no `{}`: compute it with simpler ops",
            callee.name()
        )),
        _ if callee.is_defined_in_input() || symbols::is_builtin(&callee.name()) => Ok(()),
        _ if symbols::is_heap_call(&callee.name()) => Err(refusals::HEAP.into()),
        _ => Err(symbols::undefined(&callee.name())),
    }
}

/// Gives the variable's initial value.
fn check_variable(variable: LlvmValue) -> Result<LlvmValue, String> {
    let is_shared = variable.pointer_space() == Some(THREADGROUP_SPACE);
    if !is_shared && !variable.is_read_only() {
        return Err(symbols::MUTABLE_GLOBAL.into());
    }
    match variable.initializer() {
        None => Err(symbols::undefined(&variable.name())),
        Some(value) if is_shared && !value.is_undefined() => {
            Err(symbols::INITIALISED_THREADGROUP.into())
        }
        Some(value) if is_shared || variable.pointer_space() == Some(CONSTANT_SPACE) => Ok(value),
        Some(_) => Err("Metal keeps constants in address space 2: declare this one there".into()),
    }
}
