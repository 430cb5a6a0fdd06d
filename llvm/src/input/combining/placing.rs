//! Has the kernels of an LLVM module call the helpers that `--combine-updates` built.

use super::Kernel;
use crate::{
    module::{AttributePlace, Ends, Flow, LlvmType, LlvmValue, Loop, Module, Opcode},
    output::Output,
};
use indexmap::IndexMap;
use mlir_atomics_conversions::{
    combine::outlined::{Piece, Placement, replaced_helpers},
    plan::ThreadBound,
};
use mlir_atomics_ir::{Error, Location, Op};
use std::collections::HashMap;

/// How many of a kernel's loops are batched. Each takes a look at the whole kernel.
const MAX_BATCHED_LOOPS: usize = 16;
/// How many of the kernel's instructions a batch of turns may have.
const MAX_BATCH_SIZE: usize = 1024;

const LOST: &str = "a combined update cannot be put back; use no pass that removes or changes a \
                    function's signature";

/// What the pass asks for. It is read before the helpers are lowered.
pub struct Orders {
    /// The helpers that stand for others, each with those.
    replacements: Vec<(String, Vec<String>, Location)>,
    placements: Vec<(Placement, Location)>,
}

impl Orders {
    pub fn of(helpers: Op) -> Self {
        let replacement = |op: Op| {
            let replaced = Some(replaced_helpers(op)).filter(|names| !names.is_empty())?;
            Some((op.string_attr("sym_name")?, replaced, op.location()))
        };
        let placement = |op: Op| Some((Placement::of(op)?, op.location()));
        Self {
            replacements: helpers.children().filter_map(replacement).collect(),
            placements: helpers.children().filter_map(placement).collect(),
        }
    }

    /// The new helpers, in the order in which to inline them. What `begin` gives is a struct, which
    /// vanishes if it comes after its users.
    pub fn helpers(&self) -> Vec<(String, Location)> {
        let replacements = self.replacements.iter();
        let mut helpers = Vec::from_iter(replacements.map(|(name, _, at)| (name.clone(), *at)));
        for (placement, at) in &self.placements {
            let turns = placement.folds.then_some(Piece::Turns);
            let meet = placement.meets.then_some(Piece::Meet);
            let pieces = [Piece::End, Piece::Begin]
                .into_iter()
                .chain(turns)
                .chain(meet);
            helpers.extend(pieces.map(|piece| (placement.helper(piece), *at)));
        }
        helpers
    }
}

/// The lowered helpers must be in the module.
pub fn place(
    module: &mut Module,
    kernels: &[Kernel],
    orders: &Orders,
    output: &dyn Output,
) -> Result<(), Error> {
    let at = |location| move |message| Error { location, message };
    let mut puts = HashMap::<LlvmValue, Vec<Replacement>>::new();
    for (name, replaced, location) in &orders.replacements {
        let replacement = Replacement::find(module, name, replaced).map_err(at(*location))?;
        match replacement.is_put() {
            true => (puts.entry(replacement.kernel()).or_default()).push(replacement),
            false => _ = replacement.apply(module, &[]).map_err(at(*location))?,
        }
    }
    for (placement, location) in &orders.placements {
        let kernel = &kernels[placement.kernel];
        let puts = puts.remove(&kernel.function).unwrap_or_default();
        place_sinks(module, kernel, placement, puts, output).map_err(at(*location))?;
    }
    Ok(())
}

/// A helper, and the calls that one call of it stands for. They are in one block, in order.
struct Replacement {
    helper: LlvmValue,
    calls: Vec<LlvmValue>,
}

impl Replacement {
    fn find(module: &Module, name: &str, replaced: &[String]) -> Result<Self, String> {
        let call_of = |name: &String| module.named_function(name)?.users().next();
        let calls = replaced.iter().map(call_of).collect::<Option<_>>();
        Ok(Self {
            helper: module.named_function(name).ok_or(LOST)?,
            calls: calls.ok_or(LOST)?,
        })
    }

    fn arguments(&self) -> Vec<LlvmValue> {
        let without_callee = |call: &LlvmValue| {
            let mut operands = call.operands();
            operands.pop();
            operands
        };
        self.calls.iter().flat_map(without_callee).collect()
    }

    fn is_put(&self) -> bool {
        self.helper.arguments().len() > self.arguments().len()
    }

    fn kernel(&self) -> LlvmValue {
        self.calls[0].function()
    }

    fn apply(&self, module: &mut Module, frame: &[LlvmValue]) -> Result<LlvmValue, String> {
        let arguments = [&self.arguments(), frame].concat();
        let last = self.calls[self.calls.len() - 1];
        let new = call(module, last, self.helper, &arguments)?;
        let editor = module.editor();
        self.calls.iter().for_each(|&old| editor.erase(old));
        Ok(new)
    }
}

fn call(
    module: &mut Module,
    before: LlvmValue,
    helper: LlvmValue,
    arguments: &[LlvmValue],
) -> Result<LlvmValue, String> {
    let types = |values: &[LlvmValue]| Vec::from_iter(values.iter().map(|value| value.ty()));
    let result = (helper.value_type()).filter(|_| types(&helper.arguments()) == types(arguments));
    let editor = module.editor();
    editor.move_before(before);
    Ok(editor.call(&helper.name(), arguments, result.ok_or(LOST)?))
}

