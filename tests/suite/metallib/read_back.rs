//! Checks that LLVM 14 reads from a metallib the very code that `--emit=llvm` prints.

use crate::support::{Missing, metallib::kernels, opt, run, skip};
use regex::{Captures, Regex};
use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
    process::Command,
    sync::LazyLock,
};

/// `opt` refuses a triple that it does not know.
const ANY_TRIPLE: &str = "-mtriple=unknown";

macro_rules! regex {
    ($pattern:expr) => {{
        static REGEX: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).unwrap());
        &*REGEX
    }};
}

/// Skips the test without it.
pub fn has_llvm_14() -> bool {
    let is_there = Command::new("opt-14").arg("--version").output().is_ok();
    if !is_there {
        skip(Missing::Program, "opt-14 is not installed");
    }
    is_there
}

/// What LLVM 14 reads, with typed pointers.
pub fn disassemble(bitcode: &[u8]) -> String {
    run(&mut Command::new("llvm-dis-14"), bitcode).success()
}

/// Compiles `source` both ways, and gives the names of the kernels. `flags` must set the level.
#[track_caller]
pub fn assert_reads_back(flags: &[&str], source: &str) -> Vec<String> {
    let emit = |format| {
        opt(
            &[flags, &["--convert-atomic-to-air", format]].concat(),
            source,
        )
    };
    let library = emit("--emit=metallib");
    assert_eq!(library.status, Some(0), "{flags:?}: {}", library.stderr);
    if let Err(difference) = compare(&library.stdout, &emit("--emit=llvm").success()) {
        panic!("{flags:?}: {difference}");
    }
    Vec::from_iter(kernels(&library.stdout).into_iter().map(|kernel| kernel.0))
}

/// Each symbol of each module must be as in `text`, and so must the kernel's description.
pub fn compare(library: &[u8], text: &str) -> Result<(), String> {
    let expected = symbols(&simplify(as_written(text).as_bytes()));
    for (name, bitcode) in kernels(library) {
        let verified = run(
            Command::new("opt-14").args([ANY_TRIPLE, "-verify"]),
            &bitcode,
        );
        if verified.status != Some(0) || !verified.stderr.is_empty() {
            return Err(format!("LLVM 14 refuses {name}: {}", verified.stderr));
        }
        let found = symbols(&simplify(&verified.stdout));
        assert_eq!(found.keys().filter(|key| key.starts_with('!')).count(), 1);
        for (symbol, code) in found {
            let wanted = expected.get(&symbol).map_or("nothing", String::as_str);
            if code != wanted {
                return Err(format!("{name} holds\n{code}\ninstead of\n{wanted}"));
            }
        }
    }
    Ok(())
}

/// Makes the changes that the format asks for: no poison, bytes for `i1` in memory, and
/// instructions for constant addresses.
fn as_written(text: &str) -> String {
    let text = regex!(r"\bpoison\b").replace_all(text, "undef");
    let text =
        regex!(r"(alloca|getelementptr(?: inbounds)?) (\(?)i1,").replace_all(&text, "$1 ${2}i8,");
    let text = text.replace(" x i1]", " x i8]");
    let mut count = 0;
    let access = regex!(r"(%\S+) = (load(?: volatile)?) i1,(.*)|(store(?: volatile)?) (i1 [^,]+),");
    let through_byte = |found: &Captures| {
        count += 1;
        let (byte, part) = (format!("%byte.{count}"), |index| &found[index]);
        match found.get(1) {
            Some(_) => format!(
                "{byte} = {} i8,{}\n{} = trunc i8 {byte} to i1",
                part(2),
                part(3),
                part(1)
            ),
            None => format!("{byte} = zext {} to i8\n{} i8 {byte},", part(5), part(4)),
        }
    };
    let text = access.replace_all(&text, through_byte);
    let function = regex!(r"(?m)^(define .*\n(?:[-\w.]+:.*\n)?)((?s:.*?)^\})$");
    function.replace_all(&text, with_addresses_first).into()
}

