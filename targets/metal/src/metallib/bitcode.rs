//! Writes the module of one kernel, as LLVM 14 would.

use super::{
    attributes::Attributes,
    bitstream::{Bitstream, Block, alignment, characters},
    body,
    metadata::{Metadata, NamedList, symbols_in},
    reach, signatures,
    types::{TypeId, Types},
    values::Values,
};
use indexmap::IndexMap;
use mlir_atomics_llvm::module::LlvmValue;

/// The codes of the module's own records.
const VERSION: u64 = 1;
const TRIPLE: u64 = 2;
const DATA_LAYOUT: u64 = 3;
const VARIABLE: u64 = 7;
const FUNCTION: u64 = 8;

/// Linkages.
const EXTERNAL: u64 = 0;
const INTERNAL: u64 = 3;

/// What the modules of all kernels have in common.
pub struct Shared<'a> {
    pub triple: &'a str,
    pub layout: &'a str,
    pub metadata: Vec<NamedList>,
}

/// `description` is the kernel's own `!air.kernel`.
pub fn write(
    kernel: LlvmValue,
    description: &NamedList,
    shared: &Shared,
) -> Result<Vec<u8>, String> {
    let described = description.1.iter().flat_map(symbols_in);
    let mut symbols = reach::symbols([kernel].into_iter().chain(described))?;
    symbols.sort_by_key(|symbol| symbol.is_function());
    let mut types = Types::default();
    let typed = (symbols.iter()).map(|&symbol| Ok((symbol, symbol_type(symbol, &mut types)?)));
    let typed = typed.collect::<Result<IndexMap<_, _>, String>>()?;
    let (mut values, mut attributes) = (Values::new(types, typed), Attributes::default());

    let mut bodies = Vec::new();
    for &function in symbols.iter().filter(|symbol| symbol.has_body()) {
        bodies.push(body::translate(function, &mut values, &mut attributes)?);
    }
    let (mut names, mut records) = (String::new(), Vec::new());
    for &symbol in &symbols {
        let name = signatures::name(symbol);
        let place = [names.len() as u64, name.len() as u64];
        names += &name;
        let (code, fields) = match symbol.is_function() {
            true => (
                FUNCTION,
                function(symbol, kernel, &mut values, &mut attributes)?,
            ),
            false => (VARIABLE, variable(symbol, &mut values)?),
        };
        records.push((code, [&place[..], &fields].concat()));
    }
    let metadata = Metadata::new(shared.metadata.iter().chain([description]), &mut values)?;

    let mut stream = Bitstream::new();
    stream.block(Block::Identification, |stream| {
        const PRODUCER: u64 = 1;
        const EPOCH: u64 = 2;
        stream.record(PRODUCER, characters("mlir-atomics"));
        stream.record(EPOCH, [0]);
    });
    stream.block(Block::Module, |stream| {
        // In this version, operands are distances, and names are in the string table.
        stream.record(VERSION, [2]);
        values.types.write(stream);
        attributes.write(stream);
        stream.record(TRIPLE, characters(shared.triple));
        stream.record(DATA_LAYOUT, characters(shared.layout));
        for (code, fields) in records {
            stream.record(code, fields);
        }
        values.write_constants(stream);
        metadata.write(stream);
        for body in bodies {
            body.write(stream, values.count());
        }
    });
    stream.block(Block::Strings, |stream| stream.blob(1, names.as_bytes()));
    Ok(stream.into_bytes())
}

/// The type of a function, or the one that a variable holds.
fn symbol_type(symbol: LlvmValue, types: &mut Types) -> Result<TypeId, String> {
    let problem = match symbol.value_type() {
        None => "is an alias: use what it stands for",
        _ if symbol.has_section() => "has a section: remove that",
        _ if symbol.has_prologue_data() => "has prologue data: remove that",
        _ if symbol.is_thread_local() => "is thread_local: use the stack",
        _ if symbol.is_function() => return signatures::function_type(symbol, types),
        Some(ty) => return types.in_memory(ty),
    };
    Err(format!(
        "a metallib cannot hold @{}, which {problem}",
        symbol.name()
    ))
}

fn undefined(symbol: LlvmValue) -> String {
    format!(
        "a metallib is linked to nothing but Apple's functions: define @{} in this module",
        symbol.name()
    )
}

fn variable(variable: LlvmValue, values: &mut Values) -> Result<Vec<u64>, String> {
    const NAMES_VALUE_TYPE: u64 = 1 << 1;
    let ty = values.symbols[&variable];
    let initializer = variable.initializer().ok_or_else(|| undefined(variable))?;
    let space = u64::from(variable.pointer_space().unwrap_or(0));
    let (section, visibility, thread_local, unnamed_address) = (0, 0, 0, 0);
    Ok(vec![
        ty,
        u64::from(variable.is_read_only()) | NAMES_VALUE_TYPE | (space << 2),
        values.constant(initializer, ty)? + 1,
        INTERNAL,
        alignment(variable.alignment())?,
        section,
        visibility,
        thread_local,
        unnamed_address,
        variable.is_externally_initialized().into(),
    ])
}

/// Nothing outside can name any function but the kernel, so the others become internal.
fn function(
    function: LlvmValue,
    kernel: LlvmValue,
    values: &mut Values,
    attributes: &mut Attributes,
) -> Result<Vec<u64>, String> {
    /// LLVM's default convention, `fastcc` and `coldcc`.
    const CONVENTIONS: [u32; 3] = [0, 8, 9];
    let (name, is_declaration) = (function.name(), !function.has_body());
    if is_declaration && !name.starts_with("air.") && !name.starts_with("llvm.") {
        return Err(undefined(function));
    }
    let convention = function.calling_convention().unwrap_or(0);
    if !CONVENTIONS.contains(&convention) || function.pointer_space() != Some(0) {
        return Err(format!(
            "Metal has only plain functions: \
             remove the calling convention or the address space of @{name}"
        ));
    }
    let is_external = is_declaration || function == kernel;
    let (alignment, section, visibility, collector, unnamed_address) = (0, 0, 0, 0, 0);
    Ok(vec![
        values.symbols[&function],
        convention.into(),
        is_declaration.into(),
        if is_external { EXTERNAL } else { INTERNAL },
        attributes.list(function, function.arguments().len(), &mut values.types)?,
        alignment,
        section,
        visibility,
        collector,
        unnamed_address,
    ])
}
