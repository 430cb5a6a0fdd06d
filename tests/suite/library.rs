//! The Rust API, as a compiler that embeds it would use it.

#[cfg(target_os = "linux")]
mod host_process;

use crate::support::assert_contains;
use mlir_atomics::{
    Access, Format, Options, Ordering, Pass, Promise, Query, RmwKind, Scope, atomic_yield, fence,
    melior::{
        Context,
        ir::{
            Block, BlockLike, Location, Module, Region, RegionLike, Type, Value,
            operation::OperationLike,
        },
    },
    ods,
};

const EMPTY: &str = "func.func @f(%m: memref<?xi32>, %i: index, %v: i32, %c: i1) {\nreturn\n}";

/// `EMPTY`, after `fill` has put ops before its `return`.
fn module<'c>(
    context: &'c Context,
    fill: impl FnOnce(&[Value<'c, '_>]) -> Vec<mlir_atomics::melior::ir::Operation<'c>>,
) -> Module<'c> {
    let module = Module::parse(context, EMPTY).unwrap();
    let function = module.body().first_operation().unwrap();
    let entry = function.region(0).unwrap().first_block().unwrap();
    let arguments = Vec::from_iter((0..4).map(|index| entry.argument(index).unwrap().into()));
    for (position, op) in fill(&arguments).into_iter().enumerate() {
        entry.insert_operation(position, op);
    }
    module
}

#[test]
fn the_builders_make_every_op() {
    let context = mlir_atomics::context();
    let (here, ty) = (
        Location::unknown(&context),
        Type::parse(&context, "i32").unwrap(),
    );
    let module = module(&context, |values| {
        let access = |ordering| {
            Access::new(
                &context,
                ordering,
                Scope::Workgroup,
                values[0],
                &values[1..2],
                here,
            )
        };
        let body = Region::new();
        body.append_block(Block::new(&[(ty, here)]))
            .append_operation(atomic_yield(&context, values[2], Some(values[3]), here));
        vec![
            access(Ordering::AcqRel)
                .mask(values[3])
                .assume(Promise::NotRemote)
                .modify(ty, body),
            access(Ordering::Acquire).volatile().load(ty),
            access(Ordering::Release).mask(values[3]).store(values[2]),
            access(Ordering::Relaxed).rmw(RmwKind::UincWrap, values[2]),
            access(Ordering::SeqCst).cmpxchg_weak(values[2], values[2], Ordering::Acquire),
            fence(&context, Ordering::Release, Scope::System, here),
        ]
    });
    assert!(module.as_operation().verify());
    for op in [
        "atomic.modify acq_rel workgroup %arg0[%arg1] if %arg3 assume(not_remote) : memref<?xi32> -> i32",
        "atomic.yield %arg2 if %arg3",
        "mem.load acquire workgroup volatile %arg0[%arg1] :",
        "mem.store release workgroup %arg2, %arg0[%arg1] if %arg3 :",
        "mem.rmw uinc_wrap relaxed workgroup %arg2, %arg0[%arg1] :",
        "mem.cmpxchg weak seq_cst acquire workgroup %arg2, %arg2, %arg0[%arg1] :",
        "mem.fence release system",
    ] {
        assert_contains(&module.as_operation().to_string(), op);
    }
}

#[test]
fn a_typed_view_finds_an_ops_parts() {
    let context = mlir_atomics::context();
    module(&context, |values| {
        let access = Access::new(
            &context,
            Ordering::Relaxed,
            Scope::Device,
            values[0],
            &values[1..2],
            Location::unknown(&context),
        );
        let store =
            ods::mem::StoreOperation::try_from(access.mask(values[3]).store(values[2])).unwrap();
        assert_eq!(
            [
                store.base().unwrap(),
                store.mask().unwrap(),
                store.value().unwrap()
            ],
            [values[0], values[3], values[2]]
        );
        vec![store.into()]
    });
}

#[test]
fn errors_are_values_with_positions() {
    let (context, options) = (mlir_atomics::context(), Options::default());
    let (here, ty) = (
        Location::new(&context, "model.py", 12, 5),
        Type::parse(&context, "i32").unwrap(),
    );
    let load = |ordering| {
        module(&context, |values| {
            vec![
                Access::new(
                    &context,
                    ordering,
                    Scope::Device,
                    values[0],
                    &values[1..2],
                    here,
                )
                .load(ty),
            ]
        })
    };

    let invalid = "model.py:12:5: error: 'mem.load' op cannot have the ordering release";
    let error = mlir_atomics::emit(&mut load(Ordering::Release), Format::Asm, None, &options);
    assert_eq!(error.unwrap_err().to_string(), invalid);
    let error = mlir_atomics::run(
        &mut load(Ordering::Release),
        &[Pass::ConvertAtomicToX86],
        &options,
    )
    .unwrap_err();
    assert_eq!(error.to_string(), invalid);
    let error =
        mlir_atomics::emit(&mut load(Ordering::Acquire), Format::Asm, None, &options).unwrap_err();
    assert_eq!(
        error.diagnostics[0].position,
        Some(("model.py".into(), 12, 5))
    );
    assert_contains(&error.diagnostics[0].message, "no pass lowered");
}

#[test]
fn plan_refuses_what_no_op_can_say() {
    let (load, store) = (Query::load("i32").unwrap(), Query::store("i32").unwrap());
    let lanes = Query::cmpxchg("vector<2xi16>").unwrap();
    for target in crate::support::families().map(|family| family.default_target) {
        let plan = |query| mlir_atomics::plan(query, &target.parse().unwrap(), &Options::default());
        for (query, reason) in [
            (load.ordering(Ordering::Release), "a load cannot release"),
            (load.ordering(Ordering::AcqRel), "a load cannot release"),
            (store.ordering(Ordering::Acquire), "a store cannot acquire"),
            (store.ordering(Ordering::AcqRel), "a store cannot acquire"),
            (Query::fence(Ordering::Relaxed), "must order something"),
            (lanes.per_element(), "cannot be per_element"),
        ] {
            assert_contains(&plan(query).unwrap_err().to_string(), reason);
        }
        plan(load.ordering(Ordering::Acquire)).unwrap();
        plan(store.ordering(Ordering::SeqCst)).unwrap();
    }
}
