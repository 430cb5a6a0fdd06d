//! Files as people save them, and the places that output goes to.

use crate::support::{ADD, assert_contains, command, opt, opt_file, update_with};
use std::{
    ffi::OsStr,
    fs::{self, Permissions},
    io,
    os::unix::{
        ffi::OsStrExt,
        fs::{PermissionsExt, symlink},
    },
};

#[test]
fn line_ends_marks_and_comments_change_nothing() {
    let source = update_with(ADD);
    let expected = opt(&["--convert-atomic-to-x86"], &source).success();
    for saved in [
        source.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{source}").into_bytes(),
        source.trim_end().into(),
        format!("// größe 原子\n{source}").into_bytes(),
        [b"// Latin-1: \xe9\n", source.as_bytes()].concat(),
    ] {
        assert_eq!(opt(&["--convert-atomic-to-x86"], saved).success(), expected);
    }
}

#[test]
fn utf16_is_named_as_the_cause() {
    assert_contains(
        &opt(&[], b"\xff\xfem\0").failure(1),
        "<stdin>:1:1: error: the input is UTF-16",
    );
}

#[test]
fn any_file_name_works() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["größe 原子.mlir".as_bytes(), b"caf\xe9.mlir"] {
        let path = folder.path().join(OsStr::from_bytes(name));
        fs::write(&path, update_with(ADD)).unwrap();
        let run = opt_file(
            &["--convert-atomic-to-x86", "--explain", "--emit=asm"],
            &path,
        );
        assert_contains(&run.success(), "xadd");
        assert_contains(&run.stderr, &format!("{}:2:16", path.display()));
    }
}

#[test]
fn a_file_that_cannot_be_used_is_named() {
    assert_contains(
        &opt_file(&[], "absent.mlir").failure(1),
        "cannot read absent.mlir",
    );
    assert_contains(
        &opt_file(&[], "snapshots").failure(1),
        "cannot read snapshots",
    );
    assert_contains(
        &opt(&["-o", "absent/out"], "").failure(1),
        "cannot write absent/out",
    );
    assert_contains(
        &opt(&["-o", "/dev/full"], "").failure(1),
        "cannot write /dev/full",
    );
}

#[test]
fn only_success_replaces_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    fs::write(&path, "before").unwrap();
    fs::set_permissions(&path, Permissions::from_mode(0o640)).unwrap();
    let flags = ["--split-input-file", "-o", path.to_str().unwrap()];

    opt(&flags, "module {}\n// -----\nnonsense").failure(1);
    assert_eq!(fs::read_to_string(&path).unwrap(), "before");

    opt(&flags, "").success();
    assert_eq!(fs::read_to_string(&path).unwrap(), opt(&[], "").success());
    assert_eq!(
        fs::metadata(&path).unwrap().permissions().mode() & 0o777,
        0o640
    );
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn links_and_devices_are_written_through() {
    let expected = opt(&[], "").success();
    let folder = tempfile::tempdir().unwrap();
    let [link, file] = ["link", "file"].map(|name| folder.path().join(name));
    symlink(&file, &link).unwrap();
    opt(&["-o", link.to_str().unwrap()], "").success();
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(file).unwrap(), expected);

    assert_eq!(opt(&["-o", "/dev/stdout"], "").success(), expected);
    assert_eq!(opt(&["-o", "/dev/null"], "").success(), "");
}

#[test]
fn a_closed_pipe_changes_no_status() {
    for (flags, status) in [
        (
            &[
                "--convert-atomic-to-air",
                "--explain",
                "snapshots/scatter-add.mlir",
            ][..],
            0,
        ),
        (&["--help"], 0),
        (&["--list-targets"], 0),
        (&["Cargo.toml"], 1),
        (&["--target=z80"], 2),
    ] {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let ended = command(flags)
            .stdout(writer.try_clone().unwrap())
            .stderr(writer)
            .status();
        assert_eq!(ended.unwrap().code(), Some(status), "{flags:?}");
    }
}
