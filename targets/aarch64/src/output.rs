//! The way from upstream's dialects to an ELF or Mach-O object.

use crate::cpu::{AArch64, System, llvm_cpu_has};
use mlir_atomics_llvm::{
    module::{LlvmValue, Module, TypeShape},
    output::{AuditFailure, Occurrence, Output, Platform, Requirement},
};

/// The extensions after LSE2 bring sequences that nothing here has checked.
const LATER_EXTENSIONS: [&str; 3] = ["lse128", "lsfe", "rcpc3"];
const WITHOUT_LATER_EXTENSIONS: &str = "-lse128,-lsfe,-rcpc3";

impl Output for AArch64 {
    fn platform(&self) -> Platform {
        let has = |feature| llvm_cpu_has(self.llvm_cpu(), feature) == Some(true);
        let has_later = LATER_EXTENSIONS.into_iter().any(has);
        Platform {
            triple: self.system.triple().into(),
            cpu: self.llvm_cpu().into(),
            features: if has_later {
                WITHOUT_LATER_EXTENSIONS
            } else {
                ""
            }
            .into(),
            mapping_key: "a64",
            ..Platform::default()
        }
    }

    fn complete_module(&self, module: &mut Module) -> Result<(), String> {
        self.check_system(&module.triple())?;
        self.check_wide_loads(&module.definitions())
    }

    fn comment_starts(&self) -> &'static [&'static str] {
        match self.system {
            System::Linux => &["//"],
            System::MacOs => &[";"],
        }
    }

    fn audit(&self, requirement: &Requirement, code: &Occurrence) -> Result<(), AuditFailure> {
        crate::audit::audit(requirement, code, self.has("lse2"))
    }
}

impl AArch64 {
    /// The systems pass arguments differently, so a module cannot move from one to another.
    fn check_system(&self, triple: &str) -> Result<(), String> {
        match System::of_triple(triple) {
            Some(system) if system == self.system => Ok(()),
            Some(system) => Err(format!(
                "the module is for {triple}, but {self} is a target for {}; pass --target={}",
                self.system.name(),
                self.name_on(system)
            )),
            None => Err(format!(
                "the module is for {triple}; compile the source for {} or {}",
                System::Linux.triple(),
                System::MacOs.triple()
            )),
        }
    }

    /// The mapping table mends LSE2's load only where the target has LSE2. A function that names a
    /// newer CPU would get the weak load, and so would whatever is inlined into it.
    fn check_wide_loads(&self, functions: &[LlvmValue]) -> Result<(), String> {
        let is_wide_load = |it: LlvmValue| {
            it.is_seq_cst_load() && it.ty().shape() == TypeShape::Integer { bits: 128 }
        };
        let mut instructions = functions.iter().flat_map(|it| it.instructions());
        if self.has("lse2") || !instructions.any(is_wide_load) {
            return Ok(());
        }
        match functions.iter().find(|&&function| names_lse2(function)) {
            None => Ok(()),
            Some(function) => Err(format!(
                "@{} is for a CPU with LSE2, where a 128-bit seq_cst load needs a fence that {self} \
                 does not; pass that CPU as --target",
                function.name()
            )),
        }
    }
}

/// Whether the function's own CPU or features bring LSE2, which is part of Armv8.4.
fn names_lse2(function: LlvmValue) -> bool {
    let implies_it = |feature: &str| {
        matches!(feature, "+lse2" | "+v8r")
            || feature.starts_with("+v9")
            || ("+v8.4a"..="+v8.9a").contains(&feature)
    };
    let attribute = |key| function.string_attribute(key);
    attribute("target-cpu").is_some_and(|cpu| llvm_cpu_has(&cpu, "lse2") == Some(true))
        || attribute("target-features").is_some_and(|list| list.split(',').any(implies_it))
}
