//! Finds the kernels of MSL source, and rewrites what clang cannot read: their parameters'
//! attributes, their threadgroup variables, and casts to an address space.

use regex::Regex;
use std::sync::LazyLock;

/// The most buffers that a kernel may bind.
const SLOTS: u32 = 31;

/// A kernel runs from its `kernel` to the first `}` at the start of a line.
static KERNEL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^(?:kernel|\[\[kernel\]\]) void ([^(]*)\(([^{]*)\) \{((?s:.*?))^\}").unwrap()
});
static PARAMETER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(.*[ *&])([A-Za-z_0-9]+) \[\[([a-z_]+)(?:\(([0-9]+)\))?\]\]$").unwrap()
});
static THREADGROUP_VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^ *(threadgroup [^=*&;]*;)").unwrap());
static CAST: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\((device|threadgroup) ([a-z_0-9]+)\*\)").unwrap());

pub struct Kernel {
    pub name: String,
    /// C++ expressions that take each argument from the runner's `__msl_ids`.
    pub arguments: Vec<String>,
}

/// The source as C++, and its kernels.
pub fn translate(source: &str) -> Result<(String, Vec<Kernel>), String> {
    // Our address spaces are attributes, and clang takes one after a bracket for a declaration's.
    let source = &*CAST.replace_all(source, "($2 $1*)");
    let (mut text, mut kernels, mut copied) = (String::new(), Vec::new(), 0);
    for found in KERNEL.captures_iter(source) {
        let (whole, [name, parameters, body]) = (found.get(0).unwrap(), found.extract().1);
        let (mut declarations, mut arguments, mut attributes) = (vec![], vec![], vec![]);
        for parameter in parameters.split(',').filter(|it| !it.trim().is_empty()) {
            let parts = PARAMETER.captures(parameter.trim());
            let parts = parts.ok_or_else(|| format!("`{parameter}` needs one attribute"))?;
            let slot = parts.get(4).map(|slot| slot.as_str().parse().unwrap());
            let attribute = (parts[3].to_owned(), slot);
            if attributes.contains(&attribute) {
                return Err(format!("`{parameter}` repeats an attribute"));
            }
            arguments.push(argument(parts[1].trim(), &parts[3], slot)?);
            declarations.push(format!("{}{}", &parts[1], &parts[2]));
            attributes.push(attribute);
        }
        let shared = r#"static __attribute__((section("msl_threadgroup"))) $1"#;
        let body = THREADGROUP_VARIABLE.replace_all(body, shared);
        text += &source[copied..whole.start()];
        text += &format!("void {name}({}) {{{body}}}", declarations.join(",\n"));
        copied = whole.end();
        let name = name.into();
        kernels.push(Kernel { name, arguments });
    }
    Ok((text + &source[copied..], kernels))
}

fn argument(ty: &str, attribute: &str, slot: Option<u32>) -> Result<String, String> {
    let is_in = |space| ty.split(' ').any(|word| word == space);
    let address = match (attribute, slot) {
        ("buffer", Some(slot @ ..SLOTS)) if is_in("device") || is_in("constant") => {
            format!("__msl_ids->buffer[{slot}]")
        }
        ("threadgroup", Some(0)) if is_in("threadgroup") => {
            "__msl_ids->threadgroup_buffer[0]".into()
        }
        // Clang refuses an id that runner.h lacks, or that has another type there.
        (id, None) => return Ok(format!("*static_cast<const {ty}*>(&__msl_ids->{id})")),
        (_, Some(slot)) => return Err(format!("`{ty}` cannot be in {attribute} slot {slot}")),
    };
    Ok(match ty.strip_suffix('&') {
        Some(pointee) => format!("*reinterpret_cast<{pointee}*>({address})"),
        None => format!("reinterpret_cast<{ty}>({address})"),
    })
}
