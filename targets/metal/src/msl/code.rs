//! The statements of one function, and how they become text.
//!
//! A text names a value by a placeholder, such as `$7$`. Only when the function is complete is it
//! known which values nothing needs, and which are short enough to write at their one use.

use std::collections::HashMap;

/// A longer expression gets a name.
const MAX_INLINED_LENGTH: usize = 56;
/// Deeper blocks are not indented further, so the text grows no faster than the input.
const MAX_INDENTATION: usize = 24;

/// How freely an expression may be moved or dropped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purity {
    Pure,
    /// Pure, but a statement of its own, so that no compiler fuses it or skips its rounding.
    Rounded,
    /// It reads memory or a variable.
    Reads,
    Effect,
}

enum Role {
    /// The text is the expression of a value that never changes.
    Value(usize, String, Purity),
    /// The text declares or assigns this variable, and goes if nothing reads it.
    About(usize),
    Statement,
    Open,
    Else,
    Close,
}

struct Line {
    text: String,
    role: Role,
    /// The text is a loop's header, whose operands must be computed before it.
    repeats: bool,
}

#[derive(Default)]
pub struct Code {
    lines: Vec<Line>,
    /// For each placeholder, the name that was chosen for it, if any.
    names: Vec<Option<String>>,
    /// The pure expressions that are in scope, with their placeholders.
    known: HashMap<String, String>,
    /// For each open block, the keys that it added to `known`.
    scopes: Vec<Vec<String>>,
}

/// A function's body as text.
pub struct Rendered {
    pub text: String,
    uses: Vec<usize>,
}

impl Rendered {
    pub fn uses(&self, placeholder: &str) -> bool {
        placeholders(placeholder).any(|id| self.uses[id] > 0)
    }
}

pub fn placeholders(text: &str) -> impl Iterator<Item = usize> {
    (text.split('$').skip(1).step_by(2)).filter_map(|id| id.parse().ok())
}

impl Code {
    /// A placeholder that the caller declares. Without a name it is numbered.
    pub fn variable(&mut self, name: Option<String>) -> String {
        self.names.push(name);
        format!("${}$", self.names.len() - 1)
    }

    /// Gives the placeholder of an expression of type `ty`.
    pub fn value(&mut self, ty: &str, text: String, purity: Purity) -> String {
        let key = matches!(purity, Purity::Pure | Purity::Rounded).then(|| format!("{ty} {text}"));
        if let Some(known) = key.as_ref().and_then(|key| self.known.get(key)) {
            return known.clone();
        }
        let (id, placeholder) = (self.names.len(), self.variable(None));
        if let Some(key) = key {
            self.known.insert(key.clone(), placeholder.clone());
            if let Some(scope) = self.scopes.last_mut() {
                scope.push(key);
            }
        }
        self.push(text, Role::Value(id, ty.into(), purity), false);
        placeholder
    }

    /// A statement that is needed only if the variable is.
    pub fn about(&mut self, variable: &str, text: String) {
        let role = placeholders(variable).next().map(Role::About);
        self.push(text, role.unwrap_or(Role::Statement), false);
    }

    pub fn statement(&mut self, text: impl Into<String>) {
        self.push(text.into(), Role::Statement, false);
    }

    /// A whole loop on one line.
    pub fn short_loop(&mut self, text: String) {
        self.push(text, Role::Statement, true);
    }

    pub fn open(&mut self, header: &str) {
        self.scopes.push(Vec::new());
        self.push(format!("{header} {{"), Role::Open, false);
    }

    pub fn open_loop(&mut self, header: &str) {
        self.scopes.push(Vec::new());
        self.push(format!("{header} {{"), Role::Open, true);
    }

    pub fn open_else(&mut self) {
        self.leave_scope();
        self.scopes.push(Vec::new());
        self.push("} else {".into(), Role::Else, false);
    }

    pub fn close(&mut self) {
        self.leave_scope();
        self.push("}".into(), Role::Close, false);
    }

    pub fn is_in_block(&self) -> bool {
        !self.scopes.is_empty()
    }

    fn leave_scope(&mut self) {
        for key in self.scopes.pop().unwrap_or_default() {
            self.known.remove(&key);
        }
    }

    fn push(&mut self, text: String, role: Role, repeats: bool) {
        self.lines.push(Line {
            text,
            role,
            repeats,
        });
    }

    /// Drops the lines that no effect depends on, and counts the uses of each placeholder.
    fn drop_dead_lines(&mut self) -> Vec<usize> {
        let mut lines_of = vec![Vec::new(); self.names.len()];
        let mut pending = Vec::new();
        for (position, line) in self.lines.iter().enumerate() {
            match line.role {
                Role::Value(_, _, Purity::Effect) => pending.push(position),
                Role::Value(id, ..) | Role::About(id) => lines_of[id].push(position),
                _ => pending.push(position),
            }
        }
        let (mut uses, mut is_live) = (vec![0; self.names.len()], vec![false; self.lines.len()]);
        while let Some(position) = pending.pop() {
            is_live[position] = true;
            let line = &self.lines[position];
            for id in placeholders(&line.text) {
                uses[id] += if line.repeats { 2 } else { 1 };
                pending.append(&mut lines_of[id]);
            }
        }
        let mut is_live = is_live.into_iter();
        self.lines.retain(|_| is_live.next() == Some(true));
        uses
    }

