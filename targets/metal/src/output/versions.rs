//! Keeps a module's own versions and the form of its calls in agreement.

use crate::{
    Metal,
    version::{Version, dotted},
};
use mlir_atomics_llvm::{module::Module, output::Output};

pub fn reconcile(metal: &Metal, module: &mut Module) -> Result<(), String> {
    let air = stated(module, "air.version").unwrap_or(metal.air);
    let msl = stated(module, "air.language_version").unwrap_or(metal.msl);
    // A newer language takes an older one's calls, but each AIR version takes only its own.
    if air != metal.air || msl < metal.msl {
        let (msl, air) = (dotted(msl), dotted(air));
        let way_out = match Metal::parse(&format!("{msl},air={air}")) {
            Ok(own) => format!(
                "pass --target={}, or ",
                Metal {
                    gpu: metal.gpu,
                    ..own
                }
            ),
            Err(_) => String::new(),
        };
        return Err(format!(
            "the module is for MSL {msl} on AIR {air}, but its atomics are lowered for {metal}; \
             {way_out}remove its !air.version and !air.language_version"
        ));
    }
    for declared in module.declarations() {
        let is_barrier = matches!(&*declared.name, "air.wg.barrier" | "air.simdgroup.barrier");
        if is_barrier && declared.parameters.len() == 3 && air < (2, 9) {
            return Err(format!(
                "@{} takes an order only from AIR 2.9 on; pass it flags and a scope, \
                 or add `,air=2.9` to the target",
                declared.name
            ));
        }
    }
    // A version in the triple must be that of `!air.version`.
    let (own, wanted) = (module.triple(), metal.platform().triple);
    if own.starts_with("air64_v") && own.split('-').next() != wanted.split('-').next() {
        module.set_triple(&wanted);
    }
    Ok(())
}

pub fn stated(module: &Module, name: &str) -> Option<Version> {
    let [major, minor, ..] = module.metadata_integers(name)[..] else {
        return None;
    };
    Some((major.try_into().ok()?, minor.try_into().ok()?))
}
