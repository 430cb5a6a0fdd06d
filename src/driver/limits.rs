//! Refuses text that would overflow the stack or the memory of MLIR's parser or printer.
//!
//! One pass over the bytes, which knows only comments, strings, brackets and aliases. Whatever is
//! malformed is left for the parser to report.

pub mod llvm;

use std::collections::HashMap;

pub const MAX_BYTES: usize = 256 << 20;
const MAX_NESTING: usize = 1000;
const MAX_OPERATORS: usize = 1000;
const MAX_ALIAS_DEPTH: usize = 4000;

/// The limit that the text is past.
#[derive(Debug, thiserror::Error)]
pub enum Excess {
    #[error(
        "brackets nest deeper than the limit of {MAX_NESTING}; move inner regions into functions"
    )]
    Nesting,
    #[error("this expression has more than the limit of {MAX_OPERATORS} operators; split it")]
    Operators,
    #[error(
        "aliases and their brackets nest deeper than the limit of {MAX_ALIAS_DEPTH}; shorten the chain"
    )]
    AliasDepth,
    #[error("this alias expands to more than the limit of {} MiB; make it smaller", MAX_BYTES >> 20)]
    AliasSize,
    #[error("the aliases used so far expand to more than the limit of {} MiB; make them smaller", MAX_BYTES >> 20)]
    AliasUses,
    #[error("types or constants nest deeper than the limit of {MAX_NESTING}; flatten them")]
    LlvmNesting,
}

/// Gives the first excess, with its byte offset.
pub fn check(text: &[u8]) -> Result<(), (usize, Excess)> {
    let mut scan = Scan::default();
    let mut offset = 0;
    while offset < text.len() {
        let (token, rest) = text[offset..].split_at(token_length(&text[offset..]));
        scan.step(token, rest).map_err(|excess| (offset, excess))?;
        offset += token.len();
    }
    Ok(())
}

struct Bracket {
    closer: u8,
    /// The operators counted when it opened.
    operators: usize,
}

/// What an alias stands for, with the aliases in it written out.
#[derive(Clone, Copy, Default)]
struct Expansion {
    depth: usize,
    bytes: usize,
    /// A location is written out only in a diagnostic, and not at each use.
    is_location: bool,
}

impl Expansion {
    /// Small aliases are ordinary, however often they are used.
    fn repeated_bytes(self) -> usize {
        match self.is_location {
            true => 0,
            false => self.bytes.saturating_sub(16 << 10),
        }
    }
}

struct Definition<'t> {
    name: &'t [u8],
    expansion: Expansion,
    /// The printer gives LLVM's debug info aliases again, so they never expand.
    stays_shared: bool,
    has_value: bool,
}

#[derive(Default)]
struct Scan<'t> {
    open: Vec<Bracket>,
    /// In the current list item and those around it: a bound on an affine expression's depth.
    operators: usize,
    aliases: HashMap<&'t [u8], Expansion>,
    definition: Option<Definition<'t>>,
    /// What the aliases that ops have used so far expand to.
    used_bytes: usize,
}

impl<'t> Scan<'t> {
    fn step(&mut self, token: &'t [u8], rest: &[u8]) -> Result<(), Excess> {
        match token {
            [b'\n', ..] if self.open.is_empty() => {
                if self.definition.as_ref().is_some_and(|it| it.has_value) {
                    self.end_definition();
                }
                return Ok(());
            }
            [b' ' | b'\t' | b'\r' | b'\n' | b'=', ..] | [b'/', b'/', ..] => return Ok(()),
            b"(" => self.open(b')')?,
            b"[" => self.open(b']')?,
            b"{" => self.open(b'}')?,
            b"<" => self.open(b'>')?,
            &[closer @ (b')' | b']' | b'}' | b'>')] => self.close(closer),
            b"," => self.operators = self.open.last().map_or(0, |it| it.operators),
            b"+" | b"-" | b"*" | b"mod" | b"floordiv" | b"ceildiv" => self.count_operator()?,
            [b'#' | b'!', ..]
                if self.open.is_empty() && rest.trim_ascii_start().starts_with(b"=") =>
            {
                self.begin_definition(token);
                return Ok(());
            }
            _ => {}
        }
        self.extend_definition(token)
    }

