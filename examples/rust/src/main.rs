//! Builds `out[index[t]] += value[t]` with melior, lowers it for this machine, and runs it on threads.

use mlir_atomics::{
    Access, Options, Ordering, Pass, Scope, add_pipeline, atomic_yield,
    melior::{
        Context, ExecutionEngine,
        dialect::{arith, func, memref},
        ir::{
            Block, BlockLike, Location, Module, Region, RegionLike, Type,
            attribute::{StringAttribute, TypeAttribute},
            r#type::FunctionType,
        },
        pass::PassManager,
    },
};
use std::{
    error::Error,
    sync::atomic::{self, AtomicU32},
    thread,
};

const SLOTS: usize = 8;
const UPDATES: usize = 80_000;
const THREADS: usize = 4;

/// Static memrefs are passed as bare pointers.
type Kernel =
    extern "C" fn(out: &[AtomicU32; SLOTS], index: *const i32, value: *const f32, t: usize);

fn build(context: &Context) -> Result<Module<'_>, Box<dyn Error>> {
    let here = Location::new(context, file!(), line!() as usize, 1);
    let parse = |text: String| Type::parse(context, &text).ok_or("not a type");
    let (float, index) = (Type::float32(context), Type::index(context));
    let arrays = [(SLOTS, "f32"), (UPDATES, "i32"), (UPDATES, "f32")]
        .map(|(size, ty)| parse(format!("memref<{size}x{ty}>")));
    let inputs = [arrays[0]?, arrays[1]?, arrays[2]?, index];

    let entry = Block::new(&inputs.map(|ty| (ty, here)));
    let argument = |number| entry.argument(number).map(Into::into);
    let slot = entry.append_operation(memref::load(argument(1)?, &[argument(3)?], here));
    let slot = entry.append_operation(arith::index_cast(slot.result(0)?.into(), index, here));
    let value = entry.append_operation(memref::load(argument(2)?, &[argument(3)?], here));

    let body = Block::new(&[(float, here)]);
    let sum = body.append_operation(arith::addf(
        body.argument(0)?.into(),
        value.result(0)?.into(),
        here,
    ));
    body.append_operation(atomic_yield(context, sum.result(0)?.into(), None, here));
    let access = Access::new(
        context,
        Ordering::Relaxed,
        Scope::Device,
        argument(0)?,
        &[slot.result(0)?.into()],
        here,
    );
    entry.append_operation(access.modify(float, region(body)));
    entry.append_operation(func::r#return(&[], here));

    let (name, ty) = (
        StringAttribute::new(context, "scatter_add"),
        FunctionType::new(context, &inputs, &[]),
    );
    let module = Module::new(here);
    module.body().append_operation(func::func(
        context,
        name,
        TypeAttribute::new(ty.into()),
        region(entry),
        &[],
        here,
    ));
    Ok(module)
}

fn region(block: Block) -> Region {
    let region = Region::new();
    region.append_block(block);
    region
}

fn scatter_add() -> Result<[f32; SLOTS], Box<dyn Error>> {
    let context = mlir_atomics::context();
    context.load_all_available_dialects();
    let mut module = build(&context)?;

    let mut options = Options::default();
    options.set("target", "x86-64")?.set("explain", "true")?;
    for remark in mlir_atomics::run(
        &mut module,
        &[Pass::ConvertAtomicToX86, Pass::ConvertTargetToLlvm],
        &options,
    )? {
        println!("{remark}");
    }

    // From here on, it is the host compiler's own pipeline.
    let passes = PassManager::new(&context);
    let rest = "convert-scf-to-cf{allow-pattern-rollback=false},\
        convert-func-to-llvm{use-bare-ptr-memref-call-conv},\
        convert-to-llvm,reconcile-unrealized-casts";
    add_pipeline(passes.as_operation_pass_manager(), rest, &options)?;
    passes.run(&mut module)?;
    let engine = ExecutionEngine::new(&module, 2, &[], false, false);
    // SAFETY: `build` gave the function this signature, and `engine` outlives its calls.
    let kernel: Option<Kernel> = unsafe { std::mem::transmute(engine.lookup("scatter_add")) };
    let kernel = kernel.ok_or("the kernel did not compile")?;

    let out = [const { AtomicU32::new(0) }; SLOTS];
    let (index, value) = (
        Vec::from_iter((0..UPDATES).map(|t| (t % SLOTS) as i32)),
        vec![0.5; UPDATES],
    );
    let work = |part: usize| {
        for t in part * UPDATES / THREADS..(part + 1) * UPDATES / THREADS {
            kernel(&out, index.as_ptr(), value.as_ptr(), t);
        }
    };
    thread::scope(|scope| (0..THREADS).for_each(|part| drop(scope.spawn(move || work(part)))));
    Ok(out.map(|bits| f32::from_bits(bits.load(atomic::Ordering::Relaxed))))
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("{:?}", scatter_add()?);
    Ok(())
}

#[test]
fn no_update_is_lost() {
    assert_eq!(scatter_add().unwrap(), [5000.0; SLOTS]);
}
