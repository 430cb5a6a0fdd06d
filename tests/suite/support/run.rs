//! Runs `dialect-opt`.

use std::{
    io::Write,
    path::Path,
    process::{Command, Stdio},
    thread,
};

/// A finished run.
pub struct Run {
    /// None if a signal ended it.
    pub status: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Run {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    /// Each remark with its notes, one a line, and without their places.
    pub fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::<String>::new();
        for line in self.stderr.lines() {
            if let Some((_, remark)) = line.split_once(": remark: ") {
                remarks.push(remark.into());
            } else if let Some(((_, note), last)) =
                line.split_once(": note: ").zip(remarks.last_mut())
            {
                *last += &format!("\n{note}");
            }
        }
        remarks
    }

    /// Asserts status 0, and gives standard output.
    #[track_caller]
    pub fn success(&self) -> String {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self.text()
    }

    /// Asserts the status and that nothing was printed, and gives standard error.
    #[track_caller]
    pub fn failure(&self, status: i32) -> String {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        assert_eq!(self.text(), "");
        self.stderr.clone()
    }
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// `dialect-opt` with these flags, in the repository's root. `DIALECT_OPT_UNDER_TEST` names another
/// build, to show that a test finds its faults.
pub fn command(flags: &[&str]) -> Command {
    let other = std::env::var_os("DIALECT_OPT_UNDER_TEST");
    let mut command = Command::new(other.unwrap_or(env!("CARGO_BIN_EXE_dialect-opt").into()));
    command.args(flags).current_dir(repository());
    command
}

/// Runs `dialect-opt` on standard input.
pub fn opt(flags: &[&str], input: impl AsRef<[u8]>) -> Run {
    run(&mut command(flags), input.as_ref())
}

/// Runs `dialect-opt` on a file. A relative path starts at the repository's root.
pub fn opt_file(flags: &[&str], path: impl AsRef<Path>) -> Run {
    run(command(flags).arg(path.as_ref()), b"")
}

/// Runs any command with `input` on its standard input.
pub fn run(command: &mut Command, input: &[u8]) -> Run {
    let piped = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = piped
        .spawn()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let mut stdin = child.stdin.take().unwrap();
    let output = thread::scope(|scope| {
        // The write fails if the command stops before it reads, which is the test's to judge.
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    Run {
        status: output.status.code(),
        stdout: output.stdout,
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}
