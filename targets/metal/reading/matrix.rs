//! Compares two versions of a Metal matrix, case by case.

use crate::{
    compare,
    operation::Operation,
    read::{self, code},
};
use std::collections::BTreeMap;

const AXES: usize = 6;

/// An operation, a type, a memory, an ordering, a scope and a version.
type Case<'t> = Vec<&'t str>;

/// Each weakening, after the targets and the other axes' values of the cases that have it.
pub fn weakenings(old: &str, new: &str) -> Vec<[String; 3]> {
    let new = BTreeMap::from_iter(outcomes(new));
    let mut found = BTreeMap::<String, [Vec<&str>; AXES]>::new();
    for (case, before) in outcomes(old) {
        for what in losses(&case, before, new.get(&case).copied()) {
            for (values, value) in found.entry(what).or_default().iter_mut().zip(&case) {
                if !values.contains(value) {
                    values.push(value);
                }
            }
        }
    }
    let finding = |(what, [axes @ .., versions]): (String, [Vec<&str>; AXES])| {
        let targets = format!("metal-{}", versions.join(" metal-"));
        let cases = axes.map(|values| values.join(" ")).join(" / ");
        [targets, cases, what]
    };
    found.into_iter().map(finding).collect()
}

fn losses(case: &Case, old: &str, new: Option<&str>) -> Vec<String> {
    match new {
        _ if new == Some(old) || old.starts_with("refused: ") => Vec::new(),
        None => vec!["the case is gone".into()],
        Some(new) if new.starts_with("refused: ") => vec![format!("now {new}")],
        Some(new) => compare::weakenings(&calls(case, old), &calls(case, new)),
    }
}

/// Each case with its calls or refusal. The first lines list the axes, for which `*` stands.
fn outcomes(text: &str) -> Vec<(Case<'_>, &str)> {
    let mut outcomes = Vec::new();
    // The legend lies between the axes and the rows.
    let rows = text.splitn(3, "\n\n").nth(2).unwrap_or_default();
    for (cells, outcome) in rows.lines().filter_map(|row| row.split_once(" =>")) {
        let mut cases = vec![Case::new()];
        for (cell, axis) in cells.trim().split(" | ").zip(text.lines()).take(AXES) {
            let values = if cell == "*" { axis } else { cell }.split(' ');
            let longer = |case: Vec<_>| values.clone().map(move |it| [&case[..], &[it]].concat());
            cases = cases.into_iter().flat_map(longer).collect();
        }
        cases.retain(|case| case.len() == AXES);
        outcomes.extend(cases.into_iter().map(|case| (case, outcome.trim())));
    }
    outcomes
}

fn calls(case: &Case, outcome: &str) -> Vec<Operation> {
    let (mut operations, mut is_loop) = (Vec::new(), false);
    for word in outcome.split(' ') {
        is_loop |= word.starts_with("loop[");
        if let Some(operation) = call(case, word.trim_start_matches("loop[")) {
            read::append(
                &mut operations,
                Operation {
                    is_loop,
                    ..operation
                },
            );
        }
        is_loop &= !word.ends_with(']');
    }
    operations
}

fn call(case: &Case, word: &str) -> Option<Operation> {
    let (name, controls) = word.trim_end_matches([')', ']']).split_once('(')?;
    // The legend's numbers, not the mapping table's: a weakened table would hide its own change.
    let controls = controls.split(',').map(|it| match (it, case[3], case[4]) {
        ("O", "acquire", _) => Some(2),
        ("O", "release", _) => Some(3),
        ("O", "acq_rel", _) => Some(4),
        ("O", "seq_cst", _) => Some(5),
        ("S", _, "thread") => Some(0),
        ("S", _, "subgroup") => Some(4),
        ("S", _, "workgroup") => Some(1),
        ("S", ..) => Some(2),
        _ => code::constant(it),
    });
    super::operation(super::kind_of(name).0, &Vec::from_iter(controls))
}
