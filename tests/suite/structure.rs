//! The shape of the workspace: imports point one way, and every unit test runs.

use crate::support::{repository, run};
use regex::Regex;
use serde_json::Value;
use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
    process::Command,
};

/// The folders of the crates. A crate may depend only on those of earlier layers.
const LAYERS: [&str; 11] = [
    "build-support",
    "ir",
    "dialects",
    "conversions",
    "llvm",
    "targets",
    // The facade.
    "",
    "checker",
    "tools/summary",
    "tools",
    "examples",
];

fn packages() -> Vec<Value> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--format-version=1", "--no-deps", "--offline"]);
    let metadata = run(cargo.current_dir(repository()), b"").success();
    list(&serde_json::from_str::<Value>(&metadata).unwrap()["packages"]).to_vec()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn folder_of(file: &Value) -> &Path {
    Path::new(file.as_str().unwrap()).parent().unwrap()
}

/// The Rust files at or under `path`.
fn rust_files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .flat_map(|entry| rust_files(&entry.unwrap().path()))
            .collect(),
        Err(_) => Vec::from_iter(
            path.extension()
                .filter(|it| *it == "rs")
                .map(|_| path.into()),
        ),
    }
}

/// A file's text without its comment lines.
fn code(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    Vec::from_iter(
        text.lines()
            .filter(|line| !line.trim_start().starts_with("//")),
    )
    .join("\n")
}

fn layer(folder: &Path) -> usize {
    let folder = folder.strip_prefix(repository()).unwrap();
    let holds = |layer: &&str| match *layer {
        "" => folder == Path::new(""),
        _ => folder.starts_with(layer),
    };
    (LAYERS.iter().position(holds)).unwrap_or_else(|| panic!("{} is in no layer", folder.display()))
}

#[test]
fn crates_depend_only_on_earlier_layers() {
    for package in packages() {
        let own = layer(folder_of(&package["manifest_path"]));
        for dependency in list(&package["dependencies"]) {
            if let Some(folder) = dependency["path"].as_str() {
                let (name, other) = (&package["name"], &dependency["name"]);
                assert!(layer(Path::new(folder)) < own, "{name} depends on {other}");
            }
        }
    }
}

/// The first name of each path in what follows a `::`: `a` for `a::b`; `a` and `c` for `{a::b, c}`.
fn first_names(text: &str) -> Vec<&str> {
    fn name(text: &str) -> &str {
        let mut words = text
            .trim_start()
            .split(|c: char| !c.is_alphanumeric() && c != '_');
        words.next().unwrap_or_default()
    }
    if !text.starts_with('{') {
        return vec![name(text)];
    }
    let (mut names, mut depth) = (Vec::new(), 0);
    for (offset, character) in text.char_indices() {
        depth += i32::from(character == '{') - i32::from(character == '}');
        match (depth, character) {
            (0, _) => break,
            (1, '{' | ',') => names.push(name(&text[offset + 1..])),
            _ => {}
        }
    }
    names
}

/// For each top-level module of a crate, the others that it names.
fn imports(source: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let mut modules_by_name = BTreeMap::new();
    let root = code(&source.join("lib.rs"));
    for found in Regex::new(r"\bmod (\w+);").unwrap().captures_iter(&root) {
        modules_by_name.insert(found[1].to_string(), found[1].to_string());
    }
    let mut imports = BTreeMap::from_iter(
        modules_by_name
            .keys()
            .map(|it| (it.clone(), BTreeSet::new())),
    );
    for found in Regex::new(r"\buse (\w+)::([^;]+);")
        .unwrap()
        .captures_iter(&root)
    {
        let re_exported = found[2].split(|c: char| !c.is_alphanumeric() && c != '_');
        for name in re_exported.filter(|name| !name.is_empty() && imports.contains_key(&found[1])) {
            modules_by_name
                .entry(name.into())
                .or_insert(found[1].into());
        }
    }

    let path_start = Regex::new(r"\bcrate::|\b(super::)+").unwrap();
    for file in rust_files(source) {
        let path = file.strip_prefix(source).unwrap().with_extension("");
        let path = Vec::from_iter(path.iter().filter(|part| *part != "mod"));
        let Some(named) = imports.get_mut(path[0].to_str().unwrap()) else {
            continue;
        };
        let (text, to_root) = (code(&file), "super::".repeat(path.len()));
        for start in path_start.find_iter(&text) {
            if ["crate::", &to_root].contains(&start.as_str()) {
                let names = first_names(&text[start.end()..]).into_iter();
                let modules = names.filter_map(|name| modules_by_name.get(name));
                named.extend(modules.filter(|module| path[0] != module.as_str()).cloned());
            }
        }
    }
    imports
}

#[test]
fn top_level_modules_form_no_cycle() {
    for folder in ["conversions/src", "llvm/src"] {
        let mut left = imports(&repository().join(folder));
        assert!(left.values().any(|named| !named.is_empty()));
        // A module that imports none of the rest, or that none of them imports, is on no cycle.
        while let Some(free) = left.keys().find(|&module| {
            left[module].iter().all(|other| !left.contains_key(other))
                || left.values().all(|named| !named.contains(module))
        }) {
            left.remove(&free.clone());
        }
        assert!(left.is_empty(), "a cycle in {folder}: {left:#?}");
    }
}

#[test]
fn no_unit_test_stands_where_it_never_runs() {
    for package in packages() {
        for target in list(&package["targets"]) {
            if target["test"] == true || target["kind"][0] == "custom-build" {
                continue;
            }
            for file in rust_files(folder_of(&target["src_path"])) {
                let (file_name, name) = (file.display(), &target["name"]);
                assert!(
                    !code(&file).contains("#[test]"),
                    "{file_name} has a test, but {name} has `test = false`"
                );
            }
        }
    }
}

#[test]
fn shared_code_names_no_vendor() {
    let vendor =
        regex::Regex::new(r#"(?i)\b(nvvm|rocdl|amdgcn|__nv_|__ocml_|gfx\d|sm_\d)|"air\."#).unwrap();
    for folder in ["ir", "dialects", "conversions", "llvm"] {
        let root = repository().join(folder);
        let cpp = fs::read_dir(root.join("cpp")).into_iter().flatten();
        for file in rust_files(&root.join("src"))
            .into_iter()
            .chain(cpp.map(|entry| entry.unwrap().path()))
        {
            let code = code(&file);
            // One message gives a chip as an example.
            let named = code
                .lines()
                .find(|line| vendor.is_match(line) && !line.contains("such as"));
            assert_eq!(named, None, "{}", file.display());
        }
    }
}
