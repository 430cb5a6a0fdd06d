//! Finds the libraries that were asked for, and checks that they suit the target.

use crate::{
    lower::modules_in,
    module::{Libraries, Module, link_list},
    output::{Format, Output, Platform},
};
use mlir_atomics_conversions::analysis::has_body;
use mlir_atomics_ir::{Attr, Error, Op};
use std::{
    fs,
    path::{Path, PathBuf},
};

/// Those of the option, and then those of upstream's target attributes, each with the op that asks.
pub fn library_paths(
    root: Op,
    option: &[PathBuf],
    output: &dyn Output,
    format: Format,
) -> Result<Vec<(PathBuf, Op)>, Error> {
    let mut paths = Vec::from_iter(option.iter().map(|path| (path.clone(), root)));
    for module in modules_in(root) {
        for item in own_attributes(module, output)
            .into_iter()
            .flat_map(link_list)
        {
            let not_a_path = || module.error("`link` must list the paths of files, as strings");
            let path = PathBuf::from(item.as_string().ok_or_else(not_a_path)?);
            // The attribute may be meant for the machine that finishes the code.
            if !path.exists() && (format == Format::Llvm || !may_use_library(module)) {
                let warning = format!("there is no {}, so it is not linked", path.display());
                module.location().emit_warning(&warning);
            } else if paths.iter().all(|(known, _)| *known != path) {
                paths.push((path, module));
            }
        }
    }
    Ok(paths)
}

/// A module's target attributes, less those for other chips than the one that was chosen.
fn own_attributes(module: Op, output: &dyn Output) -> Vec<Attr> {
    let Some((prefix, default_chip)) = output.family().upstream_attribute else {
        return Vec::new();
    };
    let cpu = output.platform().cpu;
    let mut attributes = module.attr("targets").map_or(Vec::new(), Attr::items);
    attributes.retain(|attribute| attribute.to_string().starts_with(prefix));
    let is_for_chip = |attribute: &Attr| match attribute.to_string().split_once("chip = \"") {
        Some((_, rest)) => rest.split(['"', ':']).next() == Some(&cpu),
        None => default_chip == cpu,
    };
    if attributes.iter().any(is_for_chip) {
        attributes.retain(is_for_chip);
    }
    attributes
}

fn may_use_library(module: Op) -> bool {
    let is_declaration = |op: Op| op.has("function_type") && !has_body(op);
    let uses = module.collect(|op| op.dialect() == "math" || is_declaration(op));
    !uses.is_empty()
}

pub fn read_libraries(paths: &[(PathBuf, Op)], output: &dyn Output) -> Result<Libraries, Error> {
    let Some(&(_, first_asker)) = paths.first() else {
        return Ok(Libraries::default());
    };
    let platform = output.platform();
    let read = |(path, asker): &(PathBuf, Op)| {
        let refuse = |reason| asker.error(format!("cannot link {}: {reason}", path.display()));
        read_library(path, &platform).map_err(refuse)
    };
    let modules = paths.iter().map(read).collect::<Result<_, _>>()?;
    Libraries::new(modules).map_err(|reason| first_asker.error(reason))
}

fn read_library(path: &Path, platform: &Platform) -> Result<Module, String> {
    if platform.foreign_layout.is_some() {
        return Err("this target has no device libraries; drop --link".into());
    }
    // A device or a pipe might never end.
    if !fs::metadata(path).map_err(|it| it.to_string())?.is_file() {
        return Err("it is not a file".into());
    }
    let bytes = fs::read(path).map_err(|it| it.to_string())?;
    if bytes.is_empty() {
        return Err("it is empty".into());
    }
    let mut module = Module::parse_library(&bytes)
        .map_err(|reason| format!("LLVM 22 cannot read it as bitcode or IR: {reason}"))?;
    fit_to_target(&mut module, platform)?;
    Ok(module)
}

fn fit_to_target(module: &mut Module, platform: &Platform) -> Result<(), String> {
    let mismatch = |own: &str, wanted: &str| {
        Err(format!(
            "it is for {own}, but the code is for {wanted}; link a build for that"
        ))
    };
    let (triple, layout) = (module.triple(), module.layout());
    if !triple.is_empty() && architecture(&triple) != architecture(&platform.triple) {
        return mismatch(&triple, &platform.triple);
    }
    if !layout.is_empty()
        && let Some((_, conflict)) = module.layout_conflict(&layout, &platform.data_layout()?)
    {
        return Err(conflict);
    }
    if platform.needs_exact_cpu {
        let other = module.other_cpu(&platform.cpu);
        return other.map_or(Ok(()), |other| mismatch(&other, &platform.cpu));
    }
    // Such a GPU compiles a whole module for one chip, and a function for another is not inlined.
    for function in module.definitions().into_iter().filter(|_| platform.is_gpu) {
        module.remove_text_attribute(function, b"target-cpu");
        module.remove_text_attribute(function, b"target-features");
    }
    Ok(())
}

fn architecture(triple: &str) -> &str {
    match triple.split('-').next().unwrap_or_default() {
        "arm64" => "aarch64",
        name => name,
    }
}
