//! The Rust facade, other than `ods`.

use super::{IMPORTED, OPTIONS, PASSES, TARGETS};
use crate::support::assert_contains;
use mlir_atomics::{
    Access, Diagnostic, Error, Format, OptionError, Options, Ordering, Outcome, Pass, Plan,
    Promise, Query, Refusal, RmwKind, Scope, Space, Target, add_pass, add_pipeline, atomic_yield,
    context, emit, fence,
    melior::{
        Context,
        dialect::DialectRegistry,
        ir::{
            Block, BlockLike, Location, Module, Operation, Region, RegionLike, Type, Value,
            operation::OperationLike,
        },
        pass::{OperationPassManager, PassManager},
        utility::parse_pass_pipeline,
    },
    plan, register_dialects, register_passes, run, support_matrix,
};
use std::{
    fmt::{Debug, Display},
    hash::Hash,
    panic::{RefUnwindSafe, UnwindSafe},
    str::FromStr,
};

type Tested = Result<(), Box<dyn std::error::Error>>;

/// Compiles only if each type has these traits.
macro_rules! implement {
    ($($ty:ty),+ => $($bounds:tt)+) => {
        const _: () = {
            const fn check<T: $($bounds)+>() {}
            $(check::<$ty>();)+
        };
    };
}

implement!(Ordering, Scope, RmwKind, Space, Promise => Copy + Eq + Hash + Display + FromStr<Err: std::error::Error + Send + Sync + 'static>);
implement!(Pass, Format, Outcome => Copy + Eq);
implement!(Scope, Outcome => Ord);
implement!(Query => Copy);
implement!(Diagnostic => Eq + Display);
implement!(Plan => Display);
implement!(Error, OptionError, Refusal => std::error::Error);
implement!(Target => Display + FromStr<Err = OptionError>);
implement!(Options => Default);
implement!(Access => Clone + Debug + Unpin);
implement!(Target, Options => Clone + Debug + Send + Sync + Unpin + 'static);
implement!(
    Ordering, Scope, RmwKind, Space, Promise, Pass, Format, Outcome, Query, Plan, Diagnostic,
    Error, OptionError, Refusal
    => Clone + Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static
);

// A call alone would let a parameter or a result change to another type that also fits it.
type Chosen<T> = Result<T, OptionError>;
type Lowered<T> = Result<T, Error>;
const _: fn() -> Context = context;
const _: fn(&DialectRegistry) = register_dialects;
const _: fn() = register_passes;
const _: fn(&mut Module, &[Pass], &Options) -> Lowered<Vec<Diagnostic>> = run;
type Emit = fn(&mut Module, Format, Option<u8>, &Options) -> Lowered<Vec<u8>>;
const _: Emit = emit;
const _: fn(OperationPassManager, Pass, &Options) -> Chosen<()> = add_pass;
const _: fn(OperationPassManager, &str, &Options) -> Chosen<()> = add_pipeline;
const _: fn(Query, &Target, &Options) -> Result<Plan, Refusal> = plan;
const _: fn(&Target, &Options) -> String = support_matrix;
const _: for<'a> fn(&'a mut Options, &str, &str) -> Chosen<&'a mut Options> = Options::set;
const _: fn() -> Vec<String> = Target::names;
const _: [fn(Pass) -> &'static str; 2] = [Pass::name, Pass::description];
const _: fn(Pass) -> Option<Target> = Pass::default_target;
const _: fn(&Plan) -> &[Promise] = Plan::faster_with;

/// Checks each variant's word and number. More variants may follow these.
macro_rules! check_keywords {
    ($Enum:ident: $($Variant:ident $word:literal)+) => {{
        const ALL: &[$Enum] = $Enum::ALL;
        const FIRST: Option<$Enum> = $Enum::from_repr(0);
        assert_eq!(FIRST, Some(ALL[0]));
        let variants = [$(($Enum::$Variant, stringify!($Variant), $word)),+];
        for (number, (variant, identifier, word)) in variants.into_iter().enumerate() {
            assert_eq!((ALL[number], variant as usize), (variant, number));
            assert_eq!($Enum::from_repr(number), Some(variant));
            let words: [&'static str; 3] = [variant.name(), variant.into(), (&variant).into()];
            assert_eq!(words, [word; 3]);
            assert_eq!(format!("{variant} {variant:?}"), format!("{word} {identifier}"));
            assert_eq!([word.parse(), $Enum::try_from(word)], [Ok(variant); 2]);
        }
        assert_eq!($Enum::from_repr(ALL.len()), None);
        assert!("luck".parse::<$Enum>().is_err());
    }};
}

#[test]
fn keywords_keep_their_words_and_numbers() {
    check_keywords!(Ordering: Relaxed "relaxed" Acquire "acquire" Release "release"
        AcqRel "acq_rel" SeqCst "seq_cst");
    check_keywords!(Scope: Thread "thread" Subgroup "subgroup" Workgroup "workgroup"
        Cluster "cluster" Device "device" System "system");
    check_keywords!(RmwKind: Xchg "xchg" Add "add" Sub "sub" And "and" Nand "nand" Or "or"
        Xor "xor" Max "max" Min "min" Umax "umax" Umin "umin" Fadd "fadd" Fsub "fsub"
        Fmax "fmax" Fmin "fmin" Fmaximum "fmaximum" Fminimum "fminimum" UincWrap "uinc_wrap"
        UdecWrap "udec_wrap" UsubCond "usub_cond" UsubSat "usub_sat");
    check_keywords!(Space: Generic "generic" Global "global" Workgroup "workgroup"
        Private "private" Buffer "buffer" Other "other");
    check_keywords!(Promise: Reassoc "reassoc" NoNan "no_nan" SkipUnchanged "skip_unchanged"
        FloatNeighbour "float_neighbour" CoarseGrained "coarse_grained" NotRemote "not_remote");
    for (number, kind) in RmwKind::ALL[..21].iter().enumerate() {
        assert_eq!(kind.is_float(), (11..17).contains(&number), "{kind}");
    }
}

// The next two matches have no wildcard: a new variant would break a user's match too.
#[test]
fn orderings_are_exhaustive_and_combine() {
    use Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
    for &ordering in Ordering::ALL {
        let (sides, without_write, joined) = match ordering {
            Relaxed => (
                (false, false),
                Relaxed,
                [Relaxed, Acquire, Release, AcqRel, SeqCst],
            ),
            Acquire => (
                (true, false),
                Acquire,
                [Acquire, Acquire, AcqRel, AcqRel, SeqCst],
            ),
            Release => (
                (false, true),
                Relaxed,
                [Release, AcqRel, Release, AcqRel, SeqCst],
            ),
            AcqRel => (
                (true, true),
                Acquire,
                [AcqRel, AcqRel, AcqRel, AcqRel, SeqCst],
            ),
            SeqCst => ((true, true), SeqCst, [SeqCst; 5]),
        };
        assert_eq!((ordering.acquires(), ordering.releases()), sides);
        assert_eq!(ordering.without_write(), without_write);
        assert_eq!(
            Vec::from_iter(Ordering::ALL.iter().map(|&other| ordering.join(other))),
            joined
        );
    }
}

#[test]
fn scopes_are_exhaustive_and_ordered() {
    for &scope in Scope::ALL {
        let narrower = match scope {
            Scope::Thread => 0,
            Scope::Subgroup => 1,
            Scope::Workgroup => 2,
            Scope::Cluster => 3,
            Scope::Device => 4,
            Scope::System => 5,
        };
        assert_eq!(
            Scope::ALL.iter().filter(|&&other| other < scope).count(),
            narrower
        );
    }
}

#[test]
fn passes_keep_their_names_and_default_targets() -> Tested {
    let passes = [
        (Pass::ImportAtomics, None),
        (Pass::ConvertAtomicToMem, None),
        (Pass::LegalizeMem, None),
        (Pass::ConvertMemToTarget, None),
        (Pass::ConvertTargetToLlvm, None),
        (Pass::ConvertAtomicToAir, Some("metal-4.1")),
        (Pass::ConvertAtomicToAmdgpu, Some("gfx942")),
        (Pass::ConvertAtomicToX86, Some("x86-64-v3")),
        (Pass::ConvertAtomicToNvptx, Some("sm_90")),
    ];
    for ((pass, default), name) in passes.into_iter().zip(PASSES) {
        assert!(Pass::ALL.contains(&pass));
        assert_eq!([pass.name(), pass.into(), (&pass).into()], [name; 3]);
        assert!(!pass.description().is_empty());
        assert_eq!(
            pass.default_target()
                .map(|target| target.to_string())
                .as_deref(),
            default
        );
        for target in ["metal-4.1", "gfx942", "x86-64-v3", "sm_90"] {
            assert_eq!(
                pass.takes(&target.parse()?),
                default.is_none_or(|own| own == target)
            );
        }
    }
    Ok(())
}

#[test]
fn targets_and_options_keep_their_names() -> Tested {
    let (names, mut options) = (Target::names(), Options::default());
    for name in TARGETS.split_whitespace() {
        assert!(names.contains(&name.into()), "{name}");
        assert_eq!(name.parse::<Target>()?.to_string(), name);
    }
    // Any x86-64 CPU that LLVM knows is a target, listed or not.
    assert_contains(&support_matrix(&"znver2".parse()?, &options), "native");
    assert_contains(&"luck".parse::<Target>().unwrap_err().to_string(), "luck");
    for (name, values) in OPTIONS {
        for value in values.split_whitespace() {
            options.set(name, value)?;
        }
        assert!(options.set(name, "luck").is_err(), "{name}");
    }
    assert!(options.set("luck", "true").is_err());
    Ok(())
}

#[test]
fn queries_get_their_answers() -> Tested {
    use Outcome::{Loop, Native, Plain};
    let ask = |query, target: &str| plan(query, &target.parse().unwrap(), &Options::default());
    let (add, halves) = (
        Query::rmw(RmwKind::Fadd, "f32")?,
        Query::rmw(RmwKind::Fadd, "vector<2xf16>")?,
    );
    let or = Query::rmw(RmwKind::Or, "i32")?;
    for (query, target, outcome) in [
        (Query::load("i32")?, "sm_90", Native),
        (Query::store("i32")?, "sm_90", Native),
        (Query::cmpxchg("i32")?, "sm_90", Native),
        (Query::update("i32")?, "sm_90", Loop),
        (Query::fence(Ordering::SeqCst), "sm_90", Native),
        (add.space(Space::Private), "gfx1100", Plain),
        (add, "gfx1100", Loop),
        (add.assume(Promise::CoarseGrained), "gfx1100", Native),
        (halves, "sm_90", Loop),
        (halves.per_element(), "sm_90", Native),
        (or, "x86-64-v3", Loop),
        (or.unused(), "x86-64-v3", Native),
    ] {
        assert_eq!(ask(query, target)?.outcome(), outcome, "{query:?}");
    }
    assert!(Plain < Native && Native < Loop);
    assert!(
        ask(add, "gfx1100")?
            .faster_with()
            .contains(&Promise::CoarseGrained)
    );
    assert_contains(
        &ask(or, "sm_90")?.to_string(),
        "relaxed device-scope or of i32 in global",
    );
    let released = or.ordering(Ordering::Release).scope(Scope::Workgroup);
    assert_contains(
        &ask(released, "sm_90")?.to_string(),
        "release workgroup-scope",
    );
    let refusal = ask(Query::fence(Ordering::Acquire), "metal-3.0").unwrap_err();
    assert_contains(&refusal.to_string(), "MSL 3.2");
    assert!(Query::load("luck").is_err() && Query::rmw(RmwKind::Fadd, "i32").is_err());
    Ok(())
}

#[test]
fn the_builders_make_their_ops() {
    let context = &context();
    let here = Location::unknown(context);
    let [int, pair] = ["i32", "vector<2xi32>"].map(|ty| Type::parse(context, ty).unwrap());
    let source = "func.func @f(%m: memref<?xi32>, %i: index, %v: i32, %c: i1) { return }";
    let module = Module::parse(context, source).unwrap();
    let function = module.body().first_operation().unwrap();
    let block = function.region(0).unwrap().first_block().unwrap();
    let [base, index, value, condition] =
        std::array::from_fn(|number| Value::from(block.argument(number).unwrap()));
    let access = || {
        Access::new(
            context,
            Ordering::SeqCst,
            Scope::Device,
            base,
            &[index],
            here,
        )
    };
    let body = Region::new();
    body.append_block(Block::new(&[(int, here)]))
        .append_operation(atomic_yield(context, value, Some(condition), here));
    let ops: [(Operation, &str); 9] = [
        (access().modify(int, body), "atomic.modify seq_cst device"),
        (
            access().volatile().load(int),
            "mem.load seq_cst device volatile",
        ),
        (access().per_element().load(pair), "device per_element"),
        (access().mask(condition).store(value), "] if "),
        (
            access().assume(Promise::NotRemote).store(value),
            "assume(not_remote)",
        ),
        (access().rmw(RmwKind::Add, value), "mem.rmw add seq_cst"),
        (
            access().cmpxchg(value, value, Ordering::Acquire),
            "mem.cmpxchg seq_cst acquire",
        ),
        (
            access().cmpxchg_weak(value, value, Ordering::Relaxed),
            "mem.cmpxchg weak seq_cst relaxed",
        ),
        (
            fence(context, Ordering::Release, Scope::System, here),
            "mem.fence release system",
        ),
    ];
    for (op, text) in ops {
        let op = block.insert_operation(0, op);
        assert!(op.verify(), "{text}");
        assert_contains(&op.to_string(), text);
    }
}

#[test]
fn a_module_is_lowered_and_emitted() -> Tested {
    let (context, mut options) = (context(), Options::default());
    let module = || Module::parse(&context, IMPORTED).unwrap();
    options.set("explain", "true")?;
    for (format, level, part) in [
        (Format::Llvm, None, "cmpxchg"),
        (Format::Asm, Some(3), "cmpxchgl"),
        (Format::Obj, None, "\x7fELF"),
    ] {
        let mut module = module();
        let remarks = run(&mut module, &[Pass::ConvertAtomicToX86], &options)?;
        assert!(!remarks[0].is_error);
        assert_contains(&remarks[0].to_string(), ":2:10: remark: ");
        assert_contains(
            &String::from_utf8_lossy(&emit(&mut module, format, level, &options)?),
            part,
        );
    }

    options.set("explain", "false")?.set("deny", "cas-loop")?;
    let error = run(&mut module(), &[Pass::ConvertAtomicToX86], &options).unwrap_err();
    let text = error.to_string();
    let diagnostics: Vec<Diagnostic> = error.diagnostics;
    let Diagnostic {
        is_error,
        position,
        message,
        ..
    } = diagnostics[0].clone();
    let ((file, line, column), message): ((String, u32, u32), String) =
        (position.unwrap(), message);
    assert_eq!((is_error, line, column), (true, 2, 10));
    assert_contains(&text, &format!("{file}:2:10: error: {message}"));
    Ok(())
}

#[test]
fn a_host_brings_its_own_registry_and_pass_manager() -> Tested {
    let registry = DialectRegistry::new();
    register_dialects(&registry);
    let own = Context::new_with_registry(&registry, false);
    for dialect in ["atomic", "mem", "air", "gcn", "x64", "ptx"] {
        assert_eq!(own.get_or_load_dialect(dialect).namespace()?, dialect);
    }

    register_passes();
    let (context, mut options) = (context(), Options::default());
    options.set("target", "sm_80")?;
    let manager = PassManager::new(&context);
    let passes = manager.as_operation_pass_manager();
    parse_pass_pipeline(passes, "builtin.module(import-atomics)")?;
    add_pass(passes, Pass::ConvertAtomicToMem, &options)?;
    add_pipeline(passes, "legalize-mem,convert-mem-to-target,cse", &options)?;
    let mut module = Module::parse(&context, IMPORTED).unwrap();
    manager.run(&mut module)?;
    assert_contains(&module.as_operation().to_string(), "sm_80");
    assert!(add_pipeline(passes, "luck", &options).is_err());
    Ok(())
}