fn place_sinks(
    module: &mut Module,
    kernel: &Kernel,
    placement: &Placement,
    puts: Vec<Replacement>,
    output: &dyn Output,
) -> Result<(), String> {
    let [begin, end, turns, meet] = [Piece::Begin, Piece::End, Piece::Turns, Piece::Meet]
        .map(|piece| module.named_function(&placement.helper(piece)).ok_or(LOST));
    let (begin, mut ends) = (begin?, module.open(kernel.function));
    if placement.meets {
        call(module, ends.exit, meet?, &[])?;
    }
    if placement.folds {
        fold(module, kernel, &mut ends, turns?)?;
    }

    let types = Vec::from_iter(begin.arguments().into_iter().map(LlvmValue::ty));
    let (anchor_types, id_types) = types
        .split_at_checked(placement.anchors.len())
        .ok_or(LOST)?;
    let anchors = (placement.anchors.iter().zip(anchor_types))
        .map(|(&number, &ty)| anchor_at(module, kernel.anchors[number], ty, ends.start));
    let mut frame = Vec::from_iter(anchors);
    let ids = id_types.iter().map(|ty| ty.poison());
    let arguments = Vec::from_iter(frame.iter().copied().chain(ids));
    let state = call(module, ends.start, begin, &arguments)?;
    frame.push(state);
    call(module, ends.exit, end?, &frame)?;

    let puts = puts.iter().map(|put| put.apply(module, &frame));
    let puts = puts.collect::<Result<Vec<_>, _>>()?;
    batch(module, kernel.function, &puts, placement.batch);
    if let Some(bound) = output.thread_bound() {
        bound_threads(module, kernel.function, bound);
    }

    // This may replace the function and its arguments, so it comes last.
    let ids = output.provide_ids(module, kernel.function, state)?;
    let editor = module.editor();
    for (position, id) in (placement.anchors.len()..types.len()).zip(ids) {
        editor.set_operand(state, position, id);
    }
    Ok(())
}

/// Leaves registers for the largest workgroup, unless the kernel says how large its own are.
fn bound_threads(module: &mut Module, kernel: LlvmValue, bound: ThreadBound) {
    let names = [&[bound.attribute], bound.unless].concat();
    let attributes = kernel.attributes_at(AttributePlace::Function);
    let mut keys = attributes.into_iter().filter_map(|it| it.strings());
    if !keys.any(|[key, _]| names.iter().any(|name| name.as_bytes() == key)) {
        module.add_text_attribute(kernel, bound.attribute, &bound.threads.to_string());
    }
}

fn anchor_at(module: &mut Module, anchor: LlvmValue, ty: LlvmType, place: LlvmValue) -> LlvmValue {
    let copy = module.copy_before(anchor, place);
    let editor = module.editor();
    editor.move_before(place);
    editor.cast(Opcode::LLVMAddrSpaceCast, copy, ty)
}

/// Runs the kernel's body for each block that this one stands for.
fn fold(
    module: &mut Module,
    kernel: &Kernel,
    ends: &mut Ends,
    helper: LlvmValue,
) -> Result<(), String> {
    let turns = call(module, ends.start, helper, &[])?;
    let [works, count, firsts @ .., x_step, y_step, z_step] = {
        let editor = module.editor();
        editor.move_before(ends.start);
        std::array::from_fn::<_, 8, _>(|position| editor.field(turns, position as u32))
    };
    let turn = module.repeat(ends, works, count);
    let editor = module.editor();
    for &(read, axis) in &kernel.block_ids {
        editor.move_before(read);
        let moved = editor.binary(Opcode::LLVMMul, turn, [x_step, y_step, z_step][axis]);
        let id = editor.binary(Opcode::LLVMAdd, firsts[axis], moved);
        editor.replace(read, editor.resize(id, read.ty(), false));
    }
    Ok(())
}

/// Lets the loads of several turns be issued before their updates, in each innermost loop of those.
fn batch(module: &mut Module, kernel: LlvmValue, puts: &[LlvmValue], updates: u32) {
    let flow = Flow::of(kernel);
    if updates <= 1 || !flow.is_reducible() {
        return;
    }
    let mut loops = IndexMap::<Loop, Vec<LlvmValue>>::new();
    for &put in puts {
        if let Some(around) = flow.innermost_loop(put) {
            loops.entry(around).or_default().push(put);
        }
    }
    let mut batches = Vec::new();
    for (around, own) in loops.into_iter().take(MAX_BATCHED_LOOPS) {
        let is_inside = |instruction: &LlvmValue| flow.contains(around, *instruction);
        let body = Vec::from_iter(kernel.instructions().filter(is_inside));
        if puts.iter().copied().filter(is_inside).count() > own.len() || body.len() > MAX_BATCH_SIZE
        {
            continue;
        }
        // Threads that need each other must not part into a batch and a single turn.
        let needs_others = |it: &LlvmValue| it.callee().is_some() && it.declared().is_convergent;
        let turns = match body.iter().any(needs_others) {
            true => 1,
            false => (updates as usize / own.len()).clamp(1, MAX_BATCH_SIZE / body.len()),
        };
        batches.push((own, turns as u32));
    }
    drop(flow);
    for (calls, turns) in batches {
        module.batch_calls(&calls, turns);
    }
}