    /// Where each line stands, and where each placeholder is last used.
    fn places(&self) -> (Vec<Place>, Vec<Place>) {
        let (mut of_lines, mut of_uses) = (Vec::new(), vec![Place::default(); self.names.len()]);
        let (mut place, mut outer) = (Place::default(), Vec::new());
        for (position, line) in self.lines.iter().enumerate() {
            of_lines.push(place);
            placeholders(&line.text).for_each(|id| of_uses[id] = place);
            match line.role {
                Role::Value(_, _, purity) if purity != Purity::Effect => continue,
                Role::Open => outer.push(std::mem::replace(&mut place.block, position + 1)),
                Role::Else => place.block = position + 1,
                Role::Close => place.block = outer.pop().unwrap_or_default(),
                _ => {}
            }
            place.effects += 1;
        }
        (of_lines, of_uses)
    }

    pub fn render(mut self) -> Rendered {
        let uses = self.drop_dead_lines();
        let (places, use_places) = self.places();
        // A variable may change, unless the caller named it or it turns out to be a value.
        let reads = self.names.iter().map(Option::is_none).collect();
        let mut spellings = Spellings {
            texts: self.names,
            reads,
            count: 0,
        };
        let (mut text, mut depth) = (String::new(), 1usize);
        for (position, line) in self.lines.iter().enumerate() {
            let mut statement = spellings.fill(&line.text);
            match &line.role {
                &Role::Value(id, ref ty, purity) => {
                    let (here, there) = (places[position], use_places[id]);
                    let reads = purity == Purity::Reads
                        || placeholders(&line.text).any(|operand| spellings.reads[operand]);
                    let is_inlined = uses[id] == 1
                        && matches!(purity, Purity::Pure | Purity::Reads)
                        && statement.len() <= MAX_INLINED_LENGTH
                        && here.block == there.block
                        && (!reads || here.effects == there.effects);
                    spellings.reads[id] = reads && is_inlined;
                    if is_inlined {
                        spellings.texts[id] = Some(statement);
                        continue;
                    }
                    statement = match uses[id] {
                        0 => format!("{statement};"),
                        _ => format!("{ty} {} = {statement};", spellings.of(id)),
                    };
                }
                Role::Else if matches!(self.lines[position + 1].role, Role::Close) => continue,
                Role::Else | Role::Close => depth -= 1,
                _ => {}
            }
            text += &"  ".repeat(depth.min(MAX_INDENTATION));
            text += &statement;
            text.push('\n');
            depth += usize::from(matches!(line.role, Role::Open | Role::Else));
        }
        Rendered { text, uses }
    }
}

#[derive(Clone, Copy, Default)]
struct Place {
    block: usize,
    /// How many earlier lines may change memory or a variable.
    effects: usize,
}

/// What stands for each placeholder: a name, or its expression.
struct Spellings {
    texts: Vec<Option<String>>,
    /// Whether that text may mean something else after an effect.
    reads: Vec<bool>,
    count: usize,
}

impl Spellings {
    fn of(&mut self, id: usize) -> &str {
        self.texts[id].get_or_insert_with(|| {
            self.count += 1;
            format!("v{}", self.count)
        })
    }

    fn fill(&mut self, text: &str) -> String {
        let mut pieces = text.split('$');
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        while let (Some(Ok(id)), Some(after)) = (pieces.next().map(str::parse), pieces.next()) {
            let operand = self.of(id);
            filled += &match needs_brackets(&filled, operand, after) {
                true => format!("({operand}){after}"),
                false => format!("{operand}{after}"),
            };
        }
        filled
    }
}

/// We write spaces around binary operators, and nowhere else outside brackets.
fn needs_brackets(before: &str, operand: &str, after: &str) -> bool {
    let mut depth = 0;
    let is_binary = operand.chars().any(|c| {
        depth += i32::from(matches!(c, '(' | '[')) - i32::from(matches!(c, ')' | ']'));
        c == ' ' && depth == 0
    });
    let is_unary = !operand.starts_with(char::is_alphanumeric);
    let starts = ["(", "[", ", ", " = ", "return "];
    let stands_alone = (before.is_empty() || starts.iter().any(|start| before.ends_with(start)))
        && (after.is_empty() || after.starts_with([')', ']', ',', ';']));
    (is_binary && !stands_alone) || (is_unary && (before.ends_with('-') || after.starts_with('[')))
}

#[cfg(test)]
mod tests {
    use super::{Code, Purity};

    #[test]
    fn a_read_is_not_moved_past_a_write() {
        let mut code = Code::default();
        let first = code.value("uint", "p[0]".into(), Purity::Reads);
        let sum = code.value("uint", format!("{first} + 1u"), Purity::Pure);
        code.value("uint", "unused[0]".into(), Purity::Reads);
        code.statement("p[0] = 0u;");
        let product = code.value("uint", format!("{sum} * 2u"), Purity::Pure);
        let rest = code.value("uint", format!("9u - {product}"), Purity::Pure);
        code.statement(format!("p[1] = {rest};"));
        assert_eq!(
            code.render().text,
            "  uint v1 = p[0] + 1u;\n  p[0] = 0u;\n  p[1] = 9u - (v1 * 2u);\n"
        );
    }
}
