//! Instructions, decoded into plain data.

use super::{
    Attributes, Function, Metadata, Opcode, Ordering, Predicate, RmwOp, Type, Value, sized,
};
use llvm_sys::LLVMOpcode::*;
use llvm_sys::LLVMRealPredicate;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

handle!(Block(LLVMBasicBlockRef));
subtype!(Instruction: Value);
subtype!(Call: Instruction);

pub enum Op<'c> {
    Alloca {
        ty: Type<'c>,
        count: Value<'c>,
        alignment: u32,
    },
    Load {
        pointer: Value<'c>,
        access: Access,
    },
    Store {
        value: Value<'c>,
        pointer: Value<'c>,
        access: Access,
    },
    Rmw {
        operation: RmwOp,
        pointer: Value<'c>,
        value: Value<'c>,
        access: Access,
    },
    CmpXchg {
        pointer: Value<'c>,
        expected: Value<'c>,
        new: Value<'c>,
        access: Access,
        failure: Ordering,
    },
    Fence(Ordering, Scope),
    /// The operands are the base and the indices.
    Gep {
        source: Type<'c>,
        in_bounds: bool,
    },
    Binary(Opcode, Value<'c>, Value<'c>),
    Cast(Opcode, Value<'c>),
    ICmp(Predicate, Value<'c>, Value<'c>),
    FCmp(LLVMRealPredicate, Value<'c>, Value<'c>),
    FNeg(Value<'c>),
    Freeze(Value<'c>),
    Call(Call<'c>),
    Phi(Vec<(Value<'c>, Block<'c>)>),
    Branch {
        condition: Option<Value<'c>>,
        targets: Vec<Block<'c>>,
    },
    Switch {
        value: Value<'c>,
        default: Block<'c>,
        cases: Vec<(Value<'c>, Block<'c>)>,
    },
    /// `extractvalue` or `insertvalue`, with its indices.
    Member(Opcode, Vec<u32>),
    /// With its mask. `None` is an undefined lane.
    Shuffle(Vec<Option<u32>>),
    /// An instruction that is its opcode and its operands, or a rare one.
    Other(Opcode),
}

/// How an instruction touches memory.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub alignment: u32,
    pub volatile: bool,
    pub ordering: Ordering,
    pub scope: Scope,
}

/// The threads that an atomic operation synchronizes with, by NVPTX's names.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Scope {
    Thread,
    Block,
    Cluster,
    Device,
    /// The default, and any scope that is unknown here.
    System,
}

pub struct InlineAsm {
    pub text: Vec<u8>,
    pub constraints: Vec<u8>,
    pub has_side_effects: bool,
}

impl Scope {
    pub(super) fn id(self, context: LLVMContextRef) -> u32 {
        let name = ["singlethread", "block", "cluster", "device", ""][self as usize];
        llvm!(LLVMGetSyncScopeID(context, name.as_ptr().cast(), name.len()))
    }
}

impl<'c> Block<'c> {
    pub fn instructions(self) -> impl Iterator<Item = Instruction<'c>> {
        let first = Instruction::nullable(llvm!(LLVMGetFirstInstruction(self.0)));
        std::iter::successors(first, |previous| {
            Instruction::nullable(llvm!(LLVMGetNextInstruction(previous.raw())))
        })
    }

    pub fn terminator(self) -> Option<Instruction<'c>> {
        Instruction::nullable(llvm!(LLVMGetBasicBlockTerminator(self.0)))
    }
}

impl<'c> Instruction<'c> {
    pub fn opcode(self) -> Opcode {
        llvm!(LLVMGetInstructionOpcode(self.raw()))
    }

