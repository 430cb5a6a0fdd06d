//! Splits PTX or AMDGPU assembly into functions and instructions.

use regex::Regex;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Function<'a> {
    /// Without predicates and comments.
    pub instructions: Vec<&'a str>,
    /// The branches to an earlier label.
    pub back_edges: usize,
}

impl Function<'_> {
    pub fn count(&self, pattern: &Regex) -> usize {
        let instructions = self.instructions.iter();
        instructions.filter(|it| pattern.is_match(it)).count()
    }
}

/// A regex that is compiled once.
macro_rules! pattern {
    ($text:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).unwrap());
        &*PATTERN
    }};
}
pub(super) use pattern;

pub fn functions(assembly: &str) -> BTreeMap<&str, Function<'_>> {
    // A PTX declaration has its `(` on the next line, so it does not match.
    let definition = pattern!(
        r"(?ms)\.(?:entry|func) +(?:\([^)]*\) *)?(\w+)\(.*?^\{(.*?)^\}|\.type\s+(\w+),@function(.*?)^\.Lfunc_end"
    );
    let found = definition.captures_iter(assembly).map(|it| it.extract().1);
    found.map(|[name, body]| (name, parse(body))).collect()
}

fn parse(body: &str) -> Function<'_> {
    let instruction = pattern!(r"^(?:@\S+\s+)?([a-z].*)");
    let (mut function, mut labels) = (Function::default(), Vec::new());
    for line in body.lines() {
        let code = pattern!(";|//").split(line).next().unwrap().trim();
        if let Some(label) = code.strip_suffix(':') {
            labels.push(label);
        } else if let Some(found) = instruction.captures(code) {
            let [text] = found.extract().1;
            let last_operand = text.split_whitespace().last().unwrap();
            function.back_edges += usize::from(labels.contains(&last_operand));
            function.instructions.push(text);
        }
    }
    function
}
