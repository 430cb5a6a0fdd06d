//! Works out what `--combine-updates` must know of an LLVM module's kernels.

use super::{addresses, memory::WorkgroupMemory};
use crate::{
    input::{
        program::{LlvmProgram, defined_callee},
        sites::AtomicSite,
        vendor_atomics,
    },
    module::{Flow, LlvmBlock, LlvmValue, Module, Opcode, TypeShape},
};
use indexmap::{IndexMap, IndexSet};
use mlir_atomics_conversions::{
    analysis::{BlockUse, BlockUses, Ending, KernelAnalysis, Program, Role},
    combine::outlined::{KernelFacts, Neighbours, UpdateFacts},
};
use std::collections::{HashMap, HashSet};

/// How many earlier sets of neighbours an update is compared with.
const OPEN_SETS: usize = 8;

type Analysis<'a> = KernelAnalysis<LlvmProgram<'a>>;

/// What is needed to change a kernel later.
pub struct Kernel {
    pub(super) function: LlvmValue,
    pub(super) anchors: IndexSet<LlvmValue>,
    /// The instructions that read the block's id, each with its axis.
    pub(super) block_ids: Vec<(LlvmValue, usize)>,
}

/// Gives the kernels by their numbers, and what is known of each atomic among `updates`.
pub fn survey<'a>(
    module: &'a Module,
    analysis: &'a Analysis<'a>,
    updates: impl Iterator<Item = &'a AtomicSite>,
) -> (Vec<Kernel>, HashMap<LlvmValue, Result<UpdateFacts, String>>) {
    let mut functions = IndexMap::<LlvmValue, HashSet<LlvmValue>>::new();
    for site in updates {
        (functions.entry(site.function).or_default()).insert(site.atomic);
    }
    let memory = WorkgroupMemory::new(module, &analysis.program);
    let (mut kernels, mut facts) = (Vec::new(), HashMap::new());
    for (function, updates) in functions {
        match Survey::new(module, analysis, &memory, function, kernels.len()) {
            Ok(mut survey) => {
                for instruction in function.instructions() {
                    match updates.contains(&instruction) {
                        true => _ = facts.insert(instruction, survey.update(instruction)),
                        false => survey.pass(instruction),
                    }
                }
                kernels.push(survey.kernel);
            }
            Err(why) => facts.extend(updates.into_iter().map(|it| (it, Err(why.clone())))),
        }
    }
    (kernels, facts)
}

/// That of one kernel.
struct Survey<'a> {
    module: &'a Module,
    program: &'a LlvmProgram<'a>,
    flow: Flow,
    kernel: Kernel,
    facts: KernelFacts,
    /// The first address of each set of neighbours, since the last branch or call.
    leaders: Vec<(LlvmValue, Neighbours)>,
    sets: usize,
    /// The anchor of the last address that was turned into an integer.
    exposed: Option<LlvmValue>,
}

impl<'a> Survey<'a> {
    fn new(
        module: &'a Module,
        analysis: &'a Analysis<'a>,
        memory: &WorkgroupMemory,
        function: LlvmValue,
        number: usize,
    ) -> Result<Self, String> {
        let program = &analysis.program;
        if program.role(function) != Role::Kernel {
            return Err(format!(
                "@{} is no kernel; inline it into one",
                function.name()
            ));
        }
        if function.value_type().map(|ty| ty.shape()) != Some(TypeShape::Void) {
            return Err("its kernel returns a value".into());
        }
        let flow = Flow::of(function);
        let last_out = ending(analysis, &flow, function)? == Ending::LastOut;

        let block_ids = function
            .instructions()
            .filter_map(|it| match program.block_use(it) {
                Some(BlockUse::Id(axis)) => Some((it, axis)),
                _ => None,
            });
        let block_ids = Vec::from_iter(block_ids);
        let own_bytes = memory.bytes(function);
        let facts = KernelFacts {
            number,
            last_out,
            lists_parameters: program.is_listed(function),
            own_bytes,
            not_folded: own_folding_obstacle(program, function).or_else(|| match last_out {
                true => analysis.folding_obstacle(function, own_bytes),
                false => analysis.folding_obstacle_in_step(function),
            }),
            axes: [0, 1, 2].map(|axis| block_ids.iter().any(|&(_, read)| read == axis)),
        };
        Ok(Self {
            module,
            program,
            flow,
            kernel: Kernel {
                function,
                anchors: IndexSet::new(),
                block_ids,
            },
            facts,
            leaders: Vec::new(),
            sets: 0,
            exposed: None,
        })
    }