    pub fn op(self) -> Op<'c> {
        let raw = self.raw();
        let operand = |index| Value::new(llvm!(LLVMGetOperand(raw, index)));
        let successor = |index| Block::new(llvm!(LLVMGetSuccessor(raw, index)));
        llvm!(match self.opcode() {
            LLVMAlloca => Op::Alloca {
                ty: Type::new(LLVMGetAllocatedType(raw)),
                count: operand(0),
                alignment: LLVMGetAlignment(raw)
            },
            LLVMLoad => Op::Load { pointer: operand(0), access: self.access(LLVMGetOrdering(raw)) },
            LLVMStore => Op::Store {
                value: operand(0),
                pointer: operand(1),
                access: self.access(LLVMGetOrdering(raw))
            },
            LLVMAtomicRMW => Op::Rmw {
                operation: LLVMGetAtomicRMWBinOp(raw),
                pointer: operand(0),
                value: operand(1),
                access: self.access(LLVMGetOrdering(raw))
            },
            LLVMAtomicCmpXchg => Op::CmpXchg {
                pointer: operand(0),
                expected: operand(1),
                new: operand(2),
                access: self.access(LLVMGetCmpXchgSuccessOrdering(raw)),
                failure: LLVMGetCmpXchgFailureOrdering(raw),
            },
            LLVMFence => Op::Fence(LLVMGetOrdering(raw), self.scope()),
            LLVMGetElementPtr => Op::Gep {
                source: Type::new(LLVMGetGEPSourceElementType(raw)),
                in_bounds: LLVMIsInBounds(raw) != 0
            },
            LLVMICmp => Op::ICmp(LLVMGetICmpPredicate(raw), operand(0), operand(1)),
            LLVMFCmp => Op::FCmp(LLVMGetFCmpPredicate(raw), operand(0), operand(1)),
            LLVMFNeg => Op::FNeg(operand(0)),
            LLVMFreeze => Op::Freeze(operand(0)),
            LLVMCall => Op::Call(Call::new(raw)),
            LLVMPHI => {
                let incoming = |index| {
                    (
                        Value::new(LLVMGetIncomingValue(raw, index)),
                        Block::new(LLVMGetIncomingBlock(raw, index)),
                    )
                };
                Op::Phi((0..LLVMCountIncoming(raw)).map(incoming).collect())
            }
            LLVMBr => Op::Branch {
                condition: (LLVMIsConditional(raw) != 0).then(|| Value::new(LLVMGetCondition(raw))),
                targets: (0..LLVMGetNumSuccessors(raw)).map(successor).collect(),
            },
            LLVMSwitch => {
                let case =
                    |index| (Value::new(LLVMGetSwitchCaseValue(raw, index)), successor(index));
                Op::Switch {
                    value: operand(0),
                    default: successor(0),
                    cases: (1..LLVMGetNumSuccessors(raw)).map(case).collect(),
                }
            }
            opcode @ (LLVMExtractValue | LLVMInsertValue) => {
                Op::Member(
                    opcode,
                    std::slice::from_raw_parts(
                        LLVMGetIndices(raw),
                        LLVMGetNumIndices(raw) as usize,
                    )
                    .to_vec(),
                )
            }
            LLVMShuffleVector => Op::Shuffle(
                (0..LLVMGetNumMaskElements(raw))
                    .map(|lane| LLVMGetMaskValue(raw, lane).try_into().ok())
                    .collect()
            ),
            opcode if !LLVMIsABinaryOperator(raw).is_null() =>
                Op::Binary(opcode, operand(0), operand(1)),
            opcode if !LLVMIsACastInst(raw).is_null() => Op::Cast(opcode, operand(0)),
            opcode => Op::Other(opcode),
        })
    }

    /// Only for loads, stores and atomic updates.
    fn access(self, ordering: Ordering) -> Access {
        let scope = if ordering == Ordering::LLVMAtomicOrderingNotAtomic {
            Scope::System
        } else {
            self.scope()
        };
        let (alignment, volatile) =
            llvm!((LLVMGetAlignment(self.raw()), LLVMGetVolatile(self.raw()) != 0));
        Access { alignment, volatile, ordering, scope }
    }

    /// Gives an `atomicrmw` or a `cmpxchg` monotonic ordering within the device.
    pub fn relax_to_device(self) {
        let (raw, ordering) = (self.raw(), Ordering::LLVMAtomicOrderingMonotonic);
        match self.opcode() {
            LLVMAtomicRMW => llvm!(LLVMSetOrdering(raw, ordering)),
            LLVMAtomicCmpXchg => {
                llvm!(LLVMSetCmpXchgFailureOrdering(raw, ordering));
                llvm!(LLVMSetCmpXchgSuccessOrdering(raw, ordering));
            }
            _ => return,
        }
        llvm!(LLVMSetAtomicSyncScopeID(raw, Scope::Device.id(LLVMGetValueContext(raw))));
    }

    /// Only for atomic instructions.
    fn scope(self) -> Scope {
        let named = |scope: &Scope| {
            llvm!(LLVMGetAtomicSyncScopeID(self.raw()) == scope.id(LLVMGetValueContext(self.raw())))
        };
        [Scope::Thread, Scope::Block, Scope::Cluster, Scope::Device]
            .into_iter()
            .find(named)
            .unwrap_or(Scope::System)
    }

    /// The wrapping, exactness and fast-math flags, as IR spells them.
    pub fn flags(self) -> impl Iterator<Item = &'static str> {
        const NAMES: [&str; 10] =
            ["reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "nuw", "nsw", "exact"];
        let raw = self.raw();
        let bits = llvm!(match self.opcode() {
            LLVMAdd | LLVMSub | LLVMMul | LLVMShl =>
                u32::from(LLVMGetNUW(raw) != 0) << 7 | u32::from(LLVMGetNSW(raw) != 0) << 8,
            LLVMUDiv | LLVMSDiv | LLVMLShr | LLVMAShr => u32::from(LLVMGetExact(raw) != 0) << 9,
            _ => self.fast_math_flags().unwrap_or(0),
        });
        NAMES
            .into_iter()
            .enumerate()
            .filter(move |(bit, _)| bits >> bit & 1 != 0)
            .map(|(_, name)| name)
    }

    fn fast_math_flags(self) -> Option<u32> {
        llvm!(
            (LLVMCanValueUseFastMathFlags(self.raw()) != 0)
                .then(|| LLVMGetFastMathFlags(self.raw()))
        )
    }

    pub fn may_contract(self) -> bool {
        self.fast_math_flags().is_some_and(|flags| flags & llvm_sys::LLVMFastMathAllowContract != 0)
    }

    /// The C interface can add a flag but not clear one.
    pub fn allow_contraction(self) {
        if self.fast_math_flags().is_some() {
            llvm!(LLVMSetFastMathFlags(self.raw(), llvm_sys::LLVMFastMathAllowContract));
        }
    }

    /// Does nothing unless there is such an operand, of the same type.
    pub fn set_operand(self, index: usize, value: Value<'c>) {
        if self.operands().nth(index).is_some_and(|old| old.ty() == value.ty()) {
            llvm!(LLVMSetOperand(self.raw(), index as u32, value.raw()));
        }
    }

    /// The first place after this one where an instruction can go.
    pub fn next_place(self) -> Option<Self> {
        let next = |previous: &Self| Self::nullable(llvm!(LLVMGetNextInstruction(previous.raw())));
        std::iter::successors(next(&self), next).find(|instruction| instruction.opcode() != LLVMPHI)
    }

    pub fn parent(self) -> Function<'c> {
        Function::new(llvm!(LLVMGetBasicBlockParent(LLVMGetInstructionParent(self.raw()))))
    }

    pub fn metadata(self, name: &str) -> Option<Metadata<'c>> {
        let has_any = llvm!(LLVMHasMetadata(self.raw())) != 0;
        has_any.then(|| {
            Metadata::nullable(llvm!(LLVMGetMetadata(self.raw(), self.metadata_kind(name))))
        })?
    }

    pub fn set_metadata(self, name: &str, node: Metadata<'c>) {
        llvm!(LLVMSetMetadata(self.raw(), self.metadata_kind(name), node.0));
    }

    /// Erases the instruction. Its users get `value`, or poison if that is `None`.
    pub fn replace(self, value: Option<Value<'c>>) {
        if !self.users().is_empty() && !value.is_some_and(|value| self.replace_uses(value)) {
            self.replace_uses(self.ty().poison());
        }
        llvm!(LLVMInstructionEraseFromParent(self.raw()));
    }
}

