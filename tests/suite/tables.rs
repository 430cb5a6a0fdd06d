//! The tables have no row that a misspelling or an earlier row keeps from ever matching.

use crate::support::assert_contains;
use mlir_atomics_conversions::plan::parse_legality;
use mlir_atomics_dialects::{
    mapping,
    table::{Facts, Table},
};

use mlir_atomics::{Options, Ordering, Promise, RmwKind, Scope, Space, Target, internal};
use mlir_atomics_conversions::plan::Planner;
use mlir_atomics_dialects::{Merging, Operation, Query};
use mlir_atomics_ir::{Shape, ValueType};
use std::collections::BTreeSet;

const TYPES: &str = "i4 i8 i32 i64 i128 i256 index !llvm.ptr f16 bf16 f32 f64 f128 vector<1xf32> vector<3xi8> \
    vector<2xi8> vector<2xf16> vector<2xbf16> vector<8xf16> vector<2xf32> vector<4xf32> vector<8xf32> vector<2xi32>";

/// Each operation on each type, in each space, and with each further fact alone or with promises.
fn queries() -> Vec<Query> {
    let exchange = Operation::Cmpxchg {
        failure: Ordering::Relaxed,
        weak: false,
    };
    let others = [
        Operation::Load,
        Operation::Store,
        exchange,
        Operation::Update { conditional: false },
    ];
    let kinds = [
        RmwKind::Add,
        RmwKind::Sub,
        RmwKind::Or,
        RmwKind::Umax,
        RmwKind::UincWrap,
        RmwKind::UsubCond,
        RmwKind::UsubSat,
        RmwKind::Fadd,
        RmwKind::Fsub,
        RmwKind::Fmax,
        RmwKind::Fmaximum,
    ];
    let mut queries = vec![Query::fence(Ordering::SeqCst, Scope::Device)];
    for operation in others.into_iter().chain(kinds.map(Operation::Rmw)) {
        for ty in TYPES
            .split_whitespace()
            .map(|ty| ty.parse::<ValueType>().unwrap())
        {
            let plain = Query::new(operation, ty);
            if plain
                .kind()
                .is_some_and(|kind| kind.is_float() != ty.is_float())
            {
                continue;
            }
            for space in [
                Space::Global,
                Space::Workgroup,
                Space::Buffer,
                Space::Private,
                Space::Other,
                Space::ClusterShared,
            ] {
                let base = Query {
                    space,
                    per_element: ty.shape != Shape::Scalar,
                    ..plain
                };
                let promises = |promises: &[Promise]| promises.iter().copied().collect();
                let (all, speed) = (
                    promises(Promise::ALL),
                    promises(&[Promise::SkipUnchanged, Promise::NoNan, Promise::Reassoc]),
                );
                queries.extend([
                    Query {
                        per_element: false,
                        ..base
                    },
                    Query {
                        unused: true,
                        ..base
                    },
                    Query {
                        unused: true,
                        contiguous: true,
                        per_element: false,
                        promises: promises(&[Promise::Reduction, Promise::CoarseGrained]),
                        ..base
                    },
                    Query {
                        unused: true,
                        promises: promises(&[Promise::Reduction]),
                        ..base
                    },
                    Query {
                        unused: true,
                        promises: promises(&[Promise::Reduction]),
                        scope: Scope::System,
                        ..base
                    },
                    Query {
                        unfenced: true,
                        ..base
                    },
                    Query {
                        unused: true,
                        ordering: Ordering::SeqCst,
                        scope: Scope::System,
                        ..base
                    },
                    Query {
                        short_alignment: (ty.stored_bits() == 16 || ty.lanes() == 8).then_some(1),
                        exact_denormals: true,
                        ..base
                    },
                    Query {
                        promises: all,
                        scope: Scope::System,
                        ..base
                    },
                    Query {
                        promises: speed,
                        scope: Scope::System,
                        ..base
                    },
                    Query {
                        promises: speed,
                        scope: Scope::Workgroup,
                        ..base
                    },
                    Query {
                        promises: promises(&[Promise::Reassoc]),
                        merging: Merging::Auto,
                        ..base
                    },
                    Query {
                        merging: Merging::On,
                        ..base
                    },
                    Query {
                        promises: promises(&[Promise::NoNan]),
                        ..base
                    },
                    Query {
                        promises: speed,
                        merging: Merging::On,
                        ..base
                    },
                ]);
            }
        }
    }
    queries
}

