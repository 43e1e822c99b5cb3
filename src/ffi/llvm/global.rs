//! Functions, variables and aliases.

use super::{Attributes, Block, Call, Instruction, Metadata, Op, Type, Value, array};
use llvm_sys::core::*;
use llvm_sys::{LLVMLinkage::*, LLVMUnnamedAddr, LLVMVisibility};

subtype!(Global: Value);
subtype!(Function: Global);
subtype!(Variable: Global);

#[derive(Clone, Copy, PartialEq)]
pub enum Linkage {
    External,
    /// A declaration that may stay undefined.
    ExternalWeak,
    /// A copy of a definition that is elsewhere.
    AvailableExternally,
    /// `odr` promises that all definitions of the name are the same.
    Weak {
        odr: bool,
    },
    /// Weak, and dropped when nothing uses it.
    LinkOnce {
        odr: bool,
    },
    Appending,
    Internal,
    Private,
}

impl Linkage {
    pub fn is_local(self) -> bool {
        matches!(self, Self::Internal | Self::Private)
    }
}

/// A calling convention.
#[derive(Clone, Copy, PartialEq)]
pub struct Convention(u32);

impl Convention {
    pub const PTX_KERNEL: Self = Self(71);
    pub const AMDGPU_KERNEL: Self = Self(91);
}

impl<'c> Global<'c> {
    pub fn is_declaration(self) -> bool {
        llvm!(LLVMIsDeclaration(self.raw())) != 0
    }

    pub fn value_type(self) -> Type<'c> {
        Type::new(llvm!(LLVMGlobalGetValueType(self.raw())))
    }

    pub fn address_space(self) -> u32 {
        self.ty().address_space().unwrap_or(0)
    }

    pub fn linkage(self) -> Linkage {
        match llvm!(LLVMGetLinkage(self.raw())) {
            LLVMExternalWeakLinkage => Linkage::ExternalWeak,
            LLVMAvailableExternallyLinkage => Linkage::AvailableExternally,
            LLVMWeakAnyLinkage | LLVMCommonLinkage => Linkage::Weak { odr: false },
            LLVMWeakODRLinkage => Linkage::Weak { odr: true },
            LLVMLinkOnceAnyLinkage => Linkage::LinkOnce { odr: false },
            LLVMLinkOnceODRLinkage => Linkage::LinkOnce { odr: true },
            LLVMAppendingLinkage => Linkage::Appending,
            LLVMInternalLinkage => Linkage::Internal,
            LLVMPrivateLinkage => Linkage::Private,
            _ => Linkage::External,
        }
    }

    pub fn set_linkage(self, linkage: Linkage) {
        let linkage = match linkage {
            Linkage::External => LLVMExternalLinkage,
            Linkage::ExternalWeak => LLVMExternalWeakLinkage,
            Linkage::AvailableExternally => LLVMAvailableExternallyLinkage,
            Linkage::Weak { odr: false } => LLVMWeakAnyLinkage,
            Linkage::Weak { odr: true } => LLVMWeakODRLinkage,
            Linkage::LinkOnce { odr: false } => LLVMLinkOnceAnyLinkage,
            Linkage::LinkOnce { odr: true } => LLVMLinkOnceODRLinkage,
            Linkage::Appending => LLVMAppendingLinkage,
            Linkage::Internal => LLVMInternalLinkage,
            Linkage::Private => LLVMPrivateLinkage,
        };
        llvm!(LLVMSetLinkage(self.raw(), linkage));
    }

    /// Makes the symbol visible to a loader, which cannot replace it.
    pub fn set_protected(self) {
        llvm!(LLVMSetVisibility(self.raw(), LLVMVisibility::LLVMProtectedVisibility));
    }

    pub fn has_significant_address(self) -> bool {
        llvm!(LLVMGetUnnamedAddress(self.raw())) != LLVMUnnamedAddr::LLVMGlobalUnnamedAddr
    }

    pub fn leave_comdat(self) {
        if self.aliasee().is_none() {
            llvm!(llvm_sys::comdat::LLVMSetComdat(self.raw(), std::ptr::null_mut()));
        }
    }

    pub fn aliasee(self) -> Option<Value<'c>> {
        Value::nullable(llvm!(LLVMIsAGlobalAlias(self.raw())))
            .map(|alias| Value::new(llvm!(LLVMAliasGetAliasee(alias.0))))
    }
}

impl<'c> Function<'c> {
    pub fn convention(self) -> Convention {
        Convention(llvm!(LLVMGetFunctionCallConv(self.raw())))
    }

    pub fn is_kernel(self) -> bool {
        matches!(self.convention(), Convention::PTX_KERNEL | Convention::AMDGPU_KERNEL)
    }

