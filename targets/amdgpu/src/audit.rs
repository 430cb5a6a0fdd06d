//! Checks cache bits, cache operations and waits, on every path through the final code.
//!
//! LLVM leaves out a wait when nothing is in flight, so a wait is required by its effect: no
//! memory instruction may reach the atomic without one.

use crate::Amdgpu;
use mlir_atomics_conversions::setup::TargetOpKind;
use mlir_atomics_llvm::output::{AuditFailure, Line, Listing, Occurrence, Requirement};
use std::collections::HashSet;

/// What counts the instructions in flight. Before gfx10, one counter has both.
#[derive(Clone, Copy, PartialEq)]
enum Counter {
    Loads,
    Stores,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Before,
    After,
}

pub fn audit(
    amdgpu: &Amdgpu,
    requirement: &Requirement,
    code: &Occurrence,
) -> Result<(), AuditFailure> {
    let space = requirement.get("space").unwrap_or_default();
    let is_access = |text: &str| {
        let mnemonic = text.split(' ').next().unwrap_or_default();
        match requirement.kind {
            TargetOpKind::Fence => text == Listing::FENCE_END,
            _ if mnemonic.starts_with("ds_") => matches!(space, "lds" | "flat"),
            _ if mnemonic.starts_with("buffer_") != (space == "buffer") => false,
            TargetOpKind::Load => is_vector_memory(mnemonic) && mnemonic.contains("_load"),
            TargetOpKind::Store => is_vector_memory(mnemonic) && mnemonic.contains("_store"),
            _ => is_vector_memory(mnemonic) && mnemonic.contains("_atomic_"),
        }
    };
    for line in code.accesses(is_access)? {
        let (site, text) = (
            Site {
                amdgpu,
                listing: code.listing,
                line,
            },
            &code.listing.lines[line].text,
        );
        // LLVM may find that a flat address is in LDS, which has no cache.
        if text.starts_with("ds_") {
            continue;
        }
        for bit in requirement
            .get("bits")
            .unwrap_or_default()
            .split_whitespace()
        {
            code.require(line, bit, has_bit(text, bit))?;
        }
        if let Some(steps) = requirement.get("release") {
            code.require(line, steps, site.releases(steps))?;
        }
        if let Some(steps) = requirement.get("acquire") {
            code.require(line, steps, site.acquires(steps))?;
        }
    }
    Ok(())
}

fn is_vector_memory(mnemonic: &str) -> bool {
    ["global_", "flat_", "buffer_"]
        .iter()
        .any(|prefix| mnemonic.starts_with(prefix))
}

fn is_access(line: &Line) -> bool {
    let mnemonic = line.mnemonic();
    is_vector_memory(mnemonic)
        && ["_load", "_store", "_atomic_"]
            .iter()
            .any(|part| mnemonic.contains(part))
}

/// A wider scope has the narrower one.
fn has_bit(text: &str, bit: &str) -> bool {
    const SCOPES: [&str; 3] = ["scope:SCOPE_SE", "scope:SCOPE_DEV", "scope:SCOPE_SYS"];
    let enough = SCOPES
        .iter()
        .position(|&scope| scope == bit)
        .map_or(&[bit][..], |index| &SCOPES[index..])
        .to_vec();
    text.split(' ').any(|word| enough.contains(&word))
}

fn performs(line: &Line, operation: &str) -> bool {
    let mut words = operation.split(' ');
    words.next() == Some(line.mnemonic()) && words.all(|bit| has_bit(&line.text, bit))
}

fn cache_operations(steps: &str) -> impl Iterator<Item = &str> {
    steps.split("; ").filter(|&step| step != "wait")
}

struct Site<'a> {
    amdgpu: &'a Amdgpu,
    listing: &'a Listing,
    line: usize,
}