#[test]
fn every_legality_row_decides_something() {
    let (queries, settings) = (queries(), internal::settings(&Options::default()));
    let (mut all, mut used) = (BTreeSet::new(), BTreeSet::new());
    let mut seen = BTreeSet::new();
    for name in [
        Target::names(),
        vec![
            "metal-4.0,gpu=apple7".into(),
            "apple-m1,os=macos".into(),
            "sm_90,ptx=78".into(),
        ],
    ]
    .concat()
    {
        let planner = Planner::new(
            internal::target(&name.parse::<Target>().unwrap()),
            &settings.plan,
        );
        // Many chips look the same to the tables.
        if !seen.insert(format!("{:?}", planner.facts())) {
            continue;
        }
        all.extend(
            planner
                .target
                .legality()
                .rows("")
                .iter()
                .map(|row| row.place()),
        );
        used.extend(queries.iter().map(|&query| planner.rule(query).row.place()));
    }
    assert_eq!(Vec::from_iter(all.difference(&used)), [""; 0]);
}

#[test]
fn a_misspelt_mapping_row_is_a_located_error() {
    internal::parse_mapping("mapping.table", mapping::TEXT).unwrap();
    for (right, wrong, problem) in [
        (
            "ptx=gpu ",
            "ptxx=gpu ",
            "`ptxx` is nothing that a row here can set",
        ),
        ("ptx=gpu ", "ptx=gnu ", "`ptx` takes cta, cluster, gpu, sys"),
        ("lanes=32", "lanes=thirtytwo", "`lanes` takes 32, 64"),
        ("aux=17", "aux=l7", "`aux` takes a number"),
        ("sm<90", "sm<ninety", "`sm` takes a number"),
        ("chip=gfx1250", "chip=gfx125o", "`chip` takes a chip"),
        ("order!=relaxed", "order>relaxed", "have no order"),
        ("=> lock", "=> lock=yes", "`lock` takes no value"),
        ("space=buffer", "space=bufer", "`space` takes generic"),
        (
            "!seed",
            "!sead",
            "`sead` is nothing that a row can ask about",
        ),
    ] {
        let line = 1 + mapping::TEXT
            .lines()
            .position(|line| line.contains(right))
            .unwrap();
        let error =
            internal::parse_mapping("t", &mapping::TEXT.replacen(right, wrong, 1)).unwrap_err();
        assert_eq!(error.line, line, "{error}");
        assert_contains(&error.message, problem);
    }
}

#[test]
fn a_misspelt_legality_row_is_a_located_error() {
    let words = internal::target(&"sm_90".parse().unwrap()).family().words;
    for (row, problem) in [
        ("load => nativ\nany => loop", "`nativ` is nothing"),
        ("lode => native\nany => loop", "`lode` is nothing"),
        (
            "chip=gfx942 => native\nany => loop",
            "`chip=gfx942` is nothing",
        ),
        ("load => native loop\nany => loop", "exactly one action"),
        ("load => native", "must be for `any`"),
    ] {
        let error = parse_legality("t", &format!("fence => native\n{row}"), words).unwrap_err();
        assert_eq!(error.line, 2, "{error}");
        assert_contains(&error.message, problem);
    }
}

#[test]
fn every_chip_is_either_before_another_or_not() {
    let table = Table::parse("t", "chip<gfx1030 => old\nchip>=gfx1030 => new").unwrap();
    for (chip, row) in [("gfx90a", 1), ("gfx950", 1), ("gfx1030", 2), ("gfx1201", 2)] {
        let facts = internal::target(&chip.parse().unwrap()).facts(Facts::default());
        assert_eq!(
            Vec::from_iter(table.matching("", &facts).map(|row| row.line)),
            [row]
        );
    }
}
