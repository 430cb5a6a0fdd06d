//! Random bodies, most of them a step or two from one instruction, compute the same once lowered.
#![cfg(target_arch = "x86_64")]

use crate::support::{
    differential::{Case, Inputs, compile},
    opt,
};
use proptest::{
    prelude::*,
    sample::select,
    strategy::ValueTree,
    test_runner::{Config, RngAlgorithm, TestRng, TestRunner},
};

const BODIES: usize = 250;

type Words = &'static [&'static str];

/// What bodies of one type are made of.
#[derive(Clone, Copy)]
struct Vocabulary {
    ty: &'static str,
    wide: &'static str,
    constants: Words,
    ops: Words,
    compare: &'static str,
    predicates: Words,
    extensions: Words,
    truncation: &'static str,
}

const fn integers(ty: &'static str) -> Vocabulary {
    Vocabulary {
        ty,
        wide: "i64",
        constants: &["0", "1", "-1", "127", "-128"],
        ops: &[
            "addi", "subi", "addi", "subi", "andi", "ori", "xori", "maxsi", "minsi", "maxui",
            "minui", "muli",
        ],
        compare: "cmpi",
        predicates: &[
            "eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge",
        ],
        extensions: &["extsi", "extui"],
        truncation: "trunci",
    }
}

// Without `maxnumf`: a later step could turn its choice of zero into any difference.
const fn floats(ty: &'static str, wide: &'static str) -> Vocabulary {
    Vocabulary {
        ty,
        wide,
        constants: &["0.0", "-0.0", "1.0", "-2.5"],
        ops: &["addf", "addf", "subf", "mulf", "maximumf", "minimumf"],
        compare: "cmpf",
        predicates: &[
            "oeq", "one", "olt", "ole", "ogt", "oge", "ult", "ugt", "uge", "une",
        ],
        extensions: &["extf"],
        truncation: "truncf",
    }
}

