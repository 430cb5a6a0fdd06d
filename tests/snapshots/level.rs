//! The levels at which a case is recorded, and how it gets to each.

use crate::{case::Case, run::opt};
use mlir_atomics::{Target, internal};
use mlir_atomics_summary::{Reading, Syntax};

const TO_MEM: [&str; 2] = ["--import-atomics", "--convert-atomic-to-mem"];

pub struct Level {
    /// The snapshot's file name, without `.snap`.
    pub name: String,
    flags: Vec<String>,
    /// The syntax of the output, unless it is MLIR.
    code: Option<Syntax>,
}

/// What a snapshot holds.
pub struct Lowered {
    pub text: String,
    pub is_refusal: bool,
}

impl Level {
    /// The level that no target has a say in.
    pub fn mem() -> Self {
        Self {
            name: "mem".into(),
            flags: TO_MEM.map(String::from).into(),
            code: None,
        }
    }

    /// A target's levels, from the top down.
    pub fn of(target: &str) -> Result<Vec<Self>, String> {
        let level = |name: &str, flags: &[&str], code| Self {
            name: format!("{target}.{name}"),
            flags: (TO_MEM.iter().chain(flags).map(|flag| flag.to_string()))
                .chain([format!("--target={target}")])
                .collect(),
            code,
        };
        let (legalize, select) = ("--legalize-mem", "--convert-mem-to-target");
        let syntax = syntax(target)?;
        Ok(vec![
            level("legalized", &[legalize], None),
            level("target", &[legalize, select], None),
            level(
                "llvm",
                &[legalize, select, "--convert-target-to-llvm"],
                None,
            ),
            level(
                "asm",
                &[&[legalize, select], syntax.emit_flags].concat(),
                Some(syntax),
            ),
        ])
    }

    /// The case goes through standard input, so that no path reaches a snapshot.
    pub fn lower(&self, case: &Case) -> Result<Lowered, String> {
        let flags: Vec<_> = self
            .flags
            .iter()
            .chain(&case.flags)
            .map(String::as_str)
            .collect();
        let run = opt(&flags, &case.source);
        let text = match (run.status, &self.code) {
            (Some(0), Some(syntax)) => syntax.atomic_instructions(&run.text()),
            (Some(0), None) => {
                check_round_trip(&run.text(), case)
                    .map_err(|why| format!("{}: {why}", self.name))?;
                // Remarks, if the case asks for them.
                run.stderr.clone() + &run.text()
            }
            (Some(1), _) => run.stderr,
            (status, _) => return Err(format!("{}: status {status:?}\n{}", self.name, run.stderr)),
        };
        let is_refusal = run.status != Some(0);
        Ok(Lowered { text, is_refusal })
    }
}

/// The library says which family a target is of.
fn syntax(target: &str) -> Result<Syntax, String> {
    let parsed = target
        .parse::<Target>()
        .map_err(|error| error.to_string())?;
    let dialect = internal::target(&parsed).dialect();
    let reading = Reading::of_dialect(dialect).ok_or_else(|| {
        format!("no targets/*/reading is for `{dialect}`, the dialect of {target}")
    })?;
    Ok(reading.syntax)
}

fn check_round_trip(text: &str, case: &Case) -> Result<(), String> {
    let flags: Vec<_> = case.flags.iter().map(String::as_str).collect();
    let syntax_flags = flags.into_iter().filter(|flag| {
        *flag == "--allow-unregistered-dialect" || flag.starts_with("--mlir-print-")
    });
    let again = opt(&syntax_flags.collect::<Vec<_>>(), text);
    match again.status {
        Some(0) if again.text() == text => Ok(()),
        Some(0) => Err(format!(
            "it prints differently once parsed:\n{text}\n{}",
            again.text()
        )),
        _ => Err(format!("it does not parse back:\n{}", again.stderr)),
    }
}