    /// Takes note of an instruction that is no update.
    fn pass(&mut self, instruction: LlvmValue) {
        if instruction.is_terminator() || defined_callee(instruction).is_some() {
            self.leaders.clear();
        } else if instruction.opcode() == Some(Opcode::LLVMPtrToInt) {
            let anchor = addresses::anchor_of(self.program, instruction.operands()[0]);
            self.exposed = anchor.or(self.exposed);
        }
    }

    fn update(&mut self, update: LlvmValue) -> Result<UpdateFacts, String> {
        let spelled = vendor_atomics::understood(&self.program.vendors, update);
        let address = update.operands()[spelled.map_or(0, |atomic| atomic.address.base)];
        if address.pointer_space().is_none() {
            return Err("its address is given as an integer".into());
        }
        let anchor = addresses::anchor_of(self.program, address)
            .or(self
                .exposed
                .filter(|&it| addresses::may_stand_in(it, address)))
            .ok_or("its address does not come from one kernel argument or variable")?;
        Ok(UpdateFacts {
            kernel: self.facts.clone(),
            anchor: self.kernel.anchors.insert_full(anchor).0,
            reach: addresses::reach(self.module, address, anchor),
            in_loop: self.flow.innermost_loop(update).is_some(),
            invariant: addresses::is_invariant(&self.flow, update, address, anchor),
            row: addresses::is_in_row(address),
            own_column: addresses::has_own_column(self.program, address),
            neighbours: self.neighbours(address),
        })
    }

    fn neighbours(&mut self, address: LlvmValue) -> Neighbours {
        let mut recent = self.leaders.iter().rev().take(OPEN_SETS);
        let joined = recent.find_map(|&(leader, theirs)| {
            let distance = self.module.distance(leader, address)?;
            let offset = theirs.offset.checked_add(distance)?;
            Some(Neighbours { offset, ..theirs })
        });
        joined.unwrap_or_else(|| {
            let (offset, multiple) = addresses::alignment(self.module, address);
            let own = Neighbours {
                set: self.sets,
                offset,
                multiple,
            };
            self.leaders.push((address, own));
            self.sets += 1;
            own
        })
    }
}

fn ending(analysis: &Analysis, flow: &Flow, kernel: LlvmValue) -> Result<Ending, String> {
    let returns = (kernel.instructions()).filter(|it| it.opcode() == Some(Opcode::LLVMRet));
    let returns = Vec::from_iter(returns.filter_map(LlvmValue::block));
    let [only_return, ref others @ ..] = returns[..] else {
        return Err("its kernel never returns".into());
    };
    let (entry, is_reducible) = (kernel.blocks()[0], flow.is_reducible());
    let is_on_every_path = |block: LlvmBlock| {
        block == entry || (is_reducible && others.is_empty() && flow.dominates(block, only_return))
    };
    // Assembly may have a predicate, and a callee may have a branch.
    let runs_once = |op: LlvmValue| {
        op.called_function().is_some()
            && flow.innermost_loop(op).is_none()
            && op.block().is_some_and(is_on_every_path)
    };
    analysis.ending(kernel, runs_once)
}

/// What only an LLVM module's kernel can have against folding.
fn own_folding_obstacle(program: &LlvmProgram, kernel: LlvmValue) -> Option<String> {
    if program.is_listed(kernel) {
        return Some("the kernel takes its ids as parameters".into());
    }
    let entry = kernel.blocks().first().copied();
    let is_dynamic = |it: &LlvmValue| {
        it.opcode() == Some(Opcode::LLVMAlloca)
            && (it.block() != entry || it.operands()[0].as_integer().is_none())
    };
    let slot = kernel.instructions().find(is_dynamic)?;
    let slot = program.describe(slot);
    Some(format!("{slot} would take more of the stack in each turn"))
}