#[derive(Clone, Debug)]
enum Term {
    Named(&'static str),
    Constant(&'static str),
    Binary(&'static str, Box<[Term; 2]>),
    /// An op on operands that are each extended, whose result is truncated.
    Widened(&'static str, [&'static str; 2], Box<[Term; 2]>),
    Choice(Spelling, Condition, Box<[Term; 2]>),
}

#[derive(Clone, Copy, Debug)]
enum Spelling {
    Select,
    If,
    Branches,
}

#[derive(Clone, Debug)]
enum Condition {
    Captured,
    Compare(&'static str, Box<[Term; 2]>),
}

fn captured(words: Vocabulary) -> BoxedStrategy<Term> {
    let named = select(&["%a", "%a", "%b"][..]).prop_map(Term::Named);
    prop_oneof![3 => named, 1 => select(words.constants).prop_map(Term::Constant)].boxed()
}

/// Two terms in either order.
fn pair(first: BoxedStrategy<Term>, second: BoxedStrategy<Term>) -> BoxedStrategy<Box<[Term; 2]>> {
    let order = |(first, second, swap)| {
        Box::new(if swap {
            [second, first]
        } else {
            [first, second]
        })
    };
    (first, second, prop::bool::weighted(0.3))
        .prop_map(order)
        .boxed()
}

fn condition(words: Vocabulary) -> impl Strategy<Value = Condition> {
    let compared = (
        select(words.predicates),
        pair(Just(Term::Named("%x")).boxed(), captured(words)),
    );
    prop_oneof![
        Just(Condition::Captured),
        compared.prop_map(|(predicate, terms)| Condition::Compare(predicate, terms))
    ]
}

/// A term of the old value.
fn term(words: Vocabulary, depth: u32) -> BoxedStrategy<Term> {
    let old = Just(Term::Named("%x")).boxed();
    if depth == 0 {
        return old;
    }
    let (inner, op) = (term(words, depth - 1), || select(words.ops));
    let operands = || pair(inner.clone(), captured(words));
    let spelling = || select(&[Spelling::Select, Spelling::If, Spelling::Branches][..]);
    let extensions = [select(words.extensions), select(words.extensions)];
    let chain = (op(), operands(), captured(words))
        .prop_map(|(op, terms, last)| Term::Binary(op, Box::new([Term::Binary(op, terms), last])));
    let extreme = (
        spelling(),
        select(words.predicates),
        operands(),
        any::<bool>(),
    )
        .prop_map(|(spelling, predicate, terms, swap)| {
            let mut arms = terms.clone();
            arms.rotate_left(usize::from(swap));
            Term::Choice(spelling, Condition::Compare(predicate, terms), arms)
        });
    let arms = prop_oneof![3 => pair(inner.clone(), inner.clone()), 1 => operands()];
    prop_oneof![
        2 => old,
        6 => (op(), operands()).prop_map(|(op, terms)| Term::Binary(op, terms)),
        2 => chain,
        1 => (op(), pair(inner.clone(), inner.clone())).prop_map(|(op, terms)| Term::Binary(op, terms)),
        2 => (op(), extensions, operands()).prop_map(|(op, casts, terms)| Term::Widened(op, casts, terms)),
        2 => extreme,
        3 => (spelling(), condition(words), arms).prop_map(|(spelling, test, arms)| Term::Choice(spelling, test, arms)),
    ]
    .boxed()
}

struct Writer {
    words: Vocabulary,
    text: String,
    values: usize,
}

impl Writer {
    fn define(&mut self, op: &str) -> String {
        self.values += 1;
        self.text += &format!("%v{} = {op}\n", self.values);
        format!("%v{}", self.values)
    }

    fn condition(&mut self, condition: &Condition) -> String {
        let Condition::Compare(predicate, terms) = condition else {
            return "%c".into();
        };
        let [left, right] = terms.each_ref().map(|term| self.term(term));
        self.define(&format!(
            "arith.{} {predicate}, {left}, {right} : $T",
            self.words.compare
        ))
    }

    /// The term's own code, which yields it.
    fn arm(&mut self, term: &Term) -> String {
        let outer = std::mem::take(&mut self.text);
        let value = self.term(term);
        format!(
            "{}scf.yield {value} : $T\n",
            std::mem::replace(&mut self.text, outer)
        )
    }

    fn term(&mut self, term: &Term) -> String {
        let op = match term {
            Term::Named(name) => return (*name).into(),
            Term::Constant(value) => format!("arith.constant {value} : $T"),
            Term::Binary(op, terms) => {
                let [left, right] = terms.each_ref().map(|term| self.term(term));
                format!("arith.{op} {left}, {right} : $T")
            }
            Term::Widened(op, extensions, terms) => {
                let Vocabulary {
                    wide, truncation, ..
                } = self.words;
                let [left, right] = [0, 1].map(|side| {
                    let narrow = self.term(&terms[side]);
                    self.define(&format!(
                        "arith.{} {narrow} : $T to {wide}",
                        extensions[side]
                    ))
                });
                let result = self.define(&format!("arith.{op} {left}, {right} : {wide}"));
                format!("arith.{truncation} {result} : {wide} to $T")
            }
            Term::Choice(spelling, condition, arms) => self.choice(*spelling, condition, arms),
        };
        self.define(&op)
    }

    fn choice(&mut self, spelling: Spelling, condition: &Condition, arms: &[Term; 2]) -> String {
        let test = self.condition(condition);
        let [then, otherwise] = arms.each_ref().map(|arm| match spelling {
            Spelling::Select => self.term(arm),
            _ => self.arm(arm),
        });
        match spelling {
            Spelling::Select => format!("arith.select {test}, {then}, {otherwise} : $T"),
            Spelling::If => format!("scf.if {test} -> $T {{\n{then}}} else {{\n{otherwise}}}"),
            Spelling::Branches => format!(
                "scf.execute_region -> $T {{\ncf.cond_br {test}, ^then, ^else\n^then:\n{then}^else:\n{otherwise}}}"
            ),
        }
    }
}

fn case(words: Vocabulary, result: &Term, guard: Option<&Condition>) -> Case {
    let mut writer = Writer {
        words,
        text: String::new(),
        values: 0,
    };
    let value = writer.term(result);
    let guard = guard.map_or(String::new(), |guard| {
        format!(" if {}", writer.condition(guard))
    });
    let body = format!("{}atomic.yield {value}{guard} : $T", writer.text);
    Case::new(words.ty, &body).with(|case| case.inputs = Inputs::Quick)
}

/// Bodies are compiled in one batch, and are small enough to read without shrinking.
fn check_random_bodies(vocabularies: &[Vocabulary], folded_percent: usize) {
    let seeded = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let mut runner = TestRunner::new_with_rng(Config::default(), seeded);
    let bodies = |&words: &Vocabulary| {
        let result = prop_oneof![4 => term(words, 1), 6 => term(words, 2), 1 => term(words, 3), 1 => captured(words)];
        (
            words,
            (result, prop::option::weighted(0.15, condition(words))),
        )
    };
    let strategies: Vec<_> = vocabularies.iter().map(bodies).collect();
    let draw = strategies
        .iter()
        .cycle()
        .take(BODIES)
        .map(|(words, strategy)| {
            let (result, guard) = strategy.new_tree(&mut runner).unwrap().current();
            case(*words, &result, guard.as_ref())
        });
    let cases: Vec<_> = draw.collect();

    let functions = cases
        .iter()
        .enumerate()
        .map(|(number, case)| case.function(&format!("body{number}")));
    let lowered = opt(&["--convert-atomic-to-mem"], functions.collect::<String>()).success();
    let folded = BODIES - lowered.matches("mem.update").count();
    assert!(
        folded * 100 >= BODIES * folded_percent,
        "only {folded} of {BODIES} folded"
    );
    for compiled in compile(cases, &["x86-64-v3", "metal-4.1"]) {
        compiled.check();
    }
}

#[test]
fn integer_bodies() {
    check_random_bodies(&[integers("i8"), integers("i32"), integers("i32")], 30);
}

#[test]
fn float_bodies() {
    check_random_bodies(
        &[
            floats("f16", "f32"),
            floats("f32", "f64"),
            floats("f32", "f64"),
        ],
        20,
    );
}
