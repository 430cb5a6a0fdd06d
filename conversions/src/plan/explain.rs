//! Puts a plan, or a refusal, into words.

use super::{Action, Explanation, Looping, Outcome, Plan, Planner, Refusal, Rule, parts};
use mlir_atomics_dialects::{Operation, Promise, Query};
use mlir_atomics_ir::Shape;

/// What the operation becomes, why, and by which rules. `written` is the op as the user has it.
pub fn explain(planner: &Planner, plan: &Plan, subject: &str, written: Query) -> Explanation {
    let (verdict, why) = verdict(planner, plan);
    let mut it = Explanation::new(plan.outcome(), subject, verdict, &why);
    it.note_query(&planner.target, written);

    // A loop's own compare-exchange needs no mention.
    let last = (plan.steps.iter()).position(|rule| rule.action == Action::Loop);
    let mut steps = plan.steps[..last.map_or(plan.steps.len(), |index| index + 1)].to_vec();
    // A long vector is halved by the same row many times.
    steps.dedup_by_key(|rule| std::ptr::from_ref(rule.row));
    for rule in steps {
        let action = rule.action.to_string();
        it.cite(&action, &action, rule.row);
    }
    if let Some((_, row)) = plan.rules().find_map(|&rule| planner.matches_row(rule)) {
        it.cite("lanes that are no neighbours merge too", "matches", row);
    }
    if let Some((_, row)) = plan.rules().find_map(|&rule| planner.back_off_row(rule)) {
        it.cite("the loop backs off", "back_off", row);
    }

    let mut mentioned = Vec::new();
    let is_instruction = |action| matches!(action, Action::Native | Action::Looping);
    let instructions = plan.rules().filter(|rule| is_instruction(rule.action));
    for sequence in instructions.filter_map(|rule| planner.sequence(rule.query).ok()) {
        for (section, row) in &sequence.rows {
            let costs = matches!(*section, "access" | "encoding") && !row.reason.is_empty();
            if costs && !mentioned.contains(&row.line) {
                mentioned.push(row.line);
                it.cite("mapped", section, row);
            }
        }
    }
    it
}

/// What it becomes, and the words that follow.
fn verdict(planner: &Planner, plan: &Plan) -> (&'static str, String) {
    let because = |reason: Option<&str>| reason.map_or(String::new(), |it| format!(": {it}"));
    let first_reason = because(plan.steps.iter().find_map(reason_of));
    let dividing = [Action::Split, Action::Halves, Action::ByElement];
    let native = match dividing.into_iter().any(|action| plan.has(action)) {
        true => "becomes native instructions",
        false => "becomes a native instruction",
    };
    match plan.looping() {
        _ if plan.outcome() == Outcome::Plain => ("becomes plain accesses", first_reason),
        Looping::Never if plan.has(Action::Merge) => {
            (native, ", once for the lanes that share an address".into())
        }
        Looping::Never => (native, first_reason),
        Looping::AtNan => (native, ", or a loop where it finds a NaN".into()),
        Looping::AtRowEnd => (native, ", or a loop for a word that leaves its row".into()),
        Looping::ForOneSign => (
            "becomes a load, then at most an integer instruction or a compare-exchange loop",
            String::new(),
        ),
        Looping::Always => {
            // Merging and skipping shape a loop, but the cause is in the plan without them.
            let bare = planner.plan(parts::after_load(plan.steps[0].query));
            let cause = (bare.ok().and_then(|bare| cause_of_loop(&bare))).or(cause_of_loop(plan));
            ("becomes a compare-exchange loop", because(cause))
        }
    }
}

fn reason_of(rule: &Rule) -> Option<&'static str> {
    Some(rule.row.reason.as_str()).filter(|reason| !reason.is_empty())
}

fn cause_of_loop(plan: &Plan) -> Option<&'static str> {
    let causes = |rule: &&Rule| match (rule.action, rule.query.operation) {
        (Action::Loop | Action::Looping, _) => true,
        // On the word, these are an update that no instruction does.
        (Action::Widen, Operation::Store | Operation::Cmpxchg { .. }) => true,
        (Action::Widen, Operation::Rmw(_)) => parts::on_word(rule.query).kind().is_none(),
        _ => false,
    };
    plan.rules().find(causes).and_then(reason_of)
}

impl Planner {
    /// The table's way out of a refusal, and those that depend on the op. `query` knows whether its
    /// kernel would keep `reduction`. `is_elementwise` is false for a body that mixes elements.
    pub fn refuse(&self, refusal: &Refusal, query: Query, is_elementwise: bool) -> Explanation {
        let mut it = Explanation {
            message: refusal.to_string(),
            ..Explanation::default()
        };
        it.record(&Action::Reject.to_string(), refusal.rule.row);
        let works = |query: Query| query.contradiction().is_none() && self.plan(query).is_ok();
        let lanes = query.ty.lanes();
        let padded = || Query {
            ty: query.ty.with_lanes(lanes.next_power_of_two()),
            ..query
        };
        if !lanes.is_power_of_two() && works(padded()) {
            it.message += ", or pad the vector";
        }
        let per_element = Query {
            per_element: true,
            ..query
        };
        if query.ty.shape != Shape::Scalar && is_elementwise && works(per_element) {
            it.message += ", or use per_element";
        }
        if works(query.assuming(Promise::Reduction)) {
            it.message +=
                ", or promise `reduction` if its kernel only ever updates this memory in this way";
            it.advice.push(Promise::Reduction.into());
        }
        it
    }
}
