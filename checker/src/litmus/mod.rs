//! Litmus files in herd's style: C, OpenCL, x86, PTX and AArch64.

mod aarch64;
mod c;
mod condition;
mod reader;
mod table;

use crate::{Fault, Model, Test, Unjudged, graph};
use condition::Condition;
use pest::{Parser, error::LineColLocation};
use reader::{Reader, Slot};
use std::collections::BTreeSet;
pub(crate) use table::ptx_mode;

const MAX_BYTES: usize = 64 * 1024;
const MAX_NESTING: usize = 32;
const MAX_THREADS: usize = 8;
/// Locations, accesses and fences.
const MAX_EVENTS: usize = 64;

#[derive(pest_derive::Parser)]
#[grammar = "litmus/grammar.pest"]
struct Grammar;

type Pair<'t> = pest::iterators::Pair<'t, Rule>;

#[derive(Debug, thiserror::Error)]
#[error("{line}:{column}: error: {message}")]
pub struct Error {
    line: usize,
    column: usize,
    message: String,
}

impl Error {
    /// About the test as a whole.
    pub fn whole(message: impl ToString) -> Self {
        Self {
            line: 1,
            column: 1,
            message: message.to_string(),
        }
    }

    fn at(pair: &Pair, message: impl Into<String>) -> Self {
        let (line, column) = pair.line_col();
        Self {
            line,
            column,
            message: message.into(),
        }
    }
}

impl From<Unjudged> for Error {
    fn from(error: Unjudged) -> Self {
        match error {
            Unjudged::TooLarge(error) => Self::whole(error),
            Unjudged::Fault(Fault {
                line,
                column,
                reason,
            }) => Self {
                line,
                column,
                message: reason.into(),
            },
        }
    }
}

pub struct Litmus {
    pub test: Test,
    /// The models that give its language a meaning.
    models: &'static [Model],
    condition: Option<Condition>,
    /// What tells final states apart.
    shown: Vec<Slot>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Verdict {
    /// `None` for a test without a final condition.
    pub holds: Option<bool>,
    pub is_racy: bool,
    /// The final states that differ in what the condition and `locations` name.
    pub states: usize,
}

impl Litmus {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let text = text.trim_start_matches('\u{feff}');
        refuse_excess(text)?;
        let file = Grammar::parse(Rule::file, text).map_err(|error| {
            let (LineColLocation::Pos((line, column)) | LineColLocation::Span((line, column), _)) =
                error.line_col;
            let message = format!(
                "{}; litmus files are C, OPENCL, X86, PTX or AArch64, without loops, arrays or barriers",
                error.variant.message()
            );
            Error {
                line,
                column,
                message,
            }
        })?;
        let mut parts = file.flat_map(Pair::into_inner).peekable();
        let mut body = next(&mut parts).into_inner();
        let (language, preamble, init) = (next(&mut body), next(&mut body), next(&mut body));
        let mut reader = Reader::default();
        reader.test.name = preamble
            .as_str()
            .split_whitespace()
            .next()
            .unwrap_or_default()
            .into();
        reader.is_aarch64 = language.as_rule() == Rule::arm_language;
        let models: &[Model] = match language.as_str() {
            _ if reader.is_aarch64 => &[Model::Aarch64],
            "PTX" => &[Model::Ptx],
            "X86" | "X86_64" => &[Model::Tso],
            _ => &[Model::Rc11, Model::Scoped],
        };
        match language.as_rule() {
            Rule::c_language => c::read(&mut reader, language.as_str() == "OPENCL", init, body)?,
            _ => table::read(&mut reader, language.as_str(), init, body)?,
        }
        let listed = parts.next_if(|part| part.as_rule() == Rule::locations);
        // A listed place that the test never touches is the same in every state.
        let listed = listed.into_iter().flat_map(Pair::into_inner);
        let mut shown = Vec::from_iter(listed.filter_map(|place| reader.slot(&place).ok()));
        let quantifier = next(&mut parts);
        let condition = parts
            .next()
            .map(|formula| Condition::read(&reader, &quantifier, formula))
            .transpose()?;
        shown.extend(condition.iter().flat_map(Condition::slots));
        Ok(Self {
            test: reader.finish(),
            models,
            condition,
            shown,
        })
    }

    pub fn require(&self, model: Model) -> Result<(), Error> {
        match self.models.contains(&model) {
            true => Ok(()),
            false => Err(Error::whole(format!(
                "the {model} model is not for this language; {} is",
                self.models[0]
            ))),
        }
    }

    pub fn judge(&self, model: Model) -> Result<Verdict, Error> {
        self.require(model)?;
        let (mut outcomes, mut is_racy) = (BTreeSet::new(), false);
        graph::explore(&self.test, model, &mut |outcome, races, _| {
            outcomes.insert(outcome);
            is_racy |= races;
        })?;
        let state = |outcome| {
            Vec::from_iter((self.shown.iter()).map(|&slot| condition::value(slot, outcome)))
        };
        Ok(Verdict {
            holds: self
                .condition
                .as_ref()
                .map(|condition| condition.holds(outcomes.iter())),
            is_racy,
            states: outcomes.iter().map(state).collect::<BTreeSet<_>>().len(),
        })
    }
}

/// A part that the grammar guarantees.
fn next<'t>(parts: &mut impl Iterator<Item = Pair<'t>>) -> Pair<'t> {
    parts.next().expect("the grammar has this part")
}

/// Keeps the parser's stack and its backtracking small.
fn refuse_excess(text: &str) -> Result<(), Error> {
    if text.len() > MAX_BYTES {
        return Err(Error::whole(format!(
            "a litmus file may have {MAX_BYTES} bytes"
        )));
    }
    let (mut depth, mut prefixes) = (0usize, 0);
    for (line, text) in (1..).zip(text.lines()) {
        prefixes += text.matches("if").count() + text.matches('~').count();
        for (column, character) in (1..).zip(text.chars()) {
            depth = (depth + usize::from("({".contains(character)))
                .saturating_sub(")}".contains(character).into());
            if depth > MAX_NESTING || prefixes > 8 * MAX_NESTING {
                return Err(Error {
                    line,
                    column,
                    message: "this is nested too deeply for a litmus test".into(),
                });
            }
        }
    }
    Ok(())
}
