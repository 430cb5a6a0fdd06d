//! Checks that a target's lowering of a test allows no outcome, and no hang, that the test forbids.

mod aarch64;
mod generate;
mod lower;
mod mutate;
mod read;
mod rows;
mod semantics;
mod source;

pub use generate::Generator;
pub use mutate::{Fate, Mutant, mutants};

use crate::{
    Model, Test, Unjudged, Witness, graph, machine,
    program::{Outcome, Word},
};
use mlir_atomics::{Options, Target};
use mlir_atomics_conversions::{plan::Planner, setup::Settings};
use mlir_atomics_dialects::table::Table;
use rayon::prelude::*;
use semantics::Semantics;
use std::{collections::HashSet, fmt, sync::Arc};

/// One target for each model, and for each way that Metal and AArch64 order.
pub const MODELLED_TARGETS: [&str; 8] = [
    "x86-64-v3",
    "armv8.0",
    "neoverse-n1",
    "neoverse-v2",
    "sm_90",
    "gfx942",
    "metal-3.2",
    "metal-4.1",
];
/// Tests are lowered together, so that each distinct atomic is planned once.
const BATCH: usize = 50;

/// A test, and how its locations lie in memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Case {
    pub test: Test,
    storage: Storage,
    in_buffer: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Storage {
    Words,
    /// Each location is the second byte of a word.
    Bytes,
    /// The locations are the bytes of one word. Only RMWs write them.
    SharedWord,
    /// The locations whose bits are set have 128 bits, and the others are words.
    Wide(u8),
}

impl Storage {
    fn is_wide(self, location: usize) -> bool {
        matches!(self, Self::Wide(locations) if locations >> location & 1 == 1)
    }
}

impl From<Test> for Case {
    fn from(test: Test) -> Self {
        Self {
            test,
            storage: Storage::Words,
            in_buffer: false,
        }
    }
}

impl Case {
    fn address(&self, location: usize) -> Word {
        let location = location as Word;
        match self.storage {
            Storage::Words | Storage::Wide(_) => 4 * location,
            Storage::Bytes => 4 * location + 1,
            Storage::SharedWord => location,
        }
    }

    fn bits(&self, location: usize) -> u32 {
        match self.storage {
            Storage::Bytes | Storage::SharedWord => 8,
            wide if wide.is_wide(location) => 128,
            Storage::Words | Storage::Wide(_) => 32,
        }
    }

    fn ty(&self, location: usize) -> String {
        format!("i{}", self.bits(location))
    }

    /// The lowered test's outcome, in terms of the source's locations.
    fn source_outcome(&self, outcome: Outcome) -> Outcome {
        let mask = if self.bits(0) == 8 { 0xff } else { Word::MAX };
        let value =
            |address: Word| outcome.memory[address as usize / 4] >> (address % 4 * 8) & mask;
        Outcome {
            memory: (0..self.test.locations.len())
                .map(|location| value(self.address(location)))
                .collect(),
            ..outcome
        }
    }

    /// `None` if the test has a race, which leaves it no meaning to keep.
    fn allowed_outcomes(&self) -> Result<Option<HashSet<Outcome>>, Unjudged> {
        let (mut outcomes, mut is_racy) = (HashSet::new(), false);
        graph::explore(&self.test, Model::Scoped, &mut |outcome, races, _| {
            outcomes.insert(outcome);
            is_racy |= races;
        })?;
        Ok((!is_racy).then_some(outcomes))
    }
}

pub enum Verdict {
    Passed,
    Racy,
    Failed(Box<Counterexample>),
}

pub struct Counterexample {
    pub name: String,
    /// What the target does that the test forbids.
    pub fault: String,
    test: String,
    lowering: String,
    rows: String,
    pub execution: Witness,
}

#[derive(Clone)]
pub struct Checker {
    target: Target,
    settings: Settings,
    semantics: Semantics,
}

impl Checker {
    pub fn new(target: &Target, table: Arc<Table>) -> Result<Self, String> {
        let mut options = Options::default();
        options
            .set("target", &target.to_string())
            .map_err(|error| error.to_string())?;
        let mut settings = mlir_atomics::internal::settings(&options);
        settings.plan.mapping = table;
        let semantics = Semantics::of(&target.to_string(), &Self::planner_for(target, &settings))?;
        Ok(Self {
            target: target.clone(),
            settings,
            semantics,
        })
    }

