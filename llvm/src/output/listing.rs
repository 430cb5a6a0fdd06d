//! Final assembly in which each instruction shows the atomic that it came from.

use crate::module::Tag;
use std::collections::{HashMap, HashSet};

pub struct Line {
    /// An instruction with single spaces, or [`Listing::FENCE_END`].
    pub text: String,
    pub tag: Option<Tag>,
    /// It has no source line, as when LLVM merges the code of atomics that differ.
    pub is_merged: bool,
    /// Whether a function starts here.
    pub is_entry: bool,
    /// The line whose label is its last operand.
    pub jumps_to: Option<usize>,
    pub jumped_from: Vec<usize>,
}

impl Line {
    pub fn mnemonic(&self) -> &str {
        self.text.split(' ').next().unwrap_or_default()
    }
}

#[derive(Default)]
pub struct Listing {
    pub lines: Vec<Line>,
    /// The atomics that reached the code generator.
    pub expected: HashSet<Tag>,
}

impl Listing {
    /// Stands where a fence ends, since a fence may have no instruction.
    pub const FENCE_END: &str = "end of fence";

    /// A line's instruction ends at the first of `comment_starts`.
    pub fn parse(assembly: &str, comment_starts: &[&str]) -> Self {
        let (mut listing, mut tag, mut is_entry) = (Self::default(), None, true);
        let (mut labels, mut is_merged) = (HashMap::new(), false);
        for line in assembly.lines() {
            let comments = comment_starts.iter().filter_map(|start| line.find(start));
            let code = &line[..comments.min().unwrap_or(line.len())];
            let words: Vec<&str> = code.split_whitespace().collect();
            let text = match words[..] {
                [] if line.ends_with(Self::FENCE_END) => Self::FENCE_END.into(),
                [".loc", _, class, member, ..] => {
                    is_merged = class == "0";
                    let class = class
                        .parse()
                        .ok()
                        .filter(|&class| class >= Tag::FIRST_CLASS);
                    tag = class.map(|class| Tag {
                        class,
                        member: member.parse().unwrap_or(0),
                    });
                    continue;
                }
                [label] if label.ends_with(':') => {
                    is_entry |= label.contains("Lfunc_begin");
                    labels.insert(label.trim_end_matches(':'), listing.lines.len());
                    continue;
                }
                [first, ..] if !first.starts_with('.') => words.join(" "),
                _ => continue,
            };
            listing.lines.push(Line {
                text,
                tag,
                is_merged,
                is_entry,
                jumps_to: None,
                jumped_from: Vec::new(),
            });
            is_entry = false;
        }
        for index in 0..listing.lines.len() {
            let label = listing.lines[index]
                .text
                .rsplit(' ')
                .next()
                .and_then(|word| labels.get(word));
            if let Some(&target) = label.filter(|&&target| target < listing.lines.len()) {
                listing.lines[index].jumps_to = Some(target);
                listing.lines[target].jumped_from.push(index);
            }
        }
        listing
    }
}
