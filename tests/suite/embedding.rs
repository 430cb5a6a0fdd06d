//! The programs and commands on the embedding pages work, and print what the pages show.

mod options;
mod rust_programs;

use crate::{
    plugin::LIBRARY,
    support::{
        page::{Shell, keep_current, with_listings},
        repository,
    },
};
use mlir_atomics_build::LLVM_PREFIX;
use regex::{Captures, Regex};
use std::{fs, os::unix::fs::symlink};
use tempfile::TempDir;

/// A folder with the parts of a checkout that the pages' commands name.
fn checkout() -> TempDir {
    let folder = TempDir::new().unwrap();
    for name in ["examples", "tools", "Makefile"] {
        symlink(repository().join(name), folder.path().join(name)).unwrap();
    }
    folder
}

/// Each page takes LLVM's `bin` folder to be first on the path.
fn refresh(text: &str, folder: &TempDir, prelude: &str) -> String {
    let shell = Shell {
        folder: folder.path(),
        prelude: &format!("PATH='{LLVM_PREFIX}/bin':$PATH\n{prelude}"),
    };
    shell.with_transcripts(&with_listings(text))
}

#[test]
fn the_c_manual_is_current() {
    let folder = checkout();
    // The plugin's tests have built the library already, with the script that this goal runs.
    let make = format!(
        "make() {{
           command make --dry-run \"$@\" | grep 'link.sh build/libmlir_atomics.so' >/dev/null &&
             mkdir build && ln -s '{}' build/
         }}",
        *LIBRARY
    );
    keep_current("docs/embedding-c.md", |text| refresh(text, &folder, &make));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_host_pipelines_manual_is_current() {
    keep_current("docs/host-pipelines.md", |text| {
        refresh(text, &checkout(), "")
    });
}

#[test]
fn the_rust_manual_is_current() {
    let output = Regex::new(r"(?ms)^(<!-- output: (\S+) -->\n```text\n).*?^```$").unwrap();
    keep_current("docs/embedding.md", |text| {
        let listed = with_listings(text);
        let filled = output.replace_all(&listed, |found: &Captures| {
            format!("{}{}```", &found[1], rust_programs::output_of(&found[2]))
        });
        filled.into()
    });
}

#[test]
fn the_dependency_line_names_this_crate() {
    let page = fs::read_to_string(repository().join("docs/embedding.md")).unwrap();
    let (_, rest) = page.split_once("```toml\n").unwrap();
    let (manifest, _) = rest.split_once("```").unwrap();
    let folder = TempDir::new().unwrap();
    symlink(repository(), folder.path().join("mlir-atomics")).unwrap();
    let package = folder.path().join("my-compiler");
    fs::create_dir_all(package.join("src")).unwrap();
    fs::write(package.join("Cargo.toml"), manifest).unwrap();
    fs::write(package.join("src/main.rs"), "").unwrap();
    fs::copy(repository().join("Cargo.lock"), package.join("Cargo.lock")).unwrap();

    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo.args(["tree", "--offline", "--depth=1"]);
    let tree = crate::support::run(cargo.current_dir(package), b"").success();
    crate::support::assert_contains(&tree, concat!("mlir-atomics v", env!("CARGO_PKG_VERSION")));
}

#[test]
fn no_block_on_the_pages_goes_unchecked() {
    let block = Regex::new(r"(?ms)^([^\n]*)\n```(\w*)\n.*?^```$").unwrap();
    for name in ["embedding", "embedding-c", "host-pipelines"] {
        let page = fs::read_to_string(repository().join(format!("docs/{name}.md"))).unwrap();
        let blocks = Vec::from_iter(block.captures_iter(&page));
        assert!(blocks.len() > 2, "{name}");
        for found in blocks {
            let is_marked = found[1].starts_with("<!-- ");
            let is_run = &found[2] == "console" && name != "embedding";
            let is_manifest = &found[2] == "toml" && name == "embedding";
            assert!(is_marked || is_run || is_manifest, "{name}: {}", &found[0]);
        }
    }
}
