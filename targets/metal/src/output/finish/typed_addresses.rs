//! Gives each access one `getelementptr` that steps over its own type, as Apple's compiler does.
//!
//! LLVM 22 prefers chains of byte offsets. A reader of AIR that takes a buffer's type from its
//! addresses, such as metal2vulkan, refuses those or silently updates other memory.

use super::{all_instructions, allowed::THREADGROUP_SPACE, memory::is_plain_access};
use mlir_atomics_llvm::module::{Editor, LlvmType, LlvmValue, Module, Opcode::*, TypeShape};
use std::collections::HashMap;

/// How many offsets to join, which keeps the cost linear.
const MOST_STEPS: usize = 16;

pub fn respell(module: &mut Module) -> Result<(), String> {
    let (instructions, e) = (all_instructions(module), module.editor());
    let accesses = Vec::from_iter(instructions.into_iter().filter_map(Access::of));
    declare_as_words(&e, &accesses);
    let mut made = HashMap::new();
    for access in accesses {
        let access = on_words(&e, access).unwrap_or(access);
        let pointer = access.pointer();
        // Beside the old address, so that it stays outside any loop around the access.
        let typed = if pointer.opcode() == Some(LLVMGetElementPtr) && pointer.is_instruction() {
            e.move_before(pointer);
            *(made.entry((pointer, access.element))).or_insert_with(|| typed_address(&e, access))
        } else {
            e.move_before(access.instruction);
            typed_address(&e, access)
        };
        if let Some(typed) = typed {
            e.set_operand(access.instruction, access.position, typed);
        }
    }
    drop(e);
    module.run_passes("function(dce)", None)
}

#[derive(Clone, Copy)]
struct Access {
    instruction: LlvmValue,
    /// Of the address, among the operands.
    position: usize,
    /// The number that it reads or writes, or that fills its vector.
    element: LlvmType,
}

impl Access {
    fn of(instruction: LlvmValue) -> Option<Self> {
        let operands = instruction.operands();
        let (position, ty) = match operands[..] {
            [value, _] if is_plain_access(instruction) => (1, value.ty()),
            _ if is_plain_access(instruction) => (0, instruction.ty()),
            _ if !instruction.callee()?.name().starts_with("air.atomic.") => return None,
            [_, value, ..] if instruction.ty().shape() == TypeShape::Void => (0, value.ty()),
            _ => (0, instruction.ty()),
        };
        // A fence has no address.
        operands[position].pointer_space()?;
        let element = ty.scalar();
        let is_number = matches!(
            element.shape(),
            TypeShape::Half
                | TypeShape::BFloat
                | TypeShape::Float
                | TypeShape::Integer { bits: 8.. }
        );
        is_number.then_some(Self {
            instruction,
            position,
            element,
        })
    }

    fn pointer(self) -> LlvmValue {
        self.instruction.operands()[self.position]
    }

    fn is_atomic(self) -> bool {
        !is_plain_access(self.instruction)
    }
}

/// The pointer that an address starts from, and each `getelementptr` on the way, last first.
fn root_and_steps(mut pointer: LlvmValue) -> (LlvmValue, Vec<LlvmValue>) {
    let mut steps = Vec::new();
    while pointer.opcode() == Some(LLVMGetElementPtr) && steps.len() < MOST_STEPS {
        steps.push(pointer);
        pointer = pointer.operands()[0];
    }
    (pointer, steps)
}

/// An integer atomic on a threadgroup array of another type is reported to crash Apple's compiler.
fn declare_as_words(e: &Editor, accesses: &[Access]) {
    let word = e.int_type(32);
    for access in accesses {
        if !access.is_atomic() || access.element != word {
            continue;
        }
        let (root, _) = root_and_steps(access.pointer());
        let is_shared = root.pointer_space() == Some(THREADGROUP_SPACE)
            && root.initializer().is_some_and(LlvmValue::is_undefined);
        if let Some(ty) = root.value_type().filter(|&ty| is_shared && ty != word) {
            let words = word.array(e.module().size_of(ty).div_ceil(4));
            if ty != words {
                e.redeclare_variable(root, words);
            }
        }
    }
}

/// Has a `float` in a threadgroup array of words read or written as a word, so its address needs no cast.
fn on_words(e: &Editor, access: Access) -> Option<Access> {
    let (old, pointer, word) = (access.instruction, access.pointer(), e.int_type(32));
    let (root, _) = root_and_steps(pointer);
    let is_shared = root.is_variable() && root.pointer_space() == Some(THREADGROUP_SPACE);
    array_depth(root.value_type().filter(|_| is_shared)?, word)?;
    let is_store = old.opcode() == Some(LLVMStore);
    let value = if is_store { old.operands()[0] } else { old };
    if access.is_atomic() || value.ty() != e.float_type() {
        return None;
    }
    e.move_before(old);
    if is_store {
        let store = e.store_part(old, e.cast(LLVMBitCast, value, word), pointer, 0);
        e.erase(old);
        return Access::of(store);
    }
    let load = e.load_part(old, word, pointer, 0);
    e.replace(old, e.cast(LLVMBitCast, load, e.float_type()));
    Access::of(load)
}

