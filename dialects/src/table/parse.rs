//! Reads a table's text.

use super::{Row, Table, facts::Term};
use indexmap::IndexMap;
use pest::{Parser, error::LineColLocation, iterators::Pair};
use std::{cmp::Ordering::*, sync::Arc};

/// pest gives up where little stack is left, as on a host's small thread.
const PARSER_STACK: usize = 256 << 10;

#[derive(pest_derive::Parser)]
#[grammar = "table/grammar.pest"]
struct Grammar;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{file}:{line}:{column}: error: {message}")]
pub struct TableError {
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub message: String,
}

impl Table {
    /// Checks only the syntax. A `Schema` checks the words.
    pub fn parse(file: &str, text: &str) -> Result<Table, TableError> {
        let text = text.trim_start_matches('\u{feff}');
        let parse = || Grammar::parse(Rule::table, text);
        let parsed =
            stacker::maybe_grow(PARSER_STACK, 2 * PARSER_STACK, parse).map_err(|error| {
                let (LineColLocation::Pos((line, column))
                | LineColLocation::Span((line, column), _)) = error.line_col;
                TableError {
                    file: file.into(),
                    line,
                    column,
                    message: format!("{}; a row is `terms => settings`", error.variant.message()),
                }
            })?;

        let file = Arc::from(file);
        let mut sections = IndexMap::<String, Vec<Row>>::new();
        let mut section = "";
        for item in parsed.flat_map(Pair::into_inner) {
            match item.as_rule() {
                Rule::section => section = item.into_inner().as_str(),
                Rule::row => (sections.entry(section.into()).or_default()).push(row(item, &file)?),
                _ => {}
            }
        }
        Ok(Table { sections })
    }
}

fn row(pair: Pair<Rule>, file: &Arc<str>) -> Result<Row, TableError> {
    let mut row = Row {
        terms: Vec::new(),
        settings: IndexMap::new(),
        reason: String::new(),
        pattern: String::new(),
        file: file.clone(),
        line: pair.line_col().0,
    };
    let mut pattern = Vec::new();
    for part in pair.into_inner() {
        match part.as_rule() {
            Rule::term => {
                pattern.push(part.as_str());
                row.terms.push(term(part));
            }
            Rule::setting => {
                let mut words = part.into_inner().map(|word| word.as_str().to_owned());
                let key = words.next().unwrap_or_default();
                if row.settings.contains_key(&key) {
                    return Err(row.error(format!("`{key}` is set twice")));
                }
                row.settings.insert(key, words.next().unwrap_or_default());
            }
            _ => row.reason = part.into_inner().as_str().into(),
        }
    }
    row.pattern = pattern.join(" ");
    Ok(row)
}

fn term(pair: Pair<Rule>) -> Term {
    let (mut key, mut relation, mut choices) = (None, "=", Vec::<String>::new());
    for part in pair.into_inner() {
        match part.as_rule() {
            Rule::word => key = Some(part.as_str().to_owned()),
            Rule::not | Rule::relation => relation = part.as_str(),
            _ => choices.extend(part.into_inner().map(|word| word.as_str().into())),
        }
    }
    let orders = match relation {
        "<" => vec![Less],
        "<=" => vec![Less, Equal],
        ">" => vec![Greater],
        ">=" => vec![Greater, Equal],
        _ => vec![],
    };
    Term {
        key,
        negated: relation.starts_with('!'),
        orders,
        choices,
    }
}
