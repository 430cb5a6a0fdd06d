//! Writes the summary as Markdown.

use crate::{
    Reading, compare,
    git::{Change, Snapshots},
    read,
};
use std::{collections::BTreeMap, io};

/// From the top down.
const LEVELS: [&str; 6] = ["mem", "legalized", "target", "llvm", "asm", "msl"];
const ALL: &str = "all";
const MATRIX: &str = "matrix";

/// The levels that each row of a table holds for.
type Rows<const N: usize> = BTreeMap<[String; N], Vec<String>>;

struct Snapshot<'c> {
    case: &'c str,
    target: &'c str,
    /// None for a snapshot of a kind that we do not know.
    level: Option<&'c str>,
    /// None where the snapshot holds no target's code.
    family: Option<&'static Reading>,
    change: &'c Change,
}

impl<'c> Snapshot<'c> {
    fn new(change: &'c Change, snapshots: &Snapshots) -> io::Result<Self> {
        let (case, file) = change.name.rsplit_once('/').unwrap_or(("", &change.name));
        let (target, level) = file.rsplit_once('.').unwrap_or((ALL, file));
        let (case, target, level) = match LEVELS.contains(&level) {
            true => (case, target, Some(level)),
            false if case == "matrices" => (&*change.name, ALL, Some(MATRIX)),
            false => (&*change.name, ALL, None),
        };
        let unclaimed = || {
            io::Error::other(format!(
                "no family in targets/registry.rs claims snapshots/{}.snap, by its name or by \
                 the dialect of a `.target.snap` beside it",
                change.name.escape_debug()
            ))
        };
        let mut texts = change.old.iter().chain(&change.new);
        let has_code = texts.any(|it| read::refusal(it).is_none());
        let family = match level {
            Some(MATRIX) => {
                let family = Reading::by_name(file).filter(|it| it.matrix.is_some());
                Some(family.ok_or_else(unclaimed)?)
            }
            Some("target" | "llvm" | "asm" | "msl") if has_code => {
                Some(family(case, target, snapshots)?.ok_or_else(unclaimed)?)
            }
            _ => None,
        };
        Ok(Self {
            case,
            target,
            level,
            family,
            change,
        })
    }

    fn new_refusal(&self) -> Option<&'c str> {
        let was_lowered = read::refusal(self.change.old.as_ref()?).is_none();
        read::refusal(self.change.new.as_ref()?).filter(|_| was_lowered)
    }

    /// Each weakening, after its target and function.
    fn weakenings(&self, all: &[Self]) -> Vec<[String; 3]> {
        let (Some(level), Some(old)) = (self.level, &self.change.old) else {
            return Vec::new();
        };
        if let (MATRIX, Some(weakenings)) = (level, self.family.and_then(|it| it.matrix)) {
            return weakenings(old, self.change.new.as_deref().unwrap_or_default());
        }
        let finding = |function: &str, what| [self.target.into(), function.into(), what];
        if let Some(error) = self.new_refusal() {
            return vec![finding(ALL, format!("now refused: {error}"))];
        }
        let old = read::functions(self.family, level, old);
        let Some(new) = &self.change.new else {
            // The levels below a refusal go with it.
            let mut siblings = (all.iter()).filter(|it| (it.case, it.target) == self.place());
            let is_news = !old.is_empty() && siblings.all(|it| it.new_refusal().is_none());
            return Vec::from_iter(is_news.then(|| finding(ALL, "the snapshot is gone".into())));
        };
        let new = read::functions(self.family, level, new);
        let in_functions = old.iter().flat_map(|(name, operations)| {
            let found = compare::weakenings(operations, new.get(name).map_or(&[], |it| it));
            found.into_iter().map(|it| finding(name, it))
        });
        in_functions.collect()
    }

    fn place(&self) -> (&'c str, &'c str) {
        (self.case, self.target)
    }
}

/// A CPU's name may not tell its family, but the ops that the case became do.
fn family(case: &str, target: &str, snapshots: &Snapshots) -> io::Result<Option<&'static Reading>> {
    if let Some(family) = Reading::by_name(target) {
        return Ok(Some(family));
    }
    let versions = snapshots.versions(&format!("{case}/{target}.target"))?;
    Ok(versions.iter().flatten().find_map(|it| Reading::by_ops(it)))
}

pub fn markdown(base: &str, stored: &Snapshots) -> io::Result<String> {
    let changes = stored.changes()?;
    let title = format!("## Snapshots against {}\n\n", escape(base));
    if changes.is_empty() {
        return Ok(title + "No snapshot changed.\n");
    }
    let snapshots = changes.iter().map(|it| Snapshot::new(it, stored));
    let mut snapshots = snapshots.collect::<io::Result<Vec<_>>>()?;
    snapshots.sort_by_key(|it| LEVELS.iter().position(|&level| Some(level) == it.level));
    let (mut weaker, mut changed) = (Rows::new(), Rows::new());
    for snapshot in &snapshots {
        let (case, target) = snapshot.place();
        let level = snapshot.level.unwrap_or("not compared; read the diff");
        for [target, function, what] in snapshot.weakenings(&snapshots) {
            let row = [case.into(), target, function, what];
            weaker.entry(row).or_default().push(level.into());
        }
        let how = match (&snapshot.change.old, &snapshot.change.new) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        };
        let row = [case, target, how].map(String::from);
        changed.entry(row).or_default().push(level.into());
    }
    let weaker = match weaker.is_empty() {
        true => "None found.\n".into(),
        false => table(["Case", "Target", "Function", "Weakening"], &weaker),
    };
    let changed = table(["Case", "Target", "Change"], &changed);
    Ok(format!(
        "{title}### Weaker atomics\n\n{weaker}\n### All changes\n\n{changed}"
    ))
}

fn table<const N: usize>(headings: [&str; N], rows: &Rows<N>) -> String {
    let rule = "|---".repeat(N + 1);
    let mut text = format!("| {} | Levels |\n{rule}|\n", headings.join(" | "));
    for (cells, levels) in rows {
        let cells = cells.each_ref().map(|cell| escape(cell)).join(" | ");
        text += &format!("| {cells} | {} |\n", levels.join(", "));
    }
    text
}

/// Keeps text from becoming markup, a link or the end of a cell.
fn escape(text: &str) -> String {
    let characters: Vec<_> = text.chars().collect();
    let is_in_word = |at: usize| characters.get(at).is_some_and(|it| it.is_alphanumeric());
    let mut escaped = String::new();
    for (at, &character) in characters.iter().enumerate() {
        match character {
            _ if character.is_control() => escaped.push(' '),
            '_' if at > 0 && is_in_word(at - 1) && is_in_word(at + 1) => escaped.push('_'),
            '.' if characters[..at].ends_with(&['w'; 3]) => escaped.push_str("\\."),
            '-' | '.' | ',' | '/' | '=' | ';' | '(' | ')' => escaped.push(character),
            _ if character.is_ascii_punctuation() => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
    }
    escaped
}
