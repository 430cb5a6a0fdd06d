//! The levels at which a case is recorded, and how it gets to each.

use crate::{case::Case, run::opt};
use mlir_atomics::{Target, internal};
use mlir_atomics_summary::{Reading, Syntax};

const TO_MEM: [&str; 2] = ["--import-atomics", "--convert-atomic-to-mem"];

pub struct Level {
    /// The snapshot's file name, without `.snap`.
    pub name: String,
    flags: Vec<String>,
    output: Output,
}

enum Output {
    Mlir,
    /// Final code, which its syntax cuts down.
    Code(Syntax),
    Source,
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
            output: Output::Mlir,
        }
    }

    /// A target's levels, from the top down.
    pub fn of(target: &str) -> Result<Vec<Self>, String> {
        let level = |name: &str, flags: &[&str], output| Self {
            name: format!("{target}.{name}"),
            flags: (TO_MEM
                .iter()
                .chain(&["--combine-updates"])
                .chain(flags)
                .map(|flag| flag.to_string()))
            .chain([format!("--target={target}")])
            .collect(),
            output,
        };
        let (legalize, select) = ("--legalize-mem", "--convert-mem-to-target");
        let &Reading { syntax, source, .. } = reading(target)?;
        let mut levels = vec![
            level("legalized", &[legalize], Output::Mlir),
            level("target", &[legalize, select], Output::Mlir),
            level(
                "llvm",
                &[legalize, select, "--convert-target-to-llvm"],
                Output::Mlir,
            ),
            level(
                "asm",
                &[&[legalize, select], syntax.emit_flags].concat(),
                Output::Code(syntax),
            ),
        ];
        levels.extend(source.map(|source| {
            let emit = format!("--emit={}", source.format);
            level(source.format, &[legalize, select, &emit], Output::Source)
        }));
        Ok(levels)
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
        let text = match (run.status, &self.output) {
            (Some(0), Output::Source) => run.text(),
            (Some(0), Output::Code(syntax)) => syntax.atomic_instructions(&run.text()),
            (Some(0), Output::Mlir) => {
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
fn reading(target: &str) -> Result<&'static Reading, String> {
    let parsed = target
        .parse::<Target>()
        .map_err(|error| error.to_string())?;
    let dialect = internal::target(&parsed).dialect();
    Reading::of_dialect(dialect)
        .ok_or_else(|| format!("no targets/*/reading is for `{dialect}`, the dialect of {target}"))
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
