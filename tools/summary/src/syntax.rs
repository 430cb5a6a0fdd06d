//! Cuts final code down to what bears on atomicity and ordering.

use regex::Regex;

/// How to read one target's final code. Each pattern sees a line with its spacing normalised.
#[derive(Clone, Copy)]
pub struct Syntax {
    pub emit_flags: &'static [&'static str],
    /// Starts a function, whose name it captures.
    pub(crate) function: &'static str,
    pub(crate) keep: &'static str,
    /// Starts a comment.
    pub(crate) comment: &'static str,
    /// A register, whose number would change with any unrelated instruction. `$1` stays.
    pub(crate) register: &'static str,
}

impl Syntax {
    /// The kept lines of `code`, under their functions' names.
    pub fn atomic_instructions(&self, code: &str) -> String {
        let [function, keep, comment, register] =
            [self.function, self.keep, self.comment, self.register]
                .map(|pattern| Regex::new(pattern).unwrap());
        let mut kept = String::new();
        let mut heading = None;
        for line in code.lines() {
            let line = comment.split(line).next().unwrap_or_default();
            let line = line.split_whitespace().collect::<Vec<_>>().join(" ");
            if let Some(name) = function.captures(&line) {
                heading = Some(format!("{}:\n", &name[1]));
            } else if keep.is_match(&line) {
                let indent = if line.starts_with('!') { "" } else { "  " };
                kept.extend(heading.take());
                kept += &format!("{indent}{}\n", register.replace_all(&line, "$1"));
            }
        }
        kept
    }
}
