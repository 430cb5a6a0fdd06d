use mlir_atomics::{Denial, Driver, Format, Options, OutputKind, Pass};

const SOURCE: &str = "\
func.func @add(%p: !llvm.ptr<1>, %v: f32) {
  %old = mem.rmw fadd relaxed device %v, %p : !llvm.ptr<1> -> f32
  return
}";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let driver = |options: &Options| {
        Driver::new(options.clone())
            .pipeline("canonicalize")
            .pass(Pass::ConvertAtomicToAmdgpu)
            .output(OutputKind::Code(Format::Asm))
    };
    let mut options = Options::default();
    options.target("gfx1100".parse()?).deny([Denial::CasLoop]);

    // This chip needs a loop for the add. The error says which promises would avoid it.
    let error = driver(&options)
        .compile("add.mlir", SOURCE.as_bytes())
        .unwrap_err();
    println!("{error}\n");

    options
        .assume(error.diagnostics[0].promises())
        .explain(true);
    let compiled = driver(&options).compile("add.mlir", SOURCE.as_bytes())?;
    for remark in &compiled.diagnostics {
        println!("{:?}: {}", remark.outcome(), remark.message);
        for rule in remark.rules() {
            println!("  {} by a rule of {}", rule.action, rule.file);
        }
    }
    let assembly = String::from_utf8(compiled.bytes)?;
    for line in assembly.lines().filter(|line| line.contains("_atomic_")) {
        println!("{}", line.trim());
    }
    Ok(())
}
