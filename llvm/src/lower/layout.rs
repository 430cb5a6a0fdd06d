//! The data layouts that MLIR input says it was written for.

use mlir_atomics_ir::Op;

/// Each module's layout in LLVM's spelling, with the target's choices where it makes none.
pub fn stated(modules: &[Op], target: &str) -> Vec<String> {
    let own = |module: &Op| match module.string_attr("llvm.data_layout") {
        Some(layout) => Some(layout),
        None => Some(from_dlti(&module.attr("dlti.dl_spec")?.to_string())),
    };
    let layouts = modules.iter().filter_map(own).filter(|own| !own.is_empty());
    layouts.map(|own| format!("{target}-{own}")).collect()
}

/// MLIR's C API cannot read a `#dlti.dl_spec`, so this reads its entries as they print.
fn from_dlti(specification: &str) -> String {
    let pieces = Vec::from_iter(specification.split(" = dense<"));
    let entries = pieces.windows(2).filter_map(|pair| {
        let key = pair[0].rsplit(' ').next()?;
        let key = key.trim_start_matches("#dlti.dl_spec<");
        let mut numbers = pair[1]
            .split('>')
            .next()?
            .trim_matches(['[', ']'])
            .split(", ");
        let first = numbers.next()?;
        match key.strip_prefix("!llvm.ptr") {
            Some(space) => {
                let (space, alignment) = (space.trim_matches(['<', '>']), numbers.next());
                Some(format!("p{space}:{first}:{}", alignment.unwrap_or(first)))
            }
            None => {
                let bits = key.strip_prefix(['i', 'f'])?;
                bits.parse::<u32>().ok().map(|_| format!("{key}:{first}"))
            }
        }
    });
    let is_big = specification.contains(r#""dlti.endianness" = "big""#);
    Vec::from_iter(entries.chain(is_big.then(|| "E".into()))).join("-")
}
