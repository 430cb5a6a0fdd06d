//! What users stored with an earlier release still opens whole. Each release adds a folder.

use crate::support::{opt_file, repository, run};
use std::{fs, process::Command};

#[test]
fn text_bytecode_and_tables_of_every_release_open() {
    let releases = Vec::from_iter(fs::read_dir(repository().join("tests/inputs/stored")).unwrap());
    assert!(!releases.is_empty());
    for folder in releases.into_iter().map(|entry| entry.unwrap().path()) {
        // Bytecode holds numbers where text holds words, so this catches a renumbering.
        let text = opt_file(&[], folder.join("ops.mlir")).success();
        assert_eq!(opt_file(&[], folder.join("ops.mlirbc")).success(), text);

        let mut check = Command::new(env!("CARGO_BIN_EXE_dialect-check"));
        check.args(["mapping", "--target=gfx942", "--tests=20", "--table"]);
        run(check.arg(folder.join("mapping.table")), b"").success();
    }
}
