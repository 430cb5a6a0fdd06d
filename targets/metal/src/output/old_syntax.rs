//! Rewrites LLVM 22's text into that of LLVM 15, which is what Apple's tools read.

use regex::{Captures, Regex};
use std::sync::LazyLock;

/// One alternative for each construct. Strings come first, so that nothing in one matches.
static CONSTRUCTS: LazyLock<Regex> = LazyLock::new(|| {
    let alternatives = [
        r#"(?<string>"[^"]*")"#,
        r"(?<vector><(?<lanes>[0-9]+) x )",
        r" splat \((?<element>(?:[^()]|\([^()]*\))*)\)",
        r"(?<nocapture> captures\(none\))",
        r"(?<readnone> memory\(none\))",
        r" (?:captures|initializes|memory|nofpclass|range)\((?:[^()]|\([^()]*\))*\)",
        r" (?:dead_on_return|dead_on_unwind|disjoint|nneg|nocreateundeforpoison|nodivergencesource|noext|samesign|writable)(?-u:\b)",
        r"(?<opcode> (?:getelementptr(?: inbounds)?|trunc|fptrunc|fpext))(?: (?:nusw|nuw|nsw|fast|reassoc|nnan|ninf|nsz|arcp|contract|afn))+",
    ];
    Regex::new(&alternatives.join("|")).expect("the pattern is well formed")
});

pub fn rewrite(text: &str) -> String {
    let mut output = String::with_capacity(text.len());
    for line in text
        .lines()
        .filter(|line| !line.starts_with("; Function Attrs:"))
    {
        let line = rewrite_line(line);
        // An attribute group may not be empty, and nothing unwinds on a GPU.
        match line
            .strip_suffix("{ }")
            .filter(|_| line.starts_with("attributes #"))
        {
            Some(start) => output.extend([start, "{ nounwind }"]),
            None => output += &line,
        }
        output.push('\n');
    }
    output
}

fn rewrite_line(line: &str) -> String {
    // A splat has the type of the last vector before it.
    let mut lanes = 0;
    let replace = |found: &Captures| {
        if let Some(count) = found.name("lanes") {
            lanes = count.as_str().parse().unwrap_or(0);
        }
        if let Some(element) = found.name("element") {
            return format!(" <{}>", vec![element.as_str(); lanes].join(", "));
        }
        let mut older_names = ["nocapture", "readnone"].into_iter();
        if let Some(name) = older_names.find(|name| found.name(name).is_some()) {
            return format!(" {name}");
        }
        let kept = ["string", "vector", "opcode"]
            .into_iter()
            .find_map(|name| found.name(name));
        kept.map_or("", |kept| kept.as_str()).into()
    };
    CONSTRUCTS.replace_all(line, replace).into()
}

#[cfg(test)]
mod tests {
    use super::rewrite_line;

    #[test]
    fn newer_flags_go_and_quoted_text_stays() {
        assert_eq!(
            rewrite_line(
                r#"call void @"a nneg range(1)"(ptr captures(none) initializes((0, 4)) %p)"#
            ),
            r#"call void @"a nneg range(1)"(ptr nocapture %p)"#
        );
        assert_eq!(
            rewrite_line("%y = or disjoint <2 x i8> %x, splat (i8 1)"),
            "%y = or <2 x i8> %x, <i8 1, i8 1>"
        );
    }
}
