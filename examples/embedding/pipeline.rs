use mlir_atomics::{
    Options, Pass, add_pass, add_pipeline,
    melior::{ir::Module, pass, pass::PassManager},
};

const SOURCE: &str = "\
func.func @keep_larger(%p: !llvm.ptr, %v: i32) {
  %old, %new = atomic.modify release system %p : !llvm.ptr -> i32 {
  ^bb0(%x: i32):
    %is_larger = arith.cmpi sgt, %v, %x : i32
    %larger = arith.select %is_larger, %v, %x : i32
    atomic.yield %larger : i32
  }
  return
}";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = mlir_atomics::context();
    let mut module = Module::parse(&context, SOURCE).ok_or("the source does not parse")?;
    let mut options = Options::default();
    options.target("neoverse-v2".parse()?);

    let manager = PassManager::new(&context);
    let passes = manager.as_operation_pass_manager();
    passes.add_pass(pass::transform::create_inliner());
    add_pass(passes, Pass::ConvertAtomicToAarch64, &options)?;
    add_pass(passes, Pass::ConvertTargetToLlvm, &options)?;
    add_pipeline(passes, "convert-scf-to-cf,convert-to-llvm", &options)?;
    manager.run(&mut module)?;

    println!("{}", module.as_operation().to_string().trim_end());
    Ok(())
}