    fn open(&mut self, closer: u8) -> Result<(), Excess> {
        let operators = self.operators;
        self.open.push(Bracket { closer, operators });
        within(self.open.len(), MAX_NESTING, Excess::Nesting)
    }

    fn close(&mut self, closer: u8) {
        // A `<` may also be a comparison, which nothing closes.
        while closer != b'>' && self.open.pop_if(|it| it.closer == b'>').is_some() {}
        if let Some(bracket) = self.open.pop_if(|it| it.closer == closer) {
            // A parenthesised part of an expression adds to the depth of the whole.
            if closer != b')' || !self.is_in_expression() {
                self.operators = bracket.operators;
            }
        }
    }

    fn is_in_expression(&self) -> bool {
        self.open
            .last()
            .is_some_and(|it| matches!(it.closer, b')' | b']'))
    }

    fn count_operator(&mut self) -> Result<(), Excess> {
        self.operators += usize::from(self.is_in_expression());
        within(self.operators, MAX_OPERATORS, Excess::Operators)
    }

    fn begin_definition(&mut self, name: &'t [u8]) {
        self.end_definition();
        self.definition = Some(Definition {
            name,
            expansion: Expansion::default(),
            stays_shared: false,
            has_value: false,
        });
    }

    fn extend_definition(&mut self, token: &[u8]) -> Result<(), Excess> {
        let Some(definition) = &mut self.definition else {
            let alias = matches!(token[0], b'#' | b'!').then(|| self.aliases.get(token));
            self.used_bytes += alias.flatten().map_or(0, |it| it.repeated_bytes());
            return within(self.used_bytes, MAX_BYTES, Excess::AliasUses);
        };
        if !std::mem::replace(&mut definition.has_value, true) {
            definition.stays_shared = token.starts_with(b"#llvm.");
            definition.expansion.is_location = token == b"loc";
        }
        let alias = matches!(token[0], b'#' | b'!').then(|| self.aliases.get(token));
        let part = alias.flatten().copied().unwrap_or(Expansion {
            bytes: token.len(),
            ..Expansion::default()
        });
        let whole = &mut definition.expansion;
        whole.depth = whole.depth.max(self.open.len() + part.depth);
        if !definition.stays_shared {
            whole.bytes += part.bytes;
        }
        within(whole.depth, MAX_ALIAS_DEPTH, Excess::AliasDepth)?;
        within(whole.bytes, MAX_BYTES, Excess::AliasSize)
    }

    fn end_definition(&mut self) {
        if let Some(definition) = self.definition.take() {
            self.aliases.insert(definition.name, definition.expansion);
        }
    }
}

fn within(count: usize, limit: usize, excess: Excess) -> Result<(), Excess> {
    if count <= limit { Ok(()) } else { Err(excess) }
}

/// The length of the token that `text`, which is not empty, starts with.
fn token_length(text: &[u8]) -> usize {
    let run = |continues: fn(u8) -> bool| {
        let mut length = 1;
        while length < text.len() && continues(text[length]) {
            length += 1;
        }
        length
    };
    match text {
        [b' ', ..] => run(|byte| byte == b' '),
        [b'/', b'/', ..] => run(|byte| !matches!(byte, b'\n' | b'\r')),
        [b'"', ..] => string_length(text),
        [b'-', b'>', ..] | [b'<', b'=', ..] => 2,
        [b'0'..=b'9', ..] | [b'#' | b'!' | b'%' | b'^', b'0'..=b'9', ..] => {
            run(|byte| byte.is_ascii_digit())
        }
        [b'#' | b'!' | b'%' | b'^', ..] => run(|byte| is_in_word(byte) || byte == b'-'),
        [first, ..] if is_in_word(*first) => run(is_in_word),
        _ => 1,
    }
}

fn is_in_word(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | b'.')
}

fn string_length(text: &[u8]) -> usize {
    let mut length = 1;
    while length < text.len() {
        match text[length] {
            b'"' | b'\n' => return length + 1,
            b'\\' => length += 2,
            _ => length += 1,
        }
    }
    text.len()
}