/// Builds the access's address anew, unless it is right already or is no whole count of elements.
fn typed_address(e: &Editor, access: Access) -> Option<LlvmValue> {
    let (element, long) = (access.element, e.int_type(64));
    let (root, steps) = root_and_steps(access.pointer());
    // A variable is indexed through its own type, which needs no cast.
    let own_type = root.value_type().filter(|_| root.is_variable());
    let own_type = own_type.and_then(|ty| Some((ty, array_depth(ty, element)?)));
    let (step_type, depth) = own_type.unwrap_or((element, 0));
    let is_right = match steps[..] {
        [] if access.is_atomic() && element == e.float_type() => false,
        [] => depth == 0,
        [step] => step.accessed_type() == Some(step_type) && step.operands().len() == depth + 2,
        _ => false,
    };
    // The rest of a long chain might end in a byte offset, after which another is unsafe.
    if is_right || root.opcode() == Some(LLVMGetElementPtr) {
        return None;
    }
    let mut terms = Vec::new();
    for &step in steps.iter().rev() {
        terms.extend(byte_terms(e, step)?);
    }
    let index = count_elements(e, terms, e.module().size_of(element) as i64)?;
    // The builder would fold a variable's first element back into the variable.
    let unfoldable = e.freeze(index);
    let indices = [vec![long.zero(); depth], vec![unfoldable]].concat();
    let address = e.gep(step_type, root, &indices);
    e.replace(unfoldable, index);
    Some(address)
}

/// How many arrays lie around `element` in `ty`, if it is made of nothing else.
fn array_depth(ty: LlvmType, element: LlvmType) -> Option<usize> {
    match ty.shape() {
        TypeShape::Array { element: inner, .. } => Some(array_depth(inner, element)? + 1),
        _ => (ty == element).then_some(0),
    }
}

/// An index times a count of bytes, or that count alone. Both wrap at 64 bits, as addresses do.
type Term = (Option<LlvmValue>, i64);

/// The terms that add up to the offset of one `getelementptr`.
fn byte_terms(e: &Editor, step: LlvmValue) -> Option<Vec<Term>> {
    let (module, mut ty) = (e.module(), step.accessed_type()?);
    let mut terms = Vec::new();
    for (level, &index) in step.operands()[1..].iter().enumerate() {
        match ty.shape() {
            _ if level == 0 => {}
            TypeShape::Array { element, .. } => ty = element,
            TypeShape::Struct { fields, .. } => {
                let field = index.as_integer()? as u32;
                terms.push((None, module.field_offset(ty, field) as i64));
                ty = fields[field as usize];
                continue;
            }
            _ => return None,
        }
        terms.push(scaled(index, module.size_of(ty) as i64));
    }
    Some(terms)
}

/// Takes out of an index the constant factor that the optimiser put there.
fn scaled(index: LlvmValue, bytes: i64) -> Term {
    if let Some(constant) = index.as_integer() {
        return (None, constant.wrapping_mul(bytes));
    }
    let operands = index.operands();
    let factor = match (
        index.opcode(),
        operands.get(1).and_then(|it| it.as_integer()),
    ) {
        _ if index.ty().int_bits() != Some(64) => None,
        (Some(LLVMMul), factor) => factor,
        (Some(LLVMShl), Some(bits @ 0..63)) => Some(1 << bits),
        _ => None,
    };
    match factor {
        Some(factor) => (Some(operands[0]), factor.wrapping_mul(bytes)),
        None => (Some(index), bytes),
    }
}

fn count_elements(e: &Editor, terms: Vec<Term>, element_bytes: i64) -> Option<LlvmValue> {
    if terms.iter().any(|(_, bytes)| bytes % element_bytes != 0) {
        return None;
    }
    let long = e.int_type(64);
    let (mut parts, mut constant) = (Vec::new(), 0i64);
    for (index, bytes) in terms {
        let index = index.map(|index| e.resize(index, long, true));
        match (index, bytes / element_bytes) {
            (None, count) => constant = constant.wrapping_add(count),
            (Some(index), 1) => parts.push(index),
            (Some(index), count) => parts.push(e.binary(LLVMMul, index, long.int(count as u128))),
        }
    }
    if constant != 0 || parts.is_empty() {
        parts.push(long.int(constant as u128));
    }
    (parts.into_iter()).reduce(|sum, part| e.binary(LLVMAdd, sum, part))
}
