//! What `dialect-opt` writes for other programs to read. Each object is one line.

use crate::Failure;
use mlir_atomics::{Advice, CitedRule, Diagnostic, Note, Outcome, Plan, Promise};
use serde_json::{Value, json};
use std::io::{self, Write};

pub fn report(diagnostic: &Diagnostic) {
    let note = |it: &Note| json!({"position": position(&it.position), "message": it.message});
    let advice = |it: &Advice| json!({"promises": names(&it.promises), "flags": it.flags});
    let object = json!({
        "severity": diagnostic.severity(),
        "position": position(&diagnostic.position),
        "message": diagnostic.message,
        "notes": Value::from_iter(diagnostic.notes().iter().map(note)),
        "outcome": diagnostic.outcome().map(Outcome::name),
        "rules": rules(diagnostic.rules()),
        "promises": names(&diagnostic.promises()),
        "flags": diagnostic.flags(),
        "advice": Value::from_iter(diagnostic.advice().iter().map(advice)),
    });
    // With standard error closed, there is nobody to tell.
    let _ = io::stderr().write_all(format!("{object}\n").as_bytes());
}

pub fn report_failure(failure: &Failure) {
    match failure {
        Failure::Reported => {}
        Failure::Diagnosed(diagnostic) => report(diagnostic),
        _ => {
            let text = failure.to_string();
            report(&Diagnostic::error(
                text.strip_prefix("error: ").unwrap_or(&text),
            ));
        }
    }
}

pub fn plan(plan: &Plan) -> String {
    let object = json!({
        "outcome": plan.outcome().name(),
        "message": plan.message(),
        "notes": plan.notes(),
        "rules": rules(plan.rules()),
        "faster_with": names(plan.faster_with()),
        "explanation": plan.to_string(),
    });
    format!("{object}\n")
}

fn position(position: &Option<(String, u32, u32)>) -> Option<Value> {
    let (file, line, column) = position.as_ref()?;
    Some(json!({"file": file, "line": line, "column": column}))
}

fn rules(rules: &[CitedRule]) -> Value {
    Value::from_iter(rules.iter().map(|rule| {
        json!({"file": rule.file, "line": rule.line, "action": rule.action, "reason": rule.reason})
    }))
}

fn names(promises: &[Promise]) -> Vec<&'static str> {
    promises.iter().map(|promise| promise.name()).collect()
}
