//! Follows every path to or from a line of final code, within its function.

use crate::instruction::Access;
use mlir_atomics_llvm::output::{Line, Listing};
use std::collections::BTreeSet;

#[derive(Clone, Copy)]
pub enum Direction {
    Back,
    Forward,
}

/// Where the paths from a line ended.
pub struct Search {
    pub goals: Vec<usize>,
    /// How many lines they passed on the way.
    pub passed: usize,
}

/// `None` if a path meets an obstacle or a call, or leaves the function, before it meets a goal.
pub fn search(
    listing: &Listing,
    start: usize,
    direction: Direction,
    is_goal: impl Fn(&Line) -> bool,
    is_obstacle: impl Fn(&Line) -> bool,
) -> Option<Search> {
    let (mut pending, mut seen, mut goals) = (vec![start], BTreeSet::new(), Vec::new());
    while let Some(from) = pending.pop() {
        let neighbours = match direction {
            Direction::Back => predecessors(listing, from)?,
            Direction::Forward => successors(listing, from)?,
        };
        for index in neighbours.into_iter().filter(|&index| seen.insert(index)) {
            let line = &listing.lines[index];
            if is_goal(line) {
                goals.push(index);
            } else if is_obstacle(line) || line.mnemonic().starts_with("bl") {
                return None;
            } else {
                pending.push(index);
            }
        }
    }
    let passed = seen.len() - goals.len();
    (!goals.is_empty()).then_some(Search { goals, passed })
}

fn predecessors(listing: &Listing, index: usize) -> Option<Vec<usize>> {
    let line = &listing.lines[index];
    let previous = index.checked_sub(1).filter(|_| !line.is_entry)?;
    let jumps = line.jumped_from.iter().copied();
    let mut found = Vec::from_iter(jumps.filter(|&from| is_branch(&listing.lines[from])));
    found.extend(falls_through(&listing.lines[previous]).then_some(previous));
    Some(found)
}

fn successors(listing: &Listing, index: usize) -> Option<Vec<usize>> {
    let line = &listing.lines[index];
    let mut found = Vec::from_iter(falls_through(line).then_some(index + 1));
    if is_branch(line) {
        found.push(line.jumps_to?);
    }
    let stays = |&next: &usize| listing.lines.get(next).is_some_and(|it| !it.is_entry);
    (!found.is_empty() && found.iter().all(stays)).then_some(found)
}

fn is_branch(line: &Line) -> bool {
    let mnemonic = line.mnemonic();
    mnemonic == "b"
        || ["b.", "cb", "tbz", "tbnz"]
            .iter()
            .any(|it| mnemonic.starts_with(it))
}

fn falls_through(line: &Line) -> bool {
    !matches!(line.mnemonic(), "b" | "br" | "ret" | "retaa" | "retab")
}

/// Whether it is an ordinary access to the stack, a constant or a symbol's address.
pub fn is_private(line: &Line) -> bool {
    let places = ["[sp", "[x29", ":got_lo12:", "@GOTPAGEOFF", "CPI"];
    Access::parse(&line.text).is_some_and(Access::is_plain)
        && places.iter().any(|it| line.text.contains(it))
}
