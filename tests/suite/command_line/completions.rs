//! The tools' completion scripts.

use crate::support::{assert_contains, page::Shell, repository, run};
use std::process::Command;

fn script(call: &str) -> String {
    let shell = Shell {
        folder: repository(),
        prelude: "",
    };
    shell.run(call).success()
}

/// Each is typed into an interactive bash, with the line that its tabs must leave.
const TYPED: &[(&str, &str)] = &[
    ("dialect-opt --expl\t", "--explain"),
    ("dialect-opt --gpu-kernel-o\t", "--gpu-kernel-outlining"),
    ("dialect-opt --target gfx94\t", "--target gfx942"),
    ("dialect-opt --target=metal-3.2\tx", "--target=metal-3.2 x"),
    ("dialect-opt --cse --emit=met\t", "--cse --emit=metallib"),
    ("dialect-opt --assume=no_\t", "--assume=no_nan"),
    (
        "dialect-opt --assume=no_nan,coa\t",
        "--assume=no_nan,coarse_grained",
    ),
    (
        "dialect-opt --deny cas-loop,\to\t",
        "--deny cas-loop,order-dependent",
    ),
    ("dialect-opt --link=Makef\t", "--link=Makefile"),
    (
        "dialect-opt --cse examples/spin\t",
        "--cse examples/spin-lock.mlir",
    ),
    (
        "dialect-check ma\t--tar\tgfx95\t",
        "mapping --target gfx950",
    ),
    ("dialect-check litmus --model=rc\t", "litmus --model=rc11"),
    // This chip has no model.
    (
        "dialect-check mutate --target=gfx103\t",
        "mutate --target=gfx103",
    ),
];

#[test]
fn bash_completes_flags_values_and_files() {
    let folder = tempfile::tempdir().unwrap();
    let start_up = folder.path().join("bashrc");
    let scripts = script("dialect-opt --completions=bash && dialect-check completions bash");
    let echoes = r#"dialect-opt() { echo "$*"; }; dialect-check() { echo "$*"; }"#;
    std::fs::write(&start_up, scripts + echoes).unwrap();

    // In a session of its own, it cannot take the terminal from whoever runs the tests.
    let mut bash = Command::new("setsid");
    bash.args(["--wait", "bash", "--rcfile"])
        .arg(start_up)
        .arg("-i");
    bash.envs([("HISTFILE", ""), ("INPUTRC", "/dev/null"), ("TERM", "dumb")]);
    let typed = String::from_iter(TYPED.iter().map(|(typed, _)| format!("{typed}\n")));
    let lines = run(bash.current_dir(repository()), typed.as_bytes()).success();
    assert_eq!(
        Vec::from_iter(lines.lines()),
        Vec::from_iter(TYPED.iter().map(|(_, line)| *line))
    );
}

#[test]
fn the_scripts_for_zsh_and_fish_have_the_values() {
    for shell in ["zsh", "fish"] {
        let opt = script(&format!("dialect-opt --completions={shell}"));
        for word in ["gfx1201", "msl-body", "float_neighbour", "symbol-dce"] {
            assert_contains(&opt, word);
        }
        // With a value, a pass's flag would swallow the next word.
        let has_value = |line: &&str| line.contains("OPTIONS") || line.ends_with(" -r");
        let mut lines = opt.lines().filter(|line| line.contains("symbol-dce"));
        assert_eq!(lines.find(has_value), None);
        assert_contains(
            &script(&format!("dialect-check completions {shell}")),
            "sm_90",
        );
    }
}