/// Computes a function's constant addresses at its entry, so that both sides fold them alike.
fn with_addresses_first(function: &Captures) -> String {
    let address = regex!(r"(getelementptr(?: inbounds)?) \(((?:[^()]|\(\d+\))*)\)");
    let mut entry = String::new();
    let body = address.replace_all(&function[2], |found: &Captures| {
        let name = format!("%address.{}", entry.len());
        entry += &format!("{name} = {} {}\n", &found[1], &found[2]);
        name
    });
    format!("{}{entry}{body}", &function[1])
}

/// Removes the casts between pointers, and folds instructions back into constant expressions.
fn simplify(module: &[u8]) -> String {
    let mut opt = Command::new(Path::new(mlir_atomics_build::LLVM_PREFIX).join("bin/opt"));
    run(opt.args([ANY_TRIPLE, "-S", "-passes=instsimplify"]), module).success()
}

/// The text of each function and variable under its name, and of each kernel's node under `!name`.
fn symbols(module: &str) -> BTreeMap<String, String> {
    let table = |pattern: &Regex| -> HashMap<&str, &str> {
        let pairs = pattern.captures_iter(module).map(|found| found.extract());
        pairs.map(|(_, [key, value])| (key, value)).collect()
    };
    let groups = table(regex!(r"(?m)^attributes (#\d+) = \{(.*)\}$"));
    let nodes = table(regex!(r"(?m)^(!\d+) = (.*)$"));
    let name_of = |text: &str| {
        regex!(r#"@("[^"]*"|[-\w.$]+)"#)
            .find(text)
            .unwrap()
            .as_str()
            .to_owned()
    };

    let mut symbols = BTreeMap::new();
    for item in regex!(r"(?m)^(?:@|declare ).*$|^define (?s:.*?)^\}$").find_iter(module) {
        symbols.insert(
            name_of(item.as_str()),
            without_hints(item.as_str(), &groups),
        );
    }
    let list = regex!(r"(?m)^!air.kernel = (.*)$").find(module).unwrap();
    for node in regex!(r"!\d+").find_iter(list.as_str()) {
        let text = expand(node.as_str(), &nodes);
        symbols.insert(format!("!{}", name_of(&text)), text);
    }
    symbols
}

fn expand(text: &str, nodes: &HashMap<&str, &str>) -> String {
    let inner = |found: &Captures| expand(nodes[&found[0]], nodes);
    regex!(r"!\d+").replace_all(text, inner).into()
}

/// Drops linkage, comments and what only helps an optimiser, and numbers the local names.
fn without_hints(text: &str, groups: &HashMap<&str, &str>) -> String {
    let hints = regex!(concat!(
        r"\s*;.*|,? ![\w.]+ !\d+",
        r"| (?:internal|private|linkonce_odr|weak_odr|hidden|dso_local|(?:local_)?unnamed_addr)\b",
        r"| (?:noundef|nonnull|returned|immarg)\b| (?:dereferenceable\w*|sret)\([^)]*\)",
    ));
    let binding =
        regex!(r#"\b(?:convergent|noinline|alwaysinline|strictfp)\b|"[^"]*"(?:="[^"]*")?"#);
    let text = hints.replace_all(text, "");
    let text = regex!(r" (#\d+)").replace_all(&text, |found: &Captures| {
        let kept = binding.find_iter(groups[&found[1]]);
        String::from_iter(kept.map(|attribute| format!(" {}", attribute.as_str())))
    });
    // The entry block has a label only if it has a name.
    let text = regex!(r"\{\n[-\w.]+:").replace(&text, "{");
    let mut numbers = HashMap::new();
    let number = |found: &Captures| {
        let (next, name) = (numbers.len(), found[0].trim_matches(['%', ':']).to_owned());
        format!("%{}", numbers.entry(name).or_insert(next))
    };
    regex!(r"(?m)%[-\w.]+|^[-\w.]+:")
        .replace_all(&text, number)
        .into()
}
