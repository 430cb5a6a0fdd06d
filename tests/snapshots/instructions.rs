//! Cuts final code down to what bears on atomicity and ordering.

use regex::Regex;

/// How to read one target's final code. Each pattern sees a line with its spacing normalised.
#[derive(Clone, Copy)]
pub struct Syntax {
    pub emit_flags: &'static [&'static str],
    /// Starts a function, whose name it captures.
    function: &'static str,
    keep: &'static str,
    /// Starts a comment.
    comment: &'static str,
    /// A register, whose number would change with any unrelated instruction. `$1` stays.
    register: &'static str,
}

const AIR: Syntax = Syntax {
    emit_flags: &["--emit=llvm"],
    function: r"^define .*?@([^(]+)\(",
    keep: r#"call .*@air\.|(^|= )(atomicrmw|cmpxchg|fence|(load|store) (atomic|volatile)) |^!air\.kernel|^!\d+ = !\{(ptr @|!\d|i32 \d+, !"air\.(buffer|thread|simd))"#,
    comment: "; ",
    register: r"(%)[\w.]+",
};

/// Waits are kept: with the cache operations, they are what orders accesses.
const AMDGPU: Syntax = Syntax {
    emit_flags: &["--emit=asm", "--audit"],
    function: r"^([A-Za-z_][\w.$]*):$",
    keep: r"^(\w+_atomic_|ds_|s_wait(cnt|_\w+cnt)|s_barrier|(buffer|global)_(wb|inv|gl\d))|^(global|flat|buffer)_.* (sc[01]|glc|dlc|scope:)",
    comment: ";",
    register: r"\b([vs])(\d+\b|\[\d+:\d+\])",
};

const PTX: Syntax = Syntax {
    emit_flags: &["--emit=asm", "--audit"],
    function: r"^(?:\.\w+ )?\.(?:entry|func) (?:\(.*?\) )?([\w$]+)",
    keep: r"\b(atom|red|redux|fence|membar|match|shfl|vote|bar)\.|\b(ld|st)\.(relaxed|acquire|release|volatile|mmio)",
    comment: "//",
    register: r"(%[a-z]+)\d+",
};

/// An atomic load or store is a plain move, so every move through a pointer is kept.
const X86: Syntax = Syntax {
    emit_flags: &["--emit=asm", "--audit"],
    function: r"^([A-Za-z_][\w.$]*):$",
    keep: r"^(lock|xchg|cmpxchg|[lms]fence|pause|call)|^v?mov.*\(%r([a-d]x|[sd]i|\d+)[,)]",
    comment: "#",
    register: r"(%)[a-z]\w+",
};

impl Syntax {
    pub fn of(target: &str) -> Self {
        let families = [("metal", AIR), ("gfx", AMDGPU), ("sm_", PTX)];
        let family = families
            .iter()
            .find(|(prefix, _)| target.starts_with(prefix));
        family.map_or(X86, |&(_, syntax)| syntax)
    }

    /// The kept lines of `code`, under their functions' names.
    pub fn atomic_instructions(&self, code: &str) -> String {
        let [function, keep, register] =
            [self.function, self.keep, self.register].map(|pattern| Regex::new(pattern).unwrap());
        let mut kept = String::new();
        let mut heading = None;
        for line in code.lines() {
            let line = line.split(self.comment).next().unwrap_or_default();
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
