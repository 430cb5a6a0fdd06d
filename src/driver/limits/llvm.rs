//! Refuses LLVM IR text that nests too deeply, in brackets or through named types.

use super::{Excess, MAX_NESTING, is_in_word};
use std::collections::HashMap;

struct NamedType<'t> {
    offset: usize,
    /// The named types in its body, each with the number of brackets around it.
    parts: Vec<(&'t [u8], usize)>,
}

/// Gives the first excess, with its byte offset.
pub fn check(text: &[u8]) -> Result<(), (usize, Excess)> {
    let mut types: Vec<NamedType> = Vec::new();
    let mut numbers = HashMap::new();
    let (mut offset, mut depth, mut is_in_type) = (0, 0_usize, false);
    let mut last_name = (0, &text[..0]);
    while offset < text.len() {
        let token = &text[offset..][..token_length(&text[offset..])];
        match token {
            b"(" | b"[" | b"{" | b"<" => depth += 1,
            b")" | b"]" | b"}" | b">" => {
                depth = depth.saturating_sub(1);
                is_in_type &= depth > 0;
            }
            b"type" if depth == 0 => {
                let (offset, name) = last_name;
                numbers.insert(name, types.len());
                let parts = Vec::new();
                types.push(NamedType { offset, parts });
                is_in_type = true;
            }
            b"opaque" => is_in_type = false,
            [b'%', ..] => match types.last_mut() {
                Some(whole) if is_in_type && depth > 0 => whole.parts.push((token, depth)),
                _ => last_name = (offset, token),
            },
            _ => {}
        }
        if depth > MAX_NESTING {
            return Err((offset, Excess::LlvmNesting));
        }
        offset += token.len();
    }
    first_too_deep(&types, &numbers).map_or(Ok(()), |at| Err((at, Excess::LlvmNesting)))
}

/// A type may be used before it is defined, so this walks them depth first, on a stack of its own.
fn first_too_deep(types: &[NamedType], numbers: &HashMap<&[u8], usize>) -> Option<usize> {
    let mut depths = vec![0; types.len()];
    let mut is_entered = vec![false; types.len()];
    let mut pending: Vec<_> = (0..types.len()).rev().map(|it| (it, false)).collect();
    while let Some((whole, parts_are_done)) = pending.pop() {
        let parts = (types[whole].parts.iter())
            .filter_map(|&(name, brackets)| Some((*numbers.get(name)?, brackets)));
        if parts_are_done {
            let deepest = parts.map(|(part, brackets)| depths[part] + brackets).max();
            depths[whole] = deepest.unwrap_or(0);
            if depths[whole] > MAX_NESTING {
                return Some(types[whole].offset);
            }
        } else if !std::mem::replace(&mut is_entered[whole], true) {
            pending.push((whole, true));
            pending.extend(parts.map(|(part, _)| (part, false)));
        }
    }
    None
}

/// The length of the token that `text`, which is not empty, starts with.
fn token_length(text: &[u8]) -> usize {
    let run = |start: usize, continues: fn(u8) -> bool| {
        start + (text[start..].iter().take_while(|&&it| continues(it))).count()
    };
    // A string has no escaped quotes, and may span lines.
    let string = |start| (run(start, |byte| byte != b'"') + 1).min(text.len());
    match text {
        [b';', ..] => run(1, |byte| !matches!(byte, b'\n' | b'\r')),
        [b'/', b'*', rest @ ..] => {
            (rest.windows(2).position(|it| it == b"*/")).map_or(text.len(), |end| end + 4)
        }
        [b'"', ..] => string(1),
        [b'%', b'"', ..] => string(2),
        [first, ..] if is_in_word(*first) || b"%@!".contains(first) => {
            run(1, |byte| is_in_word(byte) || byte == b'-')
        }
        _ => 1,
    }
}
