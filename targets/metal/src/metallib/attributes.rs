//! The attributes of functions and calls. Only those that LLVM 14 knows are written.

use super::{
    bitstream::{Bitstream, Block, characters},
    types::Types,
};
use indexmap::IndexSet;
use mlir_atomics_llvm::module::{AttributePlace, LlvmAttribute, LlvmValue};

/// How an attribute is encoded.
const FLAG: u64 = 0;
const WITH_NUMBER: u64 = 1;
const KEY_ALONE: u64 = 3;
const KEY_AND_VALUE: u64 = 4;
const WITH_TYPE: u64 = 6;

const ALIGN: u64 = 1;
const BY_VALUE: u64 = 3;
const NO_CAPTURE: u64 = 11;
const READ_NONE: u64 = 20;
const FLAGS: [(&str, u64); 21] = [
    ("alwaysinline", 2),
    ("inreg", 5),
    ("noalias", 9),
    ("nobuiltin", 10),
    ("noduplicate", 12),
    ("noinline", 14),
    ("noreturn", 17),
    ("nounwind", 18),
    ("readnone", READ_NONE),
    ("readonly", 21),
    ("signext", 24),
    ("zeroext", 34),
    ("convergent", 43),
    ("norecurse", 48),
    ("writeonly", 52),
    ("strictfp", 54),
    ("willreturn", 61),
    ("nofree", 62),
    ("nosync", 63),
    ("null_pointer_is_valid", 67),
    ("mustprogress", 70),
];
/// These change what a call does, in ways that Metal lacks. Code means the same without any other.
const REFUSED: [&str; 7] = [
    "inalloca",
    "naked",
    "preallocated",
    "presplitcoroutine",
    "returns_twice",
    "swiftasync",
    "swifterror",
];

#[derive(Default)]
pub struct Attributes {
    /// Each is a place, followed by its attributes.
    groups: IndexSet<Vec<u64>>,
    lists: IndexSet<Vec<u64>>,
}

impl Attributes {
    /// The number of the list of a function or a call. Lists and groups count from 1, and 0 is none.
    pub fn list(
        &mut self,
        owner: LlvmValue,
        parameters: usize,
        types: &mut Types,
    ) -> Result<u64, String> {
        let own = [
            (AttributePlace::Function, u32::MAX),
            (AttributePlace::Result, 0),
        ];
        let parameters = (0..parameters as u32).map(|at| (AttributePlace::Parameter(at), at + 1));
        let mut list = Vec::new();
        for (place, index) in own.into_iter().chain(parameters) {
            let mut group = vec![index.into()];
            for attribute in owner.attributes_at(place) {
                group.extend(encode(attribute, types)?);
            }
            if group.len() > 1 {
                list.push(self.groups.insert_full(group).0 as u64 + 1);
            }
        }
        Ok(match list.is_empty() {
            true => 0,
            false => self.lists.insert_full(list).0 as u64 + 1,
        })
    }

    pub fn write(&self, stream: &mut Bitstream) {
        const LIST: u64 = 2;
        const GROUP: u64 = 3;
        if self.lists.is_empty() {
            return;
        }
        stream.block(Block::AttributeGroups, |stream| {
            for (number, group) in (1..).zip(&self.groups) {
                stream.record(GROUP, [&[number], &group[..]].concat());
            }
        });
        stream.block(Block::AttributeLists, |stream| {
            for list in &self.lists {
                stream.record(LIST, list.iter().copied());
            }
        });
    }
}

/// Gives nothing for an attribute that is left out.
fn encode(attribute: LlvmAttribute, types: &mut Types) -> Result<Vec<u64>, String> {
    if let Some([key, value]) = attribute.strings() {
        return encode_strings(&key, &value);
    }
    if let Some(name) = REFUSED.iter().find(|name| attribute.is_named(name)) {
        return Err(format!(
            "a metallib cannot hold the attribute `{name}`: use a plain function"
        ));
    }
    Ok(match (attribute.number(), attribute.ty()) {
        (Some(bytes), _) if attribute.is_named("align") => vec![WITH_NUMBER, ALIGN, bytes],
        // Zero is `none` in both.
        (Some(0), _) if attribute.is_named("captures") => vec![FLAG, NO_CAPTURE],
        (Some(0), _) if attribute.is_named("memory") => vec![FLAG, READ_NONE],
        (_, Some(ty)) if attribute.is_named("byval") => {
            vec![WITH_TYPE, BY_VALUE, types.in_memory(ty)?]
        }
        _ => (FLAGS.iter().find(|(name, _)| attribute.is_named(name)))
            .map_or(Vec::new(), |&(_, code)| vec![FLAG, code]),
    })
}

fn encode_strings(key: &[u8], value: &[u8]) -> Result<Vec<u64>, String> {
    if key.contains(&0) || value.contains(&0) {
        return Err("a metallib cannot hold an attribute with a NUL in it: remove that".into());
    }
    let terminated = |text| characters(text).chain([0]);
    Ok(match (key, value) {
        // A GPU has no frame pointer, and LLVM 14 refuses the newer values.
        (b"frame-pointer", _) => Vec::new(),
        (_, []) => [KEY_ALONE].into_iter().chain(terminated(key)).collect(),
        _ => ([KEY_AND_VALUE].into_iter())
            .chain(terminated(key))
            .chain(terminated(value))
            .collect(),
    })
}
