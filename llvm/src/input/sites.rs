//! Finds the atomics of an LLVM module, and what the kernel analysis knows of each.

use super::{program::LlvmProgram, vendor_atomics};
use crate::module::{LlvmValue, Module, Opcode};
use mlir_atomics_conversions::{
    analysis::{KernelAnalysis, Origin, Whereabouts, record_reduction_verdict},
    setup::Registry,
};
use mlir_atomics_dialects::internal;
use mlir_atomics_ir::Op;
use std::collections::HashMap;

/// Given a module's triple and one of its atomics, the instructions that a target lowers as one with
/// it, the atomic among them, in order.
pub type FindGroup = fn(&str, LlvmValue) -> Option<Vec<LlvmValue>>;

/// What moves to one helper function.
pub struct AtomicSite {
    pub function: LlvmValue,
    pub atomic: LlvmValue,
    pub group: Vec<LlvmValue>,
}

pub fn find(module: &Module, registry: Registry, finders: &[FindGroup]) -> Vec<AtomicSite> {
    let is_intrinsic = |name: String| {
        name.starts_with("julia.atomicmodify.") || registry.is_atomic_intrinsic(&name)
    };
    let vendors = registry.vendors();
    let is_atomic = |instruction: &LlvmValue| {
        let callee = instruction.callee().filter(|callee| {
            callee.is_function() && instruction.opcode() == Some(Opcode::LLVMCall)
        });
        instruction.is_atomic()
            || callee.map(LlvmValue::name).is_some_and(is_intrinsic)
            || vendor_atomics::understood(&vendors, *instruction).is_some()
    };
    let (triple, mut sites) = (module.triple(), Vec::new());
    for function in module.definitions() {
        for atomic in function.instructions().filter(is_atomic) {
            let group = finders.iter().find_map(|find| find(&triple, atomic));
            sites.push(AtomicSite {
                function,
                atomic,
                group: group.unwrap_or(vec![atomic]),
            });
        }
    }
    sites
}

/// Where each atomic that has an address points.
pub fn whereabouts(
    analysis: &KernelAnalysis<LlvmProgram>,
    sites: &[AtomicSite],
) -> HashMap<LlvmValue, Whereabouts> {
    let vendors = &analysis.program.vendors;
    let (mut atomics, mut addresses) = (Vec::new(), Vec::new());
    for site in sites {
        let vendor = vendor_atomics::understood(vendors, site.atomic);
        let is_store = site.atomic.opcode() == Some(Opcode::LLVMStore);
        let position = (vendor.as_ref()).map_or(is_store.into(), |it| it.address.base);
        if let Some(&address) = site.atomic.operands().get(position) {
            atomics.push((site.atomic, vendor.is_some()));
            addresses.push((site.function, address));
        }
    }
    let found = atomics.into_iter().zip(analysis.whereabouts(&addresses));
    HashMap::from_iter(found.map(|((atomic, is_vendors), place)| {
        // A vendor's atomic may add an offset of its own.
        let fixed = place.fixed.filter(|_| !is_vendors);
        (atomic, Whereabouts { fixed, ..place })
    }))
}

/// What a helper needs to know of the module that it leaves.
pub struct SiteFacts {
    pub helper: String,
    origins: Vec<i64>,
    merging_obstacle: String,
    reduction_obstacle: Option<String>,
    pub whereabouts: Option<Whereabouts>,
}

impl SiteFacts {
    pub fn new(
        analysis: &mut KernelAnalysis<LlvmProgram>,
        site: &AtomicSite,
        helper: LlvmValue,
        reduction_obstacle: Option<String>,
    ) -> Self {
        let mut origins = |parameter: LlvmValue| match parameter.pointer_space() {
            Some(_) => analysis.origins(parameter),
            None => Origin::Unknown.into(),
        };
        Self {
            helper: helper.name(),
            origins: Vec::from_iter(
                helper
                    .arguments()
                    .into_iter()
                    .map(|parameter| origins(parameter).bits() as i64),
            ),
            merging_obstacle: analysis.merging_obstacle(site.function).unwrap_or_default(),
            reduction_obstacle,
            whereabouts: None,
        }
    }

    pub fn attach(&self, helper: Op) {
        let context = helper.context();
        helper.set_attr(internal::ORIGINS, context.i64_array_attr(&self.origins));
        helper.set_attr(
            internal::MERGING_OBSTACLE,
            context.string_attr(&self.merging_obstacle),
        );
        record_reduction_verdict(helper, self.reduction_obstacle.as_deref());
        self.whereabouts.inspect(|place| place.attach(helper));
    }
}