    fn planner_for(target: &Target, settings: &Settings) -> Planner {
        Planner::new(mlir_atomics::internal::target(target), &settings.plan)
    }

    fn planner(&self) -> Planner {
        Self::planner_for(&self.target, &self.settings)
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    /// A table that was saved before the target came has no words for it.
    pub fn is_in_table(&self) -> bool {
        let planner = self.planner();
        (planner.mapping.rows("order").iter())
            .any(|row| row.settings.contains_key(planner.dialect()))
    }

    /// The name of the model that the target's code is judged by.
    pub fn model(&self) -> &'static str {
        self.semantics.model_name()
    }

    /// A verdict for each case, using every core. `progress` hears of each finished one.
    pub fn check(
        &self,
        cases: &[Case],
        progress: &(dyn Fn(&Verdict) + Sync),
    ) -> Result<Vec<Verdict>, String> {
        let batch = |cases: &[Case]| -> Result<Vec<Verdict>, String> {
            let lowered = lower::lower(self, cases, read::thread_code)?;
            cases
                .iter()
                .zip(lowered)
                .map(|(case, threads)| self.judge(case, threads).inspect(progress))
                .collect()
        };
        let batches: Vec<_> = cases.par_chunks(BATCH).map(batch).collect();
        Ok(batches
            .into_iter()
            .collect::<Result<Vec<_>, _>>()?
            .into_iter()
            .flatten()
            .collect())
    }

    fn judge(&self, case: &Case, threads: Vec<crate::program::Thread>) -> Result<Verdict, String> {
        let Some(allowed) = case.allowed_outcomes().map_err(|error| error.to_string())? else {
            return Ok(Verdict::Racy);
        };
        let (lowered, mut found) = (read::assemble(case, threads), None);
        let mut visit = |outcome: Option<Outcome>, witness: &dyn Fn() -> Witness| {
            // A litmus file has no loop, and a generated spin always ends, so any hang is a fault.
            let outcome = outcome.map(|outcome| case.source_outcome(outcome));
            if found.is_none()
                && !outcome
                    .as_ref()
                    .is_some_and(|outcome| allowed.contains(outcome))
            {
                found = Some((outcome, witness()));
            }
        };
        let explored = match self.semantics.graph_model() {
            Some(model) => graph::explore(&lowered, model, &mut |outcome, _, witness| {
                visit(Some(outcome), witness)
            }),
            None => machine::explore(&lowered, self.semantics == Semantics::Gfx942, &mut visit)
                .map_err(Unjudged::from),
        };
        let Some((outcome, execution)) = found else {
            return explored
                .map(|()| Verdict::Passed)
                .map_err(|error| error.to_string());
        };
        let ends = |outcome| format!("can end with {}", case.test.describe(&outcome));
        let types = (case.test.locations.iter().enumerate())
            .map(|(location, (name, _))| format!("{name}: {}", case.ty(location)));
        let storage = format!(
            "In {} memory, {}",
            rows::space(case),
            Vec::from_iter(types).join(", ")
        );
        Ok(Verdict::Failed(Box::new(Counterexample {
            name: case.test.name.clone(),
            fault: format!(
                "on {} it {}",
                self.target,
                outcome.map_or("can spin for ever".into(), ends)
            ),
            test: format!("{storage}\n{}", case.test),
            lowering: lower::listing(self, case)?,
            rows: rows::describe(&self.planner(), case),
            execution,
        })))
    }
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            f,
            "counterexample: {}: {}, which the source forbids",
            self.name, self.fault
        )?;
        let execution = self.execution.to_string();
        for (title, text) in [
            ("The test", &self.test),
            ("Its lowering", &self.lowering),
            ("The table rows involved", &self.rows),
            ("The execution", &execution),
        ] {
            writeln!(f, "\n{title}")?;
            text.lines().try_for_each(|line| writeln!(f, "  {line}"))?;
        }
        Ok(())
    }
}
