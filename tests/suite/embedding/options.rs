//! The typed setters, `Options::set`, the flags and a pass's braces all say the same.

use crate::support::{MULTIPLY, assert_contains, opt, update_with};
use mlir_atomics::{
    Denial, IndexWidth, Mode, Options, Ordering, Pass, Promise, Scope, add_pass,
    internal::{self, OPTIONS},
    melior::{Context, pass::PassManager},
};
use std::{collections::BTreeSet, path::Path};

type Setter = fn(&mut Options) -> &mut Options;

/// No value here is its option's default.
const CASES: &[(&str, &str, Setter)] = &[
    ("target", "gfx90a:xnack+", |o| {
        o.target("gfx90a:xnack+".parse().unwrap())
    }),
    ("assume", "reassoc,no_nan", |o| {
        o.assume([Promise::NoNan, Promise::Reassoc])
    }),
    ("exact-denormals", "true", |o| o.exact_denormals(true)),
    ("explain", "true", |o| o.explain(true)),
    ("deny", "cas-loop", |o| o.deny([Denial::CasLoop])),
    ("deny", "order-dependent", |o| {
        o.deny([Denial::OrderDependent])
    }),
    ("deny", "cas-loop,order-dependent", |o| {
        o.deny([Denial::OrderDependent]).deny([Denial::CasLoop])
    }),
    ("audit", "true", |o| o.audit(true)),
    ("link", "a b,{c}.bc", |o| o.link("a b,{c}.bc")),
    ("merge-lanes", "on", |o| o.merge_lanes(Mode::On)),
    ("merge-lanes", "off", |o| o.merge_lanes(Mode::Off)),
    ("combine", "on", |o| o.combine(Mode::On)),
    ("combine", "off", |o| o.combine(Mode::Off)),
    ("index-bitwidth", "32", |o| {
        o.index_bitwidth(IndexWidth::Bits32)
    }),
    ("import-ordering", "relaxed", |o| {
        o.import_ordering(Ordering::Relaxed)
    }),
    ("import-scope", "device", |o| o.import_scope(Scope::Device)),
];

/// What the passes read, without going through the table of options.
fn effect(options: &Options) -> String {
    let s = internal::settings(options);
    let plan = &s.plan;
    format!(
        "{:?} {:?} {:?} {:?}",
        s.target.map(|target| target.to_string()),
        (plan.promises, plan.exact_denormals, plan.index_bitwidth),
        (s.explain, s.deny_loops, s.deny_order_dependent, s.audit),
        (
            s.link,
            s.merging,
            s.combining,
            s.import_ordering,
            s.import_scope
        ),
    )
}

#[test]
fn every_option_has_a_typed_setter_that_agrees_with_set() {
    let mut effects = BTreeSet::from([effect(&Options::default())]);
    for (name, value, setter) in CASES {
        let typed = effect(setter(&mut Options::default()));
        assert_eq!(typed, effect(Options::default().set(name, value).unwrap()));
        assert!(effects.insert(typed), "{name}={value} does nothing new");
    }
    assert_eq!(
        BTreeSet::from_iter(CASES.iter().map(|case| case.0)),
        BTreeSet::from_iter(OPTIONS.iter().map(|option| option.name)),
    );
}

#[test]
fn a_pass_gets_what_a_setter_set() {
    let context = Context::new();
    for (name, value, setter) in CASES {
        let manager = PassManager::new(&context);
        let passes = manager.as_operation_pass_manager();
        add_pass(passes, Pass::LegalizeMem, setter(&mut Options::default())).unwrap();
        let pipeline = passes.to_string().replace("={", "=");
        let pair = format!("{name}={value}");
        let is_there = pipeline.split([' ', '{', '}']).any(|word| word == pair);
        assert_eq!(is_there, *name != "link", "{pair} in {pipeline}");
    }
}

#[test]
fn files_add_up_and_promises_are_replaced() {
    let mut options = Options::default();
    options.link("a.bc").set("link", "b.bc").unwrap();
    options
        .assume([Promise::NoNan])
        .set("assume", "reassoc")
        .unwrap();
    let settings = internal::settings(&options);
    assert_eq!(settings.link, ["a.bc", "b.bc"].map(Path::new));
    assert!(settings.plan.promises.iter().eq([Promise::Reassoc]));
}

#[test]
fn a_wrong_word_in_a_list_changes_nothing() {
    let mut options = Options::default();
    let error = options.set("deny", "cas-loop,luck").unwrap_err();
    assert_contains(&error.to_string(), "'luck'; use cas-loop, order-dependent");
    assert_eq!(effect(&options), effect(&Options::default()));
}

#[test]
fn no_later_denial_hides_an_earlier_one() {
    // Only the loop is denied here: integer products commute, and the result is unused.
    let source = update_with(MULTIPLY).replace("return %old", "return %v");
    let calls: [&[&str]; 7] = [
        &["--convert-atomic-to-x86", "--deny=cas-loop,order-dependent"],
        &["--convert-atomic-to-x86", "--deny=order-dependent,cas-loop"],
        &[
            "--convert-atomic-to-x86",
            "--deny=cas-loop",
            "--deny=order-dependent",
        ],
        &[
            "--deny=cas-loop",
            "--convert-atomic-to-x86=deny=order-dependent",
        ],
        &["--convert-atomic-to-x86=deny=cas-loop deny=order-dependent"],
        &["--pass-pipeline=convert-atomic-to-x86{deny=order-dependent,cas-loop}"],
        &["--pass-pipeline=convert-atomic-to-x86{deny={cas-loop,order-dependent}}"],
    ];
    for flags in calls {
        assert_contains(&opt(flags, &source).failure(1), "--deny=cas-loop");
    }
}

#[test]
fn link_is_refused_where_it_would_do_nothing() {
    assert_contains(&opt(&["--link=a.bc"], "").failure(2), "needs --emit");
    let in_braces = opt(&["--legalize-mem=link=a.bc"], "").failure(2);
    assert_contains(&in_braces, "no such option link");
}