    /// Whether this LLVM knows it as an intrinsic. libNVVM has `llvm.` functions of its own.
    pub fn is_known_intrinsic(self) -> bool {
        llvm!(LLVMGetIntrinsicID(self.raw())) != 0
    }

    pub fn attributes(self) -> Attributes<'c> {
        Attributes::of_function(self)
    }

    pub fn parameters(self) -> Vec<Value<'c>> {
        llvm!(array(
            LLVMCountParams(self.raw()),
            |items| LLVMGetParams(self.raw(), items),
            Value::new
        ))
    }

    pub fn blocks(self) -> impl Iterator<Item = Block<'c>> {
        let first = Block::nullable(llvm!(LLVMGetFirstBasicBlock(self.raw())));
        std::iter::successors(first, |block| Block::nullable(llvm!(LLVMGetNextBasicBlock(block.0))))
    }

    pub fn instructions(self) -> impl Iterator<Item = Instruction<'c>> {
        self.blocks().flat_map(Block::instructions)
    }

    /// The direct calls of this function.
    pub fn calls(self) -> Vec<Call<'c>> {
        let call = |user: Value<'c>| match user.as_instruction()?.op() {
            Op::Call(call) if call.function() == Some(self) => Some(call),
            _ => None,
        };
        let mut calls: Vec<_> = self.users().into_iter().filter_map(call).collect();
        calls.dedup();
        calls
    }

    pub fn subprogram(self) -> Option<Metadata<'c>> {
        let subprogram = llvm!(llvm_sys::debuginfo::LLVMGetSubprogram(self.raw()));
        Metadata::wrap(llvm!(LLVMGetValueContext(self.raw())), subprogram)
    }

    pub fn metadata(self, name: &str) -> Option<Metadata<'c>> {
        let (kind, mut count) = (self.metadata_kind(name), 0);
        // The entries are a copy that we free. The nodes stay with the context.
        let entries = llvm!(LLVMGlobalCopyAllMetadata(self.raw(), &mut count));
        let node = (0..count as u32)
            .find(|index| llvm!(LLVMValueMetadataEntriesGetKind(entries, *index)) == kind)
            .map(|index| llvm!(LLVMValueMetadataEntriesGetMetadata(entries, index)));
        llvm!(LLVMDisposeValueMetadataEntries(entries));
        Metadata::wrap(llvm!(LLVMGetValueContext(self.raw())), node?)
    }

    pub fn set_metadata(self, name: &str, node: Metadata<'c>) {
        llvm!(LLVMGlobalSetMetadata(self.raw(), self.metadata_kind(name), node.raw()));
    }

    /// Does nothing while the function is used.
    pub fn erase_if_unused(self) {
        if self.users().is_empty() {
            llvm!(LLVMDeleteFunction(self.raw()));
        }
    }
}

impl<'c> Variable<'c> {
    pub fn initializer(self) -> Option<Value<'c>> {
        Value::nullable(llvm!(LLVMGetInitializer(self.raw())))
    }

    /// `None` makes it a declaration. A value of another type is ignored.
    pub fn set_initializer(self, value: Option<Value<'c>>) {
        if value.is_none_or(|value| value.is_constant() && value.ty() == self.value_type()) {
            llvm!(LLVMSetInitializer(self.raw(), value.map_or(std::ptr::null_mut(), Value::raw)));
        }
    }

    pub fn is_read_only(self) -> bool {
        llvm!(LLVMIsGlobalConstant(self.raw())) != 0
    }

    /// Makes it a constant that the host does not write either.
    pub fn freeze(self) {
        llvm!(LLVMSetGlobalConstant(self.raw(), 1));
        llvm!(LLVMSetExternallyInitialized(self.raw(), 0));
    }

    pub fn is_externally_initialized(self) -> bool {
        llvm!(LLVMIsExternallyInitialized(self.raw())) != 0
    }

    pub fn is_thread_local(self) -> bool {
        llvm!(LLVMIsThreadLocal(self.raw())) != 0
    }

    /// Zero means the type's own.
    pub fn alignment(self) -> u32 {
        llvm!(LLVMGetAlignment(self.raw()))
    }

    pub fn set_alignment(self, alignment: u32) {
        llvm!(LLVMSetAlignment(self.raw(), alignment.next_power_of_two()));
    }

    pub(super) fn move_to_metadata_section(self) {
        llvm!(LLVMSetSection(self.raw(), c"llvm.metadata".as_ptr()));
    }

    /// Does nothing while the variable is used.
    pub fn erase_if_unused(self) {
        if self.users().is_empty() {
            llvm!(LLVMDeleteGlobal(self.raw()));
        }
    }
}
