//! Named metadata, which MLIR cannot hold.
#![allow(unsafe_code)]

use super::{LlvmValue, Module, ffi::c_string};
use llvm_sys::{core::*, prelude::*};

#[derive(Clone, Debug)]
pub enum Metadata {
    /// An `i32`.
    Int(u32),
    Text(String),
    /// The function with this name.
    Function(String),
    Node(Vec<Metadata>),
}

/// Nodes, each after the name of the list that it joins.
pub type NamedMetadata = Vec<(&'static str, Vec<Metadata>)>;

impl From<u32> for Metadata {
    fn from(number: u32) -> Self {
        Self::Int(number)
    }
}

impl From<&str> for Metadata {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl Module {
    /// Appends a node to `!name`.
    pub fn add_metadata(&mut self, name: &str, node: &[Metadata]) {
        unsafe {
            let node = LLVMMetadataAsValue(self.context, self.node(node));
            LLVMAddNamedMetadataOperand(self.raw, c_string(name).as_ptr(), node);
        }
    }

    /// The integers in the first node of `!name`.
    pub fn metadata_integers(&self, name: &str) -> Vec<u64> {
        let items = self
            .named_nodes(name)
            .first()
            .map_or(Vec::new(), |&node| self.node_items(node));
        let present = items.into_iter().filter(|item| !item.is_null());
        Vec::from_iter(present.filter_map(|item| Some(LlvmValue(item).as_integer()? as u64)))
    }

    pub(super) fn named_nodes(&self, name: &str) -> Vec<LLVMValueRef> {
        let name = c_string(name);
        unsafe {
            let count = LLVMGetNamedMetadataNumOperands(self.raw, name.as_ptr());
            let mut nodes = vec![std::ptr::null_mut(); count as usize];
            LLVMGetNamedMetadataOperands(self.raw, name.as_ptr(), nodes.as_mut_ptr());
            nodes
        }
    }

    pub(super) fn node_items(&self, node: LLVMValueRef) -> Vec<LLVMValueRef> {
        unsafe {
            let mut items = vec![std::ptr::null_mut(); LLVMGetMDNodeNumOperands(node) as usize];
            LLVMGetMDNodeOperands(node, items.as_mut_ptr());
            items
        }
    }

    pub(super) fn node(&self, items: &[Metadata]) -> LLVMMetadataRef {
        let mut items: Vec<_> = items.iter().map(|item| self.metadata(item)).collect();
        unsafe { LLVMMDNodeInContext2(self.context, items.as_mut_ptr(), items.len()) }
    }

    fn metadata(&self, item: &Metadata) -> LLVMMetadataRef {
        match item {
            Metadata::Int(number) => unsafe {
                let ty = LLVMInt32TypeInContext(self.context);
                LLVMValueAsMetadata(LLVMConstInt(ty, (*number).into(), 0))
            },
            Metadata::Text(text) => unsafe {
                LLVMMDStringInContext2(self.context, text.as_ptr().cast(), text.len())
            },
            Metadata::Function(name) => (self.function(name))
                .map_or(std::ptr::null_mut(), |function| unsafe {
                    LLVMValueAsMetadata(function)
                }),
            Metadata::Node(items) => self.node(items),
        }
    }
}
