//! Decides what a target does with an operation, from its legality table.

use super::{Action, Plan, Refusal, Rule, Sequence, TargetFacts, parts, target::shared_rules};
use mlir_atomics_dialects::{
    Promises, Query, mapping,
    table::{Facts, Table},
};
use mlir_atomics_ir::{Scalar, ValueType};
use rustc_hash::FxHashMap;
use std::{cell::RefCell, hash::Hash, rc::Rc, sync::Arc};

type Cache<K, V> = RefCell<FxHashMap<K, V>>;

fn cached<K: Hash + Eq, V: Clone>(cache: &Cache<K, V>, key: K, make: impl FnOnce() -> V) -> V {
    if let Some(value) = cache.borrow().get(&key) {
        return value.clone();
    }
    let value = make();
    cache.borrow_mut().insert(key, value.clone());
    value
}

/// What a plan depends on, apart from the operation and the target.
#[derive(Clone)]
pub struct PlanOptions {
    pub mapping: Arc<Table>,
    /// The promises that hold for every atomic.
    pub promises: Promises,
    pub exact_denormals: bool,
    pub index_bitwidth: u32,
}

/// Answers questions about one target from the tables, and remembers the answers.
pub struct Planner {
    pub target: Arc<dyn TargetFacts>,
    pub mapping: Arc<Table>,
    pub index_bitwidth: u32,

    promises: Promises,
    exact_denormals: bool,
    facts: Facts,
    rules: Cache<Query, Rule>,
    plans: Cache<Query, Result<Rc<Plan>, Box<Refusal>>>,
    sequences: Cache<Query, Result<Rc<Sequence>, String>>,
}

impl Planner {
    pub fn new(target: Arc<dyn TargetFacts>, options: &PlanOptions) -> Self {
        Self {
            facts: target.facts(Facts::default().word(target.dialect())),

            target,
            mapping: options.mapping.clone(),
            index_bitwidth: options.index_bitwidth,
            promises: options.promises,
            exact_denormals: options.exact_denormals,
            rules: Cache::default(),
            plans: Cache::default(),
            sequences: Cache::default(),
        }
    }

    pub fn dialect(&self) -> &'static str {
        self.target.dialect()
    }

    /// What is true of the target.
    pub fn facts(&self) -> Facts {
        self.facts.clone()
    }

    /// A value from the mapping table.
    pub fn mapped(&self, section: &str, key: &str, facts: &Facts) -> Option<&str> {
        self.mapping
            .get(section, key, facts)
            .map(|(value, _)| value)
    }

    /// How many lanes a subgroup has, if they can merge.
    pub fn subgroup_lanes(&self) -> Option<u32> {
        self.mapped("subgroup", "lanes", &self.facts)?.parse().ok()
    }

    /// The first matching row of the legality table.
    pub fn rule(&self, query: Query) -> Rule {
        cached(&self.rules, query, || {
            let allowed = (self.subgroup_lanes()).map_or(parts::alone(query), |_| query);
            let (table, facts) = (self.target.legality(), allowed.facts(self.facts()));
            let shared = shared_rules().matching("", &facts).next();
            let row = shared.or_else(|| table.matching("", &facts).next());
            let row = row.expect("a legality table ends in a row for anything");
            let action = row.settings.keys().find_map(|word| word.parse().ok());
            let action = action.expect("a legality row names an action");
            Rule { query, action, row }
        })
    }

    /// Everything that the target does with the operation, or why it cannot.
    pub fn plan(&self, query: Query) -> Result<Rc<Plan>, Box<Refusal>> {
        cached(&self.plans, query, || {
            let rule = self.rule(query);
            let refusal = |rule| {
                let target = self.target.to_string();
                Box::new(Refusal {
                    target,
                    asked: query,
                    rule,
                })
            };
            if rule.action == Action::Reject {
                return Err(refusal(rule));
            }
            let (mut steps, mut others) = (vec![rule], Vec::new());
            for (index, part) in parts::of(self, rule).into_iter().enumerate() {
                let plan = self.plan(part).map_err(|inner| refusal(inner.rule))?;
                match index {
                    0 => steps.extend(&plan.steps),
                    _ => others.extend(&plan.steps),
                }
                others.extend(&plan.others);
            }
            Ok(Rc::new(Plan { steps, others }))
        })
    }

    /// The target's ops for a legal operation, or what the mapping table lacks.
    pub fn sequence(&self, query: Query) -> Result<Rc<Sequence>, String> {
        cached(&self.sequences, query, || {
            Sequence::of(self, query).map(Rc::new)
        })
    }

    /// Adds what the run's options and the target say about an operation.
    pub fn complete(&self, query: Query) -> Query {
        Query {
            ty: self.sized(query.ty),
            promises: query.promises.union(self.promises),
            exact_denormals: self.exact_denormals,
            ..query
        }
    }

    /// The type with the widths that indices and pointers have on this target.
    pub fn sized(&self, ty: ValueType) -> ValueType {
        let element = match ty.element {
            Scalar::Index { .. } => Scalar::Index {
                bits: self.index_bitwidth,
            },
            Scalar::Pointer { space, bits } => {
                let listed = self.mapped(
                    "pointer",
                    "bits",
                    &self.facts().value(&mapping::ADDRESS, space),
                );
                let bits = listed.and_then(|bits| bits.parse().ok()).unwrap_or(bits);
                Scalar::Pointer { space, bits }
            }
            other => other,
        };
        ValueType { element, ..ty }
    }
}
