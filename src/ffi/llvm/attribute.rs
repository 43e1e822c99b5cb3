//! The attributes of functions and calls.

use super::{Call, Function, Type, Value, sized_text};
use llvm_sys::core::*;
use llvm_sys::prelude::*;

/// The attributes of one function or call, at one place.
#[derive(Clone, Copy)]
pub struct Attributes<'c> {
    owner: Value<'c>,
    is_call: bool,
    index: u32,
}

#[derive(Clone, Copy)]
pub enum Place {
    Result,
    Parameter(usize),
}

fn kind(name: &str) -> u32 {
    llvm!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()))
}

impl<'c> Attributes<'c> {
    pub(super) fn of_function(function: Function<'c>) -> Self {
        Self {
            owner: function.value(),
            is_call: false,
            index: llvm_sys::LLVMAttributeFunctionIndex,
        }
    }

    pub(super) fn of_call(call: Call<'c>) -> Self {
        Self { owner: call.value(), is_call: true, index: llvm_sys::LLVMAttributeFunctionIndex }
    }

    pub fn at(self, place: Place) -> Self {
        let index = match place {
            Place::Result => llvm_sys::LLVMAttributeReturnIndex,
            Place::Parameter(index) => index as u32 + 1,
        };
        Self { index, ..self }
    }

    pub fn is_empty(self) -> bool {
        let count =
            if self.is_call { LLVMGetCallSiteAttributeCount } else { LLVMGetAttributeCountAtIndex };
        llvm!(count(self.owner.0, self.index)) == 0
    }

    fn find(self, name: &str) -> Option<LLVMAttributeRef> {
        let get =
            if self.is_call { LLVMGetCallSiteEnumAttribute } else { LLVMGetEnumAttributeAtIndex };
        Some(llvm!(get(self.owner.0, self.index, kind(name))))
            .filter(|attribute| !attribute.is_null())
    }

    pub fn has(self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// The value of an attribute such as `align`.
    pub fn number(self, name: &str) -> Option<u64> {
        self.find(name)
            .filter(|found| llvm!(LLVMIsEnumAttribute(*found)) != 0)
            .map(|found| llvm!(LLVMGetEnumAttributeValue(found)))
    }

    /// The value of an attribute such as `byval`.
    pub fn ty(self, name: &str) -> Option<Type<'c>> {
        let found = self.find(name).filter(|found| llvm!(LLVMIsTypeAttribute(*found)) != 0)?;
        Some(Type::new(llvm!(LLVMGetTypeAttributeValue(found))))
    }

    /// The value of a `"key"="value"` attribute.
    pub fn text(self, key: &str) -> Option<String> {
        let get = if self.is_call {
            LLVMGetCallSiteStringAttribute
        } else {
            LLVMGetStringAttributeAtIndex
        };
        let found = llvm!(get(self.owner.0, self.index, key.as_ptr().cast(), key.len() as u32));
        (!found.is_null())
            .then(|| sized_text(|length| llvm!(LLVMGetStringAttributeValue(found, length))))
    }

    /// Adds an attribute that has no value.
    pub fn add(self, name: &str) {
        self.insert(llvm!(LLVMCreateEnumAttribute(
            LLVMGetValueContext(self.owner.0),
            kind(name),
            0
        )));
    }

    /// Says that a call reads and writes no memory.
    pub fn add_pure(self) {
        self.add("memory");
    }

    pub fn set_text(self, key: &str, value: &str) {
        let context = llvm!(LLVMGetValueContext(self.owner.0));
        self.insert(llvm!(LLVMCreateStringAttribute(
            context,
            key.as_ptr().cast(),
            key.len() as u32,
            value.as_ptr().cast(),
            value.len() as u32
        )));
    }

    fn insert(self, attribute: LLVMAttributeRef) {
        let add = if self.is_call { LLVMAddCallSiteAttribute } else { LLVMAddAttributeAtIndex };
        llvm!(add(self.owner.0, self.index, attribute));
    }

    pub fn remove(self, name: &str) {
        let remove = if self.is_call {
            LLVMRemoveCallSiteEnumAttribute
        } else {
            LLVMRemoveEnumAttributeAtIndex
        };
        llvm!(remove(self.owner.0, self.index, kind(name)));
    }

    pub fn remove_text(self, key: &str) {
        let remove = if self.is_call {
            LLVMRemoveCallSiteStringAttribute
        } else {
            LLVMRemoveStringAttributeAtIndex
        };
        llvm!(remove(self.owner.0, self.index, key.as_ptr().cast(), key.len() as u32));
    }
}
