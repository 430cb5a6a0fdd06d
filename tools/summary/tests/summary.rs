//! Runs the summary on temporary repositories that hold real snapshots, edited.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

struct Repository(tempfile::TempDir);

impl Repository {
    /// With one commit, of these snapshots' texts.
    fn with(snapshots: &[(&str, &str)]) -> Self {
        let repository = Self(tempfile::tempdir().unwrap());
        for (name, text) in snapshots {
            repository.write(name, text);
        }
        let commit = "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false \
                      commit --quiet --allow-empty --message=base";
        for words in ["init --quiet", "add .", commit] {
            let output = repository.run("git", &words.split(' ').collect::<Vec<_>>());
            assert!(output.status.success(), "{output:?}");
        }
        repository
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(format!("snapshots/{name}.snap"))
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn run(&self, program: &str, arguments: &[&str]) -> Output {
        let mut command = Command::new(program);
        // In a git hook, these would point at the project's own repository.
        for variable in ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"] {
            command.env_remove(variable);
        }
        let command = command.args(arguments).current_dir(&self.0);
        command.output().unwrap()
    }

    fn summary(&self) -> String {
        let output = self.run(TOOL, &["HEAD"]);
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }
}

const TOOL: &str = env!("CARGO_BIN_EXE_snapshot-summary");
const NONE: &str = "### Weaker atomics\n\nNone found.";

fn real(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../snapshots");
    fs::read_to_string(folder.join(format!("{name}.snap"))).unwrap()
}

#[track_caller]
fn assert_summary(name: &str, old: &str, new: &str, expected: &str) {
    let repository = Repository::with(&[(name, old)]);
    repository.write(name, new);
    let summary = repository.summary();
    assert!(summary.contains(expected), "no {expected:?}:\n{summary}");
}