impl<'c> Call<'c> {
    pub fn callee(self) -> Value<'c> {
        Value::new(llvm!(LLVMGetCalledValue(self.raw())))
    }

    pub fn signature(self) -> Type<'c> {
        Type::new(llvm!(LLVMGetCalledFunctionType(self.raw())))
    }

    /// The function of a direct call.
    pub fn function(self) -> Option<Function<'c>> {
        self.callee().as_function()
    }

    pub fn inline_asm(self) -> Option<InlineAsm> {
        let asm = Value::nullable(llvm!(LLVMIsAInlineAsm(self.callee().0)))?.0;
        Some(InlineAsm {
            text: sized(|length| llvm!(LLVMGetInlineAsmAsmString(asm, length))),
            constraints: sized(|length| llvm!(LLVMGetInlineAsmConstraintString(asm, length))),
            has_side_effects: llvm!(LLVMGetInlineAsmHasSideEffects(asm)) != 0,
        })
    }

    pub fn arguments(self) -> Vec<Value<'c>> {
        self.operands().take(llvm!(LLVMGetNumArgOperands(self.raw())) as usize).collect()
    }

    pub fn has_bundles(self) -> bool {
        llvm!(LLVMGetNumOperandBundles(self.raw())) != 0
    }

    pub fn attributes(self) -> Attributes<'c> {
        Attributes::of_call(self)
    }
}
