//! Decides what a target does with an operation, from its legality table.

use crate::{Operation, Query, Sequence, Settings, Target, legalize};
use mlir_atomics_dialects::{
    Promises, Scalar, ValueType,
    ir::Type,
    table::{Facts, Row, Table},
};
use mlir_atomics_emit::SoftFloats;
use rustc_hash::FxHashMap;
use std::{cell::RefCell, fmt, hash::Hash, rc::Rc, sync::Arc};
use strum::{Display, EnumString};

/// What a row of a legality table names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    Native,
    /// One instruction to us, which LLVM or the driver turns into a loop.
    Looping,
    Plain,
    Cast,
    Negate,
    Split,
    Widen,
    Loop,
    Skip,
    LoadFirst,
    Pad,
    AsInteger,
    Merge,
    Serial,
    Reject,
}

#[derive(Clone, Copy, Debug)]
pub struct Rule {
    pub query: Query,
    pub action: Action,
    pub row: &'static Row,
}

/// What an operation ends as, from cheap to dear.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Outcome {
    /// Accesses that are not atomic, on memory that no other thread can reach.
    Plain,
    /// Atomic instructions, with no retry.
    Native,
    /// A compare-exchange loop, whoever builds it.
    Loop,
}

#[derive(Debug)]
pub struct Plan {
    /// The rules that take the operation to its main instruction.
    pub steps: Vec<Rule>,
    /// The rules of the loads, fences and further instructions that come with it.
    pub others: Vec<Rule>,
}

impl Plan {
    pub fn outcome(&self) -> Outcome {
        let outcome = |rule: &Rule| match (rule.action, rule.query.operation) {
            (Action::Plain, _) => Outcome::Plain,
            (Action::Loop | Action::Looping, _) => Outcome::Loop,
            (Action::Widen, Operation::Cmpxchg { .. }) => Outcome::Loop,
            _ => Outcome::Native,
        };
        self.rules().map(outcome).max().unwrap_or(Outcome::Native)
    }

    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.steps.iter().chain(&self.others)
    }

    pub fn has(&self, action: Action) -> bool {
        self.rules().any(|rule| rule.action == action)
    }
}

#[derive(Clone, Debug)]
pub struct Refusal {
    pub target: String,
    pub asked: Query,
    /// The rule that refuses the operation, or something that it needs.
    pub rule: Rule,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} has no {}", self.target, self.asked)?;
        if self.rule.query != self.asked {
            write!(f, ", which needs a {}", self.rule.query)?;
        }
        write!(f, ": {}", self.rule.row.reason)
    }
}

type Cache<K, V> = RefCell<FxHashMap<K, V>>;

fn cached<K: Hash + Eq, V: Clone>(cache: &Cache<K, V>, key: K, make: impl FnOnce() -> V) -> V {
    if let Some(value) = cache.borrow().get(&key) {
        return value.clone();
    }
    let value = make();
    cache.borrow_mut().insert(key, value.clone());
    value
}

/// Answers questions about one target from the tables, and remembers the answers.
pub struct Planner {
    pub target: Arc<dyn Target>,
    pub mapping: Arc<Table>,
    pub index_bitwidth: u32,
    pub soft_floats: SoftFloats,
    promises: Promises,
    exact_denormals: bool,
    facts: Facts,
    rules: Cache<Query, Rule>,
    plans: Cache<Query, Result<Rc<Plan>, Box<Refusal>>>,
    sequences: Cache<Query, Result<Rc<Sequence>, String>>,
}

impl Planner {
    pub fn new(target: Arc<dyn Target>, settings: &Settings) -> Self {
        Self {
            facts: target.facts(Facts::default().word(target.family().dialect)),
            soft_floats: target.platform().soft_floats,
            target,
            mapping: settings.mapping.clone(),
            index_bitwidth: settings.index_bitwidth,
            promises: settings.promises,
            exact_denormals: settings.exact_denormals,
            rules: Cache::default(),
            plans: Cache::default(),
            sequences: Cache::default(),
        }
    }

    pub fn dialect(&self) -> &'static str {
        self.target.family().dialect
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

    /// The first matching row of the legality table.
    pub fn rule(&self, query: Query) -> Rule {
        cached(&self.rules, query, || {
            let (table, facts) = ((self.target.family().legality)(), query.facts(self.facts()));
            let row = table.matching("", &facts).next();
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
            for (index, part) in legalize::parts(self, rule).into_iter().enumerate() {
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

    /// Adds what the run's settings and the target say about an operation.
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
                let listed = self.mapped("pointer", "bits", &self.facts().value("address", space));
                let bits = listed.and_then(|bits| bits.parse().ok()).unwrap_or(bits);
                Scalar::Pointer { space, bits }
            }
            other => other,
        };
        ValueType { element, ..ty }
    }

    pub fn value_type(&self, ty: Type) -> Result<ValueType, String> {
        ty.value_type().map(|ty| self.sized(ty))
    }
}
