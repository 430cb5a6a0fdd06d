//! The commands of docs/metal.md run, and its host code names what they write.

use super::{mlx::Body, program::check};
use crate::support::{assert_contains, command, repository, run};
use std::fs;
use tempfile::TempDir;

#[test]
fn the_commands_write_what_the_host_code_loads() {
    let page = fs::read_to_string(repository().join("docs/metal.md")).unwrap();
    let folder = TempDir::new().unwrap();
    for line in page
        .lines()
        .filter_map(|it| it.strip_prefix("dialect-opt "))
    {
        let (flags, file) = line.split_once(" -o ").unwrap();
        let mut tool = command(&Vec::from_iter(flags.split(' ')));
        run(tool.arg("-o").arg(folder.path().join(file)), b"").success();
        assert_contains(&page, &format!("\"{file}\""));
    }
    let read = |file: &str| fs::read(folder.path().join(file)).unwrap();

    let source = String::from_utf8(read("histogram.metal")).unwrap();
    assert_eq!(check("metal-3.1", &[source]).unwrap().1, ["histogram"]);
    assert_contains(&page, "library.histogram(");

    let text = String::from_utf8(read("histogram.body")).unwrap();
    let body = Body::read(&text);
    assert_contains(&page, &format!("input_names={:?}", body.inputs));
    assert_contains(&page, &format!("output_names={:?}", body.outputs));
    assert_contains(&page, "split(\"// ---- source ----\")");

    assert!(read("histogram.metallib").starts_with(b"MTLB"));
}
