//! What is counted in a function's PTX or AMDGPU assembly.

use super::listing::{Function, pattern};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cost {
    CompareExchanges,
    Loops,
    /// Cache write-backs, and the fences and accesses that release.
    Releases,
    /// Cache invalidations, and the fences and accesses that acquire.
    Acquires,
    /// Accesses that name no address space. ptxas gives some of them a branch and a loop.
    GenericAccesses,
    CastsToGeneric,
    /// Atomic updates, less those that one lane issues for its wave.
    AtomicsPerLane,
    Instructions,
}

impl Cost {
    pub const ALL: [Self; 8] = [
        Self::CompareExchanges,
        Self::Loops,
        Self::Releases,
        Self::Acquires,
        Self::GenericAccesses,
        Self::CastsToGeneric,
        Self::AtomicsPerLane,
        Self::Instructions,
    ];

    pub fn of(self, function: &Function) -> usize {
        let count = |pattern| function.count(pattern);
        match self {
            Self::CompareExchanges => count(pattern!(r"^\S*(\.cas\.|_cmpswap|_cmpst)")),
            Self::Loops => function.back_edges,
            Self::Releases => count(pattern!(
                r"^(\S*\.(release|acq_rel|sc)\.|membar|buffer_wbl2|global_wb)"
            )),
            Self::Acquires => count(pattern!(
                r"^(\S*\.(acquire|acq_rel|sc)\.|membar|(buffer|global)_\w*inv)"
            )),
            Self::GenericAccesses => {
                let with_space =
                    pattern!(r"^(ld|st|atom|red)\S*\.(global|shared|local|const|param)");
                count(pattern!(r"^((ld|st|atom|red)\.|flat_)")) - count(with_space)
            }
            Self::CastsToGeneric => count(pattern!(r"^cvta\.(global|shared|local)")),
            Self::AtomicsPerLane => {
                let atomics = pattern!(
                    r"^(atom\.|red\.|\w+_atomic_|ds_(pk_)?(add|sub|inc|dec|min|max|and|or|xor|cmpst|\w+xchg))"
                );
                count(atomics).saturating_sub(wave_reductions(function))
            }
            Self::Instructions => function.instructions.len() - free_instructions(function),
        }
    }
}

/// LLVM's atomic optimizer numbers the lanes once for each update that it merges.
pub fn wave_reductions(function: &Function) -> usize {
    function.count(pattern!("^v_mbcnt_lo"))
}

fn free_instructions(function: &Function) -> usize {
    // Inline PTX takes its operands in registers. ptxas folds constants and offsets back in.
    let folded = pattern!(r"^(mov\.\w+\s+%\w+|add\.s64\s+%\w+, %\w+), -?\d\w*$");
    // A global address is the same number as its generic one.
    let no_op = pattern!(r"^cvta\.to\.global");
    // These follow from the schedule, not from the work.
    let hints = pattern!("^s_(delay_alu|wait_alu|clause|nop|set_inst_prefetch)");
    function.count(folded) + function.count(no_op) + function.count(hints)
}
