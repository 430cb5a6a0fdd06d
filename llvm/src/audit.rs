//! `--audit`: checks the final assembly against what the mapping table requires of each atomic.

use crate::{
    module::Tag,
    output::{AuditFailure, Listing, Occurrence, Output, Requirement},
};
use indexmap::IndexMap;
use mlir_atomics_conversions::{
    analysis::Origins,
    import,
    plan::Planner,
    setup::{Settings, TargetOpKind},
};
use mlir_atomics_dialects::Operation;
use mlir_atomics_ir::{Attr, Error, Location, Op, Reported, report_all};
use std::collections::{BTreeMap, BTreeSet};

/// The atomics of a module. Those with the same requirement are one class.
#[derive(Default)]
pub struct Audit {
    classes: IndexMap<Requirement, Vec<Location>>,
}

impl Audit {
    /// Notes an op of a target's dialect, and tags the ops that it was lowered to.
    pub fn note(&mut self, source: Op, mut lowered: Vec<Op>) {
        let text = |(name, value): (String, Attr)| (name, value.as_string().unwrap_or_default());
        let kind = TargetOpKind::of(source);
        lowered.retain(|op| op.has_own_effects());
        let mut requirement = Requirement {
            kind,
            attributes: source.attrs().into_iter().map(text).collect(),
        };
        // A fence's last op may be its acquire half, which LLVM can move away from the other.
        if let (TargetOpKind::Fence, &[.., release_end, _]) = (kind, &lowered[..])
            && requirement.get("acquire").is_some()
        {
            let mut release = requirement.clone();
            release.attributes.remove("acquire");
            requirement.attributes.remove("release");
            self.tag(release, source.location(), &[release_end]);
        }
        match kind {
            TargetOpKind::Fence => drop(lowered.drain(..lowered.len().saturating_sub(1))),
            _ => lowered.retain(|op| !op.operands().is_empty()),
        }
        self.tag(requirement, source.location(), &lowered);
    }

    /// Notes the LLVM atomics that we did not lower, so that the audit judges stock LLVM on them.
    pub fn note_foreign(
        &mut self,
        root: Op,
        planner: &Planner,
        settings: &Settings,
    ) -> Result<(), Error> {
        for op in root.collect(import::llvm::is_atomic) {
            let (mut query, access) = import::llvm::read(op, settings)?;
            if let Some(access) = access {
                query.space = planner
                    .space(access.address.base.ty(), Origins::default())
                    .map_err(|cause| op.error(cause))?;
            }
            let kind = match query.operation {
                Operation::Load => TargetOpKind::Load,
                Operation::Store => TargetOpKind::Store,
                Operation::Rmw(kind) => TargetOpKind::Rmw(kind),
                Operation::Fence => TargetOpKind::Fence,
                _ => TargetOpKind::Cmpxchg,
            };
            if let Ok(sequence) = planner.sequence(query) {
                let words = sequence
                    .words
                    .iter()
                    .map(|(&name, word)| (name.into(), word.clone()));
                let attributes = words.chain(sequence.encodings.clone()).collect();
                self.tag(Requirement { kind, attributes }, op.location(), &[op]);
            }
        }
        Ok(())
    }

    fn tag(&mut self, requirement: Requirement, location: Location, ops: &[Op]) {
        let entry = self.classes.entry(requirement);
        let class = Tag::FIRST_CLASS + entry.index() as u32;
        let members = entry.or_default();
        members.push(location);
        let member = members.len().try_into().unwrap_or(0);
        ops.iter().for_each(|&op| Tag { class, member }.attach(op));
    }

    pub fn check(&self, listing: &Listing, output: &dyn Output) -> Result<(), Reported> {
        let mut found = BTreeMap::<(u32, u16), Vec<usize>>::new();
        for (index, line) in listing.lines.iter().enumerate() {
            if let Some(tag) = line.tag {
                found
                    .entry((tag.class, tag.member))
                    .or_default()
                    .push(index);
            }
        }
        let mut tags = Vec::from_iter(listing.expected.iter().map(|tag| (tag.class, tag.member)));
        tags.sort_unstable();
        report_all(tags.into_iter().filter_map(|(class, member)| {
            let (requirement, members) = self
                .classes
                .get_index((class - Tag::FIRST_CLASS) as usize)?;
            let check = |member| {
                let lines = found.get(&(class, member)).map_or(&[][..], Vec::as_slice);
                output.audit(requirement, &Occurrence { listing, lines })
            };
            // The code generator may have merged it with another of its class.
            let verdict = match check(member) {
                Err(AuditFailure::NoInstruction) if found.contains_key(&(class, 0)) => check(0),
                verdict => verdict,
            };
            let verdict = match verdict {
                Err(AuditFailure::NoInstruction) => {
                    let own = found.get(&(class, member)).map_or(&[][..], Vec::as_slice);
                    let passes = |&line: &usize| {
                        let lines = &[line];
                        (output.audit(requirement, &Occurrence { listing, lines })).is_ok()
                    };
                    let is_shared = merged_lines_after(listing, own).iter().any(passes);
                    is_shared.then_some(()).ok_or(AuditFailure::NoInstruction)
                }
                verdict => verdict,
            };
            let location = *members.get(usize::from(member).saturating_sub(1))?;
            Some(verdict.map_err(|failure| Error {
                location,
                message: format!("audit: in the final code for {output}, this atomic {failure}"),
            }))
        }))?;
        Ok(())
    }
}

/// When two paths end in the same instructions, LLVM keeps one copy, which has neither's tag. This
/// gives the untagged copies that an atomic's own lines lead straight to.
fn merged_lines_after(listing: &Listing, own: &[usize]) -> Vec<usize> {
    let (mut pending, mut seen) = (own.to_vec(), BTreeSet::new());
    while let Some(index) = pending.pop() {
        let next = listing.lines[index].jumps_to.unwrap_or(index + 1);
        let line = listing.lines.get(next);
        if line.is_some_and(|line| line.tag.is_none() && !line.is_entry) && seen.insert(next) {
            pending.push(next);
        }
    }
    Vec::from_iter((seen.into_iter()).filter(|&line| listing.lines[line].is_merged))
}
