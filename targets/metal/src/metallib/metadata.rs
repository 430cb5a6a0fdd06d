//! The named metadata of one kernel's module.

use super::{
    bitstream::{Bitstream, Block, characters},
    values::Values,
};
use indexmap::IndexSet;
use mlir_atomics_llvm::module::{LlvmValue, MetadataItem};
use std::collections::HashSet;

const TEXT: u64 = 1;
const VALUE: u64 = 2;
const NODE: u64 = 3;
const NAME: u64 = 4;
const LIST: u64 = 10;

/// A list's name, and its nodes.
pub type NamedList = (String, Vec<MetadataItem>);

/// The records of the metadata block, each after its code.
pub struct Metadata(Vec<(u64, Vec<u64>)>);

impl Metadata {
    /// Leaves out the nodes that are about a symbol that the module does not hold.
    pub fn new<'a>(
        lists: impl Iterator<Item = &'a NamedList>,
        values: &mut Values,
    ) -> Result<Self, String> {
        let mut items = IndexSet::new();
        let mut named = Vec::new();
        for (name, nodes) in lists {
            let kept = (nodes.iter()).filter(|node| names_only_own_symbols(node, values));
            let ids = Vec::from_iter(kept.map(|node| items.insert_full(node.clone()).0 as u64));
            if !ids.is_empty() {
                named.extend([(NAME, characters(name).collect()), (LIST, ids)]);
            }
        }

        // A node may name a later item, so nodes that nest deeply or form a cycle need no recursion.
        let mut records = Vec::new();
        while let Some(item) = items.get_index(records.len()).cloned() {
            records.push(match item {
                MetadataItem::Text(text) => (TEXT, characters(&text).collect()),
                MetadataItem::Constant(value) => {
                    let ty = values.type_of(value)?;
                    (VALUE, vec![ty, values.constant(value, ty)?])
                }
                MetadataItem::Node(node) => {
                    let number = |item| match item {
                        MetadataItem::Null => 0,
                        _ => items.insert_full(item).0 as u64 + 1,
                    };
                    (NODE, node.items().into_iter().map(number).collect())
                }
                MetadataItem::Null | MetadataItem::DebugInfo => {
                    return Err("a metallib holds no debug information: \
                                remove it from the `!air` metadata"
                        .into());
                }
            });
        }
        records.extend(named);
        Ok(Self(records))
    }

    pub fn write(&self, stream: &mut Bitstream) {
        stream.block(Block::Metadata, |stream| {
            for (code, fields) in &self.0 {
                stream.record(*code, fields.iter().copied());
            }
        });
    }
}

fn names_only_own_symbols(root: &MetadataItem, values: &Values) -> bool {
    symbols_in(root).all(|symbol| values.symbols.contains_key(&symbol))
}

/// The functions and variables that metadata names, at any depth.
pub fn symbols_in(root: &MetadataItem) -> impl Iterator<Item = LlvmValue> {
    let (mut pending, mut seen, mut symbols) = (vec![root.clone()], HashSet::new(), Vec::new());
    while let Some(item) = pending.pop() {
        match item {
            _ if !seen.insert(item.clone()) => {}
            MetadataItem::Node(node) => pending.extend(node.items()),
            MetadataItem::Constant(value) if value.is_global() => symbols.push(value),
            MetadataItem::Constant(value) => {
                let operands = value.constant_operands().into_iter();
                pending.extend(operands.map(MetadataItem::Constant));
            }
            _ => {}
        }
    }
    symbols.into_iter()
}
