//! What all values can do.

use super::{Function, Global, Instruction, Type, Variable, sized, take_message};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use std::fmt;

handle!(Value(LLVMValueRef));

impl<'c> Value<'c> {
    pub(super) fn raw(self) -> LLVMValueRef {
        self.0
    }

    /// Forgets which kind of value this is.
    pub fn value(self) -> Self {
        self
    }

    pub fn ty(self) -> Type<'c> {
        Type::new(llvm!(LLVMTypeOf(self.0)))
    }

    pub fn name_bytes(self) -> Vec<u8> {
        sized(|length| llvm!(LLVMGetValueName2(self.0, length)))
    }

    pub fn name(self) -> String {
        String::from_utf8_lossy(&self.name_bytes()).into_owned()
    }

    /// LLVM adds a suffix if the name is taken.
    pub fn set_name(self, name: &str) {
        llvm!(LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()));
    }

    /// The operands of an instruction or a constant. A variable's operand is its initializer.
    pub fn operands(self) -> impl Iterator<Item = Self> {
        let count = if llvm!(LLVMIsAUser(self.0)).is_null() {
            0
        } else {
            llvm!(LLVMGetNumOperands(self.0))
        };
        (0..count as u32)
            .filter_map(move |index| Self::nullable(llvm!(LLVMGetOperand(self.0, index))))
    }

    /// Each user, once for each use. Numbers and other plain data list none.
    pub fn users(self) -> Vec<Self> {
        let listed =
            !self.is_constant() || self.as_global().is_some() || self.operands().next().is_some();
        let first = Some(self)
            .filter(|_| listed)
            .map(|value| llvm!(LLVMGetFirstUse(value.0)))
            .filter(|first| !first.is_null());
        let uses = std::iter::successors(first, |previous| {
            Some(llvm!(LLVMGetNextUse(*previous))).filter(|next| !next.is_null())
        });
        uses.map(|entry| Self::new(llvm!(LLVMGetUser(entry)))).collect()
    }

    /// Does nothing, and returns false, unless both have the same type.
    pub fn replace_uses(self, new: Self) -> bool {
        let possible = self != new && self.ty() == new.ty();
        if possible {
            llvm!(LLVMReplaceAllUsesWith(self.0, new.0));
        }
        possible
    }

    pub fn is_constant(self) -> bool {
        llvm!(LLVMIsConstant(self.0)) != 0
    }

    pub fn as_instruction(self) -> Option<Instruction<'c>> {
        Instruction::nullable(llvm!(LLVMIsAInstruction(self.0)))
    }

    pub fn as_global(self) -> Option<Global<'c>> {
        Global::nullable(llvm!(LLVMIsAGlobalValue(self.0)))
    }

    pub fn as_function(self) -> Option<Function<'c>> {
        Function::nullable(llvm!(LLVMIsAFunction(self.0)))
    }

    pub fn as_variable(self) -> Option<Variable<'c>> {
        Variable::nullable(llvm!(LLVMIsAGlobalVariable(self.0)))
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(take_message(llvm!(LLVMPrintValueToString(self.0))).trim())
    }
}
