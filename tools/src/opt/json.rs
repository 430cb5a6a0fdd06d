//! What `dialect-opt` writes for other programs to read. Each object is one line.

use crate::Failure;
use mlir_atomics::{Diagnostic, Plan};
use serde_json::json;
use std::io::{self, Write};

pub fn report(diagnostic: &Diagnostic) {
    let position = diagnostic.position.as_ref();
    report_parts(diagnostic.severity(), position, &diagnostic.message);
}

pub fn report_failure(failure: &Failure) {
    match failure {
        Failure::Reported => {}
        Failure::Diagnosed(diagnostic) => report(diagnostic),
        _ => {
            let text = failure.to_string();
            report_parts("error", None, text.strip_prefix("error: ").unwrap_or(&text));
        }
    }
}

fn report_parts(severity: &str, position: Option<&(String, u32, u32)>, message: &str) {
    let position =
        position.map(|(file, line, column)| json!({"file": file, "line": line, "column": column}));
    let object = json!({"severity": severity, "position": position, "message": message});
    // With standard error closed, there is nobody to tell.
    let _ = io::stderr().write_all(format!("{object}\n").as_bytes());
}

pub fn plan(plan: &Plan) -> String {
    let object = json!({
        "outcome": format!("{:?}", plan.outcome()).to_lowercase(),
        "faster_with": Vec::from_iter(plan.faster_with().iter().map(|promise| promise.name())),
        "explanation": plan.to_string(),
    });
    format!("{object}\n")
}
