//! Checks the semantics and scope qualifiers of the final PTX.

use mlir_atomics_conversions::setup::TargetOpKind;
use mlir_atomics_dialects::internal;
use mlir_atomics_llvm::output::{AuditFailure, Occurrence, Requirement};

const SCOPES: [&str; 4] = ["cta", "cluster", "gpu", "sys"];
const SEMANTICS: [&str; 5] = ["relaxed", "acquire", "release", "acq_rel", "sc"];

/// The instruction's name and qualifiers, without any predicate.
fn parts(text: &str) -> Vec<&str> {
    let opcode = text.split(' ').find(|word| !word.starts_with('@'));
    opcode.unwrap_or_default().split('.').collect()
}

pub fn audit(requirement: &Requirement, code: &Occurrence) -> Result<(), AuditFailure> {
    if requirement.get("compiler_only").is_some() {
        return Ok(());
    }
    let names: &[&str] = match requirement.kind {
        TargetOpKind::Load => &["ld"],
        TargetOpKind::Store => &["st"],
        TargetOpKind::Fence => &["fence"],
        TargetOpKind::Rmw(_) if requirement.get(internal::WRITE_ONLY).is_some() => &["atom", "red"],
        TargetOpKind::Rmw(_) | TargetOpKind::Cmpxchg => &["atom"],
    };
    let is_access = |text: &str| names.contains(&parts(text)[0]) && !parts(text).contains(&"param");
    let (order, scope) = (
        requirement.get("order").unwrap_or_default(),
        requirement.get("scope").unwrap_or_default(),
    );
    for line in code.accesses(is_access)? {
        let parts = parts(&code.listing.lines[line].text);
        // Without qualifiers, an `atom` is relaxed at gpu scope, and the others are not atomic.
        let given = |words: &[&'static str], default| {
            (words.iter().copied().find(|word| parts.contains(word)))
                .or((parts[0] == "atom").then_some(default))
        };
        let is_ordered = given(&SEMANTICS, "relaxed").is_some_and(|given| match (order, given) {
            ("relaxed", _) | (_, "sc") | ("acquire" | "release", "acq_rel") => true,
            _ => order == given,
        });
        code.require(line, &format!(".{order}"), is_ordered)?;
        let width = |scope| SCOPES.iter().position(|&listed| Some(listed) == scope);
        code.require(
            line,
            &format!(".{scope}"),
            width(given(&SCOPES, "gpu")) >= width(Some(scope)),
        )?;
    }
    Ok(())
}
