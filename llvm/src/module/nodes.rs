//! Reads metadata.
#![allow(unsafe_code)]

use super::{LlvmValue, Module};
use llvm_sys::{
    core::*,
    debuginfo::{LLVMGetMetadataKind, LLVMMetadataKind},
    prelude::*,
};
use std::{iter::successors, ptr::null_mut, slice};

/// A list of metadata, `!{…}`. It must not outlive its module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct MetadataNode(LLVMValueRef);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum MetadataItem {
    Null,
    Text(Vec<u8>),
    Constant(LlvmValue),
    Node(MetadataNode),
    DebugInfo,
}

impl MetadataItem {
    fn of(value: LLVMValueRef) -> Self {
        if value.is_null() {
            return Self::Null;
        }
        if LlvmValue(value).is_constant() {
            return Self::Constant(LlvmValue(value));
        }
        match unsafe { LLVMGetMetadataKind(LLVMValueAsMetadata(value)) } {
            LLVMMetadataKind::LLVMMDStringMetadataKind => Self::Text(unsafe {
                let mut length = 0;
                let start = LLVMGetMDString(value, &mut length);
                slice::from_raw_parts(start.cast(), length as usize).to_vec()
            }),
            // LLVM's C API gives a node of one constant as that constant's metadata.
            LLVMMetadataKind::LLVMMDTupleMetadataKind
            | LLVMMetadataKind::LLVMConstantAsMetadataMetadataKind => {
                Self::Node(MetadataNode(value))
            }
            _ => Self::DebugInfo,
        }
    }
}

impl MetadataNode {
    pub fn items(self) -> Vec<MetadataItem> {
        let mut items = vec![null_mut(); unsafe { LLVMGetMDNodeNumOperands(self.0) } as usize];
        unsafe { LLVMGetMDNodeOperands(self.0, items.as_mut_ptr()) };
        items.into_iter().map(MetadataItem::of).collect()
    }
}

impl Module {
    /// The name of each list of named metadata.
    pub fn metadata_names(&self) -> Vec<String> {
        let present = |list: LLVMNamedMDNodeRef| (!list.is_null()).then_some(list);
        let first = present(unsafe { LLVMGetFirstNamedMetadata(self.raw) });
        let lists = successors(first, |&list| {
            present(unsafe { LLVMGetNextNamedMetadata(list) })
        });
        Vec::from_iter(lists.map(|list| unsafe {
            let mut length = 0;
            let start = LLVMGetNamedMetadataName(list, &mut length);
            String::from_utf8_lossy(slice::from_raw_parts(start.cast(), length)).into()
        }))
    }

    /// What `!name` lists.
    pub fn metadata_list(&self, name: &str) -> Vec<MetadataItem> {
        Vec::from_iter(self.named_nodes(name).into_iter().map(MetadataItem::of))
    }
}

impl LlvmValue {
    /// The node that is attached to a function as `!name`.
    pub fn attached_node(self, name: &str) -> Option<MetadataNode> {
        if !self.is_function() {
            return None;
        }
        let value = unsafe {
            let context = LLVMGetTypeContext(LLVMTypeOf(self.0));
            let kind = LLVMGetMDKindIDInContext(context, name.as_ptr().cast(), name.len() as u32);
            let mut count = 0;
            let entries = LLVMGlobalCopyAllMetadata(self.0, &mut count);
            let node = (0..count as u32)
                .find(|&index| LLVMValueMetadataEntriesGetKind(entries, index) == kind)
                .map(|index| LLVMValueMetadataEntriesGetMetadata(entries, index));
            LLVMDisposeValueMetadataEntries(entries);
            LLVMMetadataAsValue(context, node?)
        };
        match MetadataItem::of(value) {
            MetadataItem::Node(node) => Some(node),
            _ => None,
        }
    }
}