impl Site<'_> {
    /// Earlier writes are written back, and that and every earlier access has finished.
    fn releases(&self, steps: &str) -> bool {
        let writes = |line: &Line| is_access(line) && !line.mnemonic().contains("_load");
        let written_back = |step| {
            self.meets(
                Direction::Before,
                |line| performs(line, step),
                writes,
                false,
            )
        };
        cache_operations(steps).all(written_back) && self.is_idle()
    }

    /// The access has finished, and then the caches are emptied, before any later load.
    fn acquires(&self, steps: &str) -> bool {
        let reads = |line: &Line| is_access(line) && !line.mnemonic().contains("_store");
        let own = &self.listing.lines[self.line];
        let Some(counter) = self.counter(own) else {
            let emptied = |step| {
                self.meets(
                    Direction::Before,
                    |line| performs(line, step),
                    is_access,
                    false,
                )
            };
            return cache_operations(steps).all(emptied) && self.has_drained(Counter::Loads);
        };
        let too_early = |line: &Line| {
            is_access(line) || cache_operations(steps).any(|step| performs(line, step))
        };
        self.meets(
            Direction::After,
            |line| self.drains(line, counter),
            too_early,
            true,
        ) && cache_operations(steps)
            .all(|step| self.meets(Direction::After, |line| performs(line, step), reads, false))
    }

    fn is_idle(&self) -> bool {
        self.has_drained(Counter::Loads) && self.has_drained(Counter::Stores)
    }

    fn has_drained(&self, counter: Counter) -> bool {
        self.meets(
            Direction::Before,
            |line| self.drains(line, counter),
            |line| self.counter(line) == Some(counter),
            true,
        )
    }

    /// The counter that waits for an access or a write-back.
    fn counter(&self, line: &Line) -> Option<Counter> {
        let mnemonic = line.mnemonic();
        if !is_access(line) && !matches!(mnemonic, "buffer_wbl2" | "global_wb") {
            return None;
        }
        let returns = mnemonic.contains("_atomic_")
            && (has_bit(&line.text, "glc") || line.text.contains("_RETURN"));
        let has_one_counter = self.amdgpu.chip.starts_with("gfx9");
        Some(
            if has_one_counter || returns || mnemonic.contains("_load") {
                Counter::Loads
            } else {
                Counter::Stores
            },
        )
    }

    fn drains(&self, line: &Line, counter: Counter) -> bool {
        let (text, mnemonic) = (line.text.as_str(), line.mnemonic());
        // From gfx12 on, the high byte of a joint wait is the vector memory's count.
        let count = text
            .rsplit_once("0x")
            .and_then(|(_, digits)| u32::from_str_radix(digits, 16).ok());
        let is_zero = count
            .is_some_and(|count| count == 0 || (mnemonic.ends_with("cnt_dscnt") && count < 0x100));
        match counter {
            Counter::Loads => {
                (mnemonic == "s_waitcnt" && text.contains("vmcnt(0)"))
                    || (mnemonic.starts_with("s_wait_loadcnt") && is_zero)
            }
            Counter::Stores => {
                (mnemonic == "s_waitcnt_vscnt" || mnemonic.starts_with("s_wait_storecnt"))
                    && is_zero
            }
        }
    }

    /// Whether every path from here meets a `goal` before an `obstacle`. A path that leaves the
    /// function first gives `at_boundary`.
    fn meets(
        &self,
        direction: Direction,
        goal: impl Fn(&Line) -> bool,
        obstacle: impl Fn(&Line) -> bool,
        at_boundary: bool,
    ) -> bool {
        let (mut pending, mut seen) = (vec![self.line], HashSet::new());
        while let Some(index) = pending.pop() {
            let (neighbours, is_boundary) = self.neighbours(index, direction);
            if is_boundary && !at_boundary {
                return false;
            }
            for next in neighbours.into_iter().filter(|&next| seen.insert(next)) {
                match &self.listing.lines[next] {
                    line if goal(line) => {}
                    line if obstacle(line) => return false,
                    _ => pending.push(next),
                }
            }
        }
        true
    }

    /// The lines that can run just before or after one, and whether the function starts or ends there.
    fn neighbours(&self, index: usize, direction: Direction) -> (Vec<usize>, bool) {
        let lines = &self.listing.lines;
        let returns = |line: &Line| {
            line.mnemonic() == "s_endpgm" || line.mnemonic().replace('_', "").starts_with("ssetpc")
        };
        let falls_through = |line: &Line| !returns(line) && line.mnemonic() != "s_branch";
        if direction == Direction::After {
            let next =
                (falls_through(&lines[index]) && index + 1 < lines.len()).then_some(index + 1);
            return (
                next.into_iter().chain(lines[index].jumps_to).collect(),
                returns(&lines[index]),
            );
        }
        let previous =
            (!lines[index].is_entry && falls_through(&lines[index - 1])).then(|| index - 1);
        (
            previous
                .into_iter()
                .chain(lines[index].jumped_from.iter().copied())
                .collect(),
            lines[index].is_entry,
        )
    }
}
