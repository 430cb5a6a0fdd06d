//! Puts a choice of sinks into words, and finds what would get the other updates combined.

use crate::{
    plan::{
        Advice, Choice, Combining, Explanation, Folding, Outcome, Planner, Shared, Withheld,
        short_name,
    },
    setup::{COMBINING_GAIN, Settings, leave_combining_advice},
};
use mlir_atomics_dialects::{
    Operation,
    Promise::{self, Reassoc, Reduction},
    Query,
    views::kind_of,
};
use mlir_atomics_ir::{Op, Reported};
use rustc_hash::{FxHashMap, FxHashSet};

pub const FORCE: &str = "--combine=on";

/// What a user could add, least first: promises, and whether `FORCE` too. Where no gain was
/// measured, nobody is asked to promise `reduction`.
const REQUESTS: [(&[Promise], bool); 5] = [
    (&[], true),
    (&[Reassoc], false),
    (&[Reassoc], true),
    (&[Reduction], false),
    (&[Reduction, Reassoc], false),
];

/// The verdict on each update that claims `reduction`. It stays empty without `--explain`.
pub struct Remarks {
    is_on: bool,
    verdicts: Vec<(Op, Explanation)>,
}

impl Remarks {
    pub fn new(settings: &Settings) -> Self {
        Self {
            is_on: settings.explain,
            verdicts: Vec::new(),
        }
    }

    pub fn add(&mut self, op: Op, verdict: impl FnOnce() -> Explanation) {
        if self.is_on {
            self.verdicts.push((op, verdict()));
        }
    }

    pub fn withhold(&mut self, op: Op, planner: &Planner, query: Query, why: &str) {
        let target = || planner.target.to_string();
        self.add(op, || {
            withheld(&target(), as_written(op, query), &why.into())
        });
    }

    /// Emits the remarks with their advice. `plan` must plan every kernel, and change none.
    pub fn emit(
        mut self,
        settings: &Settings,
        plan: impl Fn(&Settings, &mut Self) -> Result<(), Reported>,
    ) -> Result<(), Reported> {
        if !self.is_on {
            return Ok(());
        }
        let mut advice = self.find_advice(settings, plan)?;
        for (op, verdict) in &mut self.verdicts {
            if let Some(advice) = advice.remove(op) {
                verdict.advise(advice, COMBINING_GAIN);
            }
            verdict.emit_remark(*op);
        }
        // The rest claim nothing, so their only remark is the legalizer's.
        for (op, advice) in advice {
            leave_combining_advice(op, &advice);
        }
        Ok(())
    }

    fn combined(&self) -> impl Iterator<Item = Op> {
        let is_combined = |it: &&(Op, Explanation)| it.1.outcome == Some(Outcome::Combined);
        self.verdicts.iter().filter(is_combined).map(|it| it.0)
    }

    /// Plans again under each request, and gives each update the first that combines it.
    fn find_advice(
        &self,
        settings: &Settings,
        plan: impl Fn(&Settings, &mut Self) -> Result<(), Reported>,
    ) -> Result<FxHashMap<Op, Advice>, Reported> {
        let mut served = FxHashSet::from_iter(self.combined());
        let mut advice = FxHashMap::default();
        for (promises, is_forced) in REQUESTS {
            let is_wanted = match promises.contains(&Reduction) {
                // Only a whole conversion is sure to run the legalizer next.
                true => settings.only.is_some(),
                false => self.verdicts.iter().any(|(op, _)| !served.contains(op)),
            };
            let is_given = promises.iter().any(|&it| settings.plan.promises.has(it))
                || (is_forced && settings.combining == Combining::On);
            if !is_wanted || is_given {
                continue;
            }
            let mut asked = settings.clone();
            asked.plan.promises = (asked.plan.promises).union(promises.iter().copied().collect());
            if is_forced {
                asked.combining = Combining::On;
            }
            let mut trial = Self::new(&asked);
            plan(&asked, &mut trial)?;
            for op in trial.combined().filter(|&op| served.insert(op)) {
                advice.insert(op, Advice::new(promises, is_forced.then_some(FORCE)));
            }
        }
        Ok(advice)
    }
}

/// The update as the user has it, where its flush would turn a subtraction into an add.
pub fn as_written(op: Op, query: Query) -> Query {
    let operation = match query.operation {
        Operation::Rmw(_) => Operation::Rmw(kind_of(op)),
        other => other,
    };
    Query { operation, ..query }
}

pub fn withheld(target: &str, query: Query, withheld: &Withheld) -> Explanation {
    let (subject, why) = (subject(query), format!(", as {}", withheld.why));
    let mut it = Explanation::new(Outcome::Unchanged, &subject, "is not combined", &why);
    it.note_query(target, query);
    if let Some(row) = withheld.row {
        it.cite("left alone", "none", row);
    }
    it
}

pub fn subject(query: Query) -> String {
    format!("this {}", short_name(query))
}

pub fn combined(target: &str, query: Query, choice: &Choice, last_out: bool) -> Explanation {
    let verdict = match choice.shared {
        Some(_) => "is combined in workgroup memory",
        None => "is combined in a register",
    };
    let why = match choice.row.reason.as_str() {
        "" => String::new(),
        reason => format!(": {reason}"),
    };
    let mut it = Explanation::new(Outcome::Combined, &subject(query), verdict, &why);
    it.note_query(target, query);

    let shared = choice.shared.map(|(shared, _)| match shared {
        Shared::Copy { slots, copies: 1 } => format!("in a copy of {slots} slots"),
        Shared::Copy { slots, copies } => format!("in {copies} copies of {slots} slots"),
        Shared::Cache { entries } => format!("in a cache of {entries} entries"),
    });
    let stages = [
        choice.register.then(|| "in a register".into()),
        choice.runs.then(|| "across neighbouring lanes".into()),
        shared,
    ];
    let stages = Vec::from_iter(stages.into_iter().flatten()).join(", then ");
    it.cite(&format!("joined {stages},"), "combine", choice.row);
    if let Some(why) = &choice.passed_over {
        it.note(format!("an earlier rule is passed over, as {why}"));
    }
    if choice.loops_on_chip {
        it.note("workgroup memory is updated by a compare-exchange loop");
    }
    it.note(match choice.shared {
        Some(_) if last_out => "it is flushed by the last threads to leave",
        Some(_) => "it is flushed after a barrier",
        None => "it is flushed as each thread leaves",
    });
    it
}

pub fn folded(folding: Option<Folding>, obstacle: Option<&str>) -> Option<String> {
    match folding {
        Some(Folding { most, .. }) => Some(format!("one block does the work of up to {most}")),
        None => obstacle.map(|why| format!("blocks are not folded, as {why}")),
    }
}
