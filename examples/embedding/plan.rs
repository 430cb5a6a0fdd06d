use mlir_atomics::{Options, Query, RmwKind, plan};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let add = Query::rmw(RmwKind::Fadd, "f64")?.unused();
    for target in ["sm_90", "gfx90a", "metal-4.1"] {
        match plan(add, &target.parse()?, &Options::default()) {
            Ok(plan) => {
                println!("{target}: {}", plan.message());
                println!(
                    "  {:?}; faster with {:?}",
                    plan.outcome(),
                    plan.faster_with()
                );
            }
            Err(refusal) => println!("{target}: {refusal}"),
        }
    }
    Ok(())
}