/// The snapshot, the text to replace, its replacement and the finding.
const WEAKENINGS: &str = r#"
orderings/mem | add acq_rel | add acquire | update 1 ordering went from acq_rel to acquire
orderings/mem | device | workgroup | scope went from device to workgroup
loops/gfx942.legalized | mem.fence acquire device |  | reversed_subtract | fence 2 is gone
loops/gfx942.target | , bits = "sc1" |  | lost cache bits (first load)
loops/gfx942.target | buffer_inv sc1 | buffer_inv sc0 | has narrower buffer_inv on acquire
loops/gfx942.llvm | "agent" | "wavefront" | scope went from device to subgroup
loops/gfx942.asm | buffer_wbl2 sc1 | buffer_wbl2 sc0 | has narrower buffer_wbl2
loops/sm_90.target | fence sc | fence acq_rel | fence 1 ordering went from seq_cst to acq_rel
loops/sm_90.llvm | .gpu | .cta | scope went from gpu to cta
loops/sm_90.asm | fence.sc | fence.acq_rel | went from seq_cst to acq_rel
orderings/neoverse-v2.asm | ldaddl | ldadd | update 1 ordering went from release to relaxed
wide/neoverse-v2.asm | dmb ishld | dmb ishst | fence 1 ordering went from acquire to relaxed
loops/x86-64-v3.target | {lock, | { | loop 1 lost lock
loops/x86-64-v3.asm | lock cmpxchg | cmpxchg | lost lock
orderings/metal-4.1.target | device volatile | device | lost volatile
orderings/metal-4.1.target | flags = 3 | flags = 1 | lost memory flag 2
loops/metal-4.1.llvm | constant(5 : | constant(4 : | went from seq_cst to acq_rel
loops/metal-4.1.asm | i32 5, i32 2) | i32 5, i32 1) | scope went from device to threadgroup
matrices/metal-fences | fence(3,O,S) | fence(3,O,0) | metal-4.1 | fence / - / - / acquire release acq_rel / subgroup | fence 1 scope went from simdgroup to thread | matrix
orderings/metal-4.1.msl | order_acq_rel | order_acquire | update 1 ordering went from acq_rel to acquire
orderings/metal-4.1.msl | (volatile device | (device | update 1 lost volatile
orderings/metal-4.1.msl | mem_flags::mem_threadgroup | mem_flags::mem_none | update 1 lost memory flag 2
yield-if/metal-4.1.msl | scope_device | scope_simdgroup | scope went from device to simdgroup
matrices/metal-fences | fence(3,5,S) | fence(1,5,S) | fence 1 lost memory flag 2
matrices/metal-orderings | add.s.i32(O, | add.s.i32(0, | metal-4.1 | add / i32 / device threadgroup / acquire /
matrices/metal-orderings | ] fence(3,5,S) | ] | fence 2 is gone
matrices/metal-operations | xor.u.i32(0,S,true) | load.i32(0,S,true) loop[cmpxchg.weak.i32(0,0,S,true)] | update 1 went from native to a loop
matrices/metal-64-bits | min.u.i64(0,S,true) | refused: no | metal-3.0 metal-3.1 metal-3.2 metal-4.0 | umin / i64-unused / device / relaxed / device | now refused
"#;

#[test]
fn each_weakening_is_found_and_its_reverse_is_none() {
    for row in WEAKENINGS.trim().lines() {
        let [name, from, to, finding] = row.splitn(4, " | ").collect::<Vec<_>>()[..] else {
            panic!("{row}");
        };
        let strong = real(name);
        let weak = strong.replace(from, to);
        assert_summary(name, &strong, &weak, finding);
        assert_summary(name, &weak, &strong, NONE);
    }
}

#[test]
fn a_new_loop_is_found_at_every_level() {
    for target in ["gfx942", "metal-4.1", "neoverse-v2", "sm_90", "x86-64-v3"] {
        for level in ["legalized", "target", "llvm", "asm"] {
            let name = format!("orderings/{target}.{level}");
            let native = real(&name).replace("@relaxed(", "@multiply(");
            let native = native.replace("\nrelaxed:", "\nmultiply:");
            let looping = real(&format!("loops/{target}.{level}"));
            let finding = "| multiply | update 1 went from native to a loop |";
            assert_summary(&name, &native, &looping, finding);
        }
    }
}

#[test]
fn an_ordering_that_moved_into_fences_is_no_weakening() {
    let (name, ordered) = ("loops/gfx942.legalized", real("loops/mem"));
    assert_summary(name, &ordered, &real(name), NONE);
    let narrow = real(name).replace("fence release device", "fence release workgroup");
    assert_summary(name, &ordered, &narrow, "from acq_rel to acquire");
}

#[test]
fn refusals_removals_and_additions_are_listed() {
    let names = ["sm_90.legalized", "sm_90.asm", "gfx942.asm"].map(|it| format!("loops/{it}"));
    let texts = names.each_ref().map(|name| real(name));
    let repository = Repository::with(&[0, 1, 2].map(|at| (&*names[at], &*texts[at])));
    repository.write(&names[0], "<stdin>:1:2: error: <b>no</b> | [a](b)");
    fs::remove_file(repository.path(&names[1])).unwrap();
    fs::remove_file(repository.path(&names[2])).unwrap();
    repository.write("*new*\n# `case`/mem", &real("loops/mem"));
    repository.write("matrices/metal", "");
    repository.write("other", "");
    let expected = r"## Snapshots against HEAD

### Weaker atomics

| Case | Target | Function | Weakening | Levels |
|---|---|---|---|---|
| loops | gfx942 | all | the snapshot is gone | asm |
| loops | sm_90 | all | now refused\: \<b\>no\</b\> \| \[a\](b) | legalized |

### All changes

| Case | Target | Change | Levels |
|---|---|---|---|
| \*new\* \# \`case\` | all | added | mem |
| loops | gfx942 | removed | asm |
| loops | sm_90 | changed | legalized |
| loops | sm_90 | removed | asm |
| matrices/metal | all | added | matrix |
| other | all | added | not compared; read the diff |
";
    assert_eq!(repository.summary(), expected);
}

#[test]
fn a_cpu_is_known_by_the_dialect_beside_it() {
    let [ops, code] = ["target", "asm"].map(|it| real(&format!("loops/x86-64-v3.{it}")));
    let names = ["loops/znver5.target", "loops/znver5.asm"];
    let repository = Repository::with(&[(names[0], &ops), (names[1], &code)]);
    repository.write(names[1], &code.replace("lock cmpxchg", "cmpxchg"));
    assert!(repository.summary().contains("1 lost lock | asm |"));
    for name in names {
        fs::remove_file(repository.path(name)).unwrap();
    }
    assert!(repository.summary().contains("is gone | target, asm |"));
    // A refusal names no dialect, and needs none.
    repository.write("refused/znver4.target", "<stdin>:1:2: error: no");
    assert!(repository.summary().contains("| znver4 | added |"));
}

#[test]
fn a_snapshot_that_no_family_claims_is_an_error() {
    for name in ["a/z80.target", "a/z80.llvm", "a/z80.asm", "matrices/z80"] {
        let repository = Repository::with(&[]);
        repository.write(name, "f:\n  lock incl (%)");
        let output = repository.run(TOOL, &[]);
        let error = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "{name}");
        assert!(
            error.contains(&format!("claims snapshots/{name}.snap")),
            "{error}"
        );
    }
}

#[test]
fn headers_and_line_ends_are_no_change() {
    let old = real("loops/mem");
    let new = old.replace("main.rs", "moved.rs").replace('\n', "\r\n");
    assert_summary("loops/mem", &old, &new, "No snapshot changed.");
}

#[test]
fn a_bad_revision_is_an_error_and_never_an_option() {
    let repository = Repository::with(&[]);
    for revision in ["absent", "", "--output=written", "^HEAD", "HEAD^{tree}"] {
        let output = repository.run(TOOL, &["--", revision]);
        let error = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "{revision}");
        assert!(error.contains("is not a commit"), "{error}");
    }
    assert!(!repository.0.path().join("written").exists());
}
