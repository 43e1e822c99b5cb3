//! Metadata.

use super::{Context, Value, array, sized};
use llvm_sys::core::*;
use llvm_sys::debuginfo::LLVMMetadataKind::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;

handle!(
    /// Metadata wrapped as a value, which is how the C interface gives access to operands.
    Metadata(LLVMValueRef)
);

pub enum Node<'c> {
    Text(Vec<u8>),
    Value(Value<'c>),
    Tuple(Vec<Option<Metadata<'c>>>),
    Location {
        line: u32,
        column: u32,
        scope: Option<Metadata<'c>>,
        inlined_at: Option<Metadata<'c>>,
    },
    File {
        name: Vec<u8>,
        directory: Vec<u8>,
    },
    Subprogram {
        name: Option<Metadata<'c>>,
        linkage_name: Option<Metadata<'c>>,
        file: Option<Metadata<'c>>,
        line: u32,
    },
    /// A lexical block.
    Scope {
        file: Option<Metadata<'c>>,
        parent: Option<Metadata<'c>>,
    },
    Other,
}

impl<'c> Metadata<'c> {
    pub(super) fn wrap(context: LLVMContextRef, raw: LLVMMetadataRef) -> Option<Self> {
        (!raw.is_null()).then(|| Self::new(llvm!(LLVMMetadataAsValue(context, raw))))
    }

    pub(super) fn raw(self) -> LLVMMetadataRef {
        llvm!(LLVMValueAsMetadata(self.0))
    }

    pub fn node(self) -> Node<'c> {
        // Among operands, a constant comes unwrapped.
        if Value::new(self.0).is_constant() {
            return Node::Value(Value::new(self.0));
        }
        let raw = self.raw();
        let wrap = |raw| Self::wrap(llvm!(LLVMGetValueContext(self.0)), raw);
        let operands = || {
            llvm!(array(
                LLVMGetMDNodeNumOperands(self.0),
                |items| LLVMGetMDNodeOperands(self.0, items),
                Self::nullable
            ))
        };
        let operand = |index: usize| operands().get(index).copied().flatten();
        llvm!(match LLVMGetMetadataKind(raw) {
            LLVMMDStringMetadataKind => Node::Text(sized(|length| LLVMGetMDString(self.0, length))),
            LLVMConstantAsMetadataMetadataKind => operand(0).map_or(Node::Other, Self::node),
            LLVMMDTupleMetadataKind => Node::Tuple(operands()),
            LLVMDILocationMetadataKind => Node::Location {
                line: LLVMDILocationGetLine(raw),
                column: LLVMDILocationGetColumn(raw),
                scope: wrap(LLVMDILocationGetScope(raw)),
                inlined_at: wrap(LLVMDILocationGetInlinedAt(raw)),
            },
            LLVMDIFileMetadataKind => Node::File {
                name: sized(|length| LLVMDIFileGetFilename(raw, length)),
                directory: sized(|length| LLVMDIFileGetDirectory(raw, length)),
            },
            // The operands of a scope start with its file and its parent, and then its names.
            LLVMDISubprogramMetadataKind => Node::Subprogram {
                name: operand(2),
                linkage_name: operand(3),
                file: operand(0),
                line: LLVMDISubprogramGetLine(raw)
            },
            LLVMDILexicalBlockMetadataKind | LLVMDILexicalBlockFileMetadataKind =>
                Node::Scope { file: operand(0), parent: operand(1) },
            _ => Node::Other,
        })
    }

    /// A tuple's operands.
    pub fn items(self) -> Vec<Option<Self>> {
        match self.node() {
            Node::Tuple(items) => items,
            _ => Vec::new(),
        }
    }

    pub fn as_text(self) -> Option<Vec<u8>> {
        match self.node() {
            Node::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_value(self) -> Option<Value<'c>> {
        match self.node() {
            Node::Value(value) => Some(value),
            _ => None,
        }
    }

    /// Does nothing unless this is a tuple with such an operand.
    pub fn set_item(self, index: usize, item: Self) {
        if index < self.items().len() {
            llvm!(LLVMReplaceMDNodeOperandWith(self.0, index as u32, item.raw()));
        }
    }
}

impl<'c> Value<'c> {
    pub(super) fn metadata_kind(self, name: &str) -> u32 {
        llvm!(LLVMGetMDKindIDInContext(
            LLVMGetValueContext(self.0),
            name.as_ptr().cast(),
            name.len() as u32
        ))
    }

    /// A constant as an operand of metadata.
    pub fn as_metadata(self) -> Metadata<'c> {
        Metadata::new(self.0)
    }
}

impl Context {
    pub fn text(&self, text: &str) -> Metadata<'_> {
        Metadata::new(llvm!(LLVMMetadataAsValue(
            self.raw,
            LLVMMDStringInContext2(self.raw, text.as_ptr().cast(), text.len())
        )))
    }

    pub fn tuple<'c>(&'c self, items: &[Metadata<'c>]) -> Metadata<'c> {
        let mut raw: Vec<_> = items.iter().map(|item| item.raw()).collect();
        Metadata::new(llvm!(LLVMMetadataAsValue(
            self.raw,
            LLVMMDNodeInContext2(self.raw, raw.as_mut_ptr(), raw.len())
        )))
    }
}
