//! Instructions.

use super::functions::function_attributes;
use super::inexpressible;
use super::writer::{Writer, put, quoted};
use crate::Result;
use crate::ffi::llvm::{Access, Block, Call, Instruction, Op, Opcode, Place, RmwOp, Shape, Value};

const INTEGER_PREDICATES: [&str; 10] =
    ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];
const FIRST_INTEGER_PREDICATE: usize = 32;
const REAL_PREDICATES: [&str; 16] = [
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult",
    "ule", "une", "true",
];

impl<'c> Writer<'c> {
    pub(super) fn instruction(&mut self, instruction: Instruction<'c>) -> Result<()> {
        let (text, attachments) = (self.operation(instruction)?, self.attachments(instruction)?);
        match self.locals.values.get(&instruction.value()) {
            Some(name) => put!(self.text, "{name} = {text}{attachments}"),
            None => put!(self.text, "{text}{attachments}"),
        }
        self.cast_for_phis(instruction.value())
    }

    fn operation(&mut self, instruction: Instruction<'c>) -> Result<String> {
        let refuse = || inexpressible(format_args!("`{}`", *instruction));
        let flags = || instruction.flags().map(|flag| format!("{flag} ")).collect::<String>();
        let volatile = |access: Access| if access.volatile { "volatile " } else { "" };
        // Only relaxed atomics within the device are left. LLVM 7's libNVVM knows no other scope.
        let relaxed =
            if self.typed_pointers { "monotonic" } else { "syncscope(\"device\") monotonic" };
        let ty = instruction.ty();
        Ok(match instruction.op() {
            Op::Alloca { ty: allocated, count, alignment }
                if count.is_constant() && ty.address_space() == Some(0) =>
            {
                format!("alloca {}, {}, align {alignment}", self.ty(allocated)?, self.typed(count)?)
            }
            Op::Load { pointer, access } => format!(
                "load {}{}, {}, align {}",
                volatile(access),
                self.ty(ty)?,
                self.address(pointer, ty)?,
                access.alignment
            ),
            Op::Store { value, pointer, access } => {
                format!(
                    "store {}{}, {}, align {}",
                    volatile(access),
                    self.typed(value)?,
                    self.address(pointer, value.ty())?,
                    access.alignment
                )
            }
            Op::Rmw { operation, pointer, value, access } => {
                let operation = rmw_keyword(operation).ok_or_else(refuse)?;
                format!(
                    "atomicrmw {}{operation} {}, {} {relaxed}",
                    volatile(access),
                    self.address(pointer, ty)?,
                    self.typed(value)?
                )
            }
            Op::CmpXchg { pointer, expected, new, access, .. } => {
                format!(
                    "cmpxchg {}{}, {} {relaxed} monotonic",
                    volatile(access),
                    self.address(pointer, new.ty())?,
                    self.typed_list([expected, new])?
                )
            }
            Op::Gep { source, in_bounds } => {
                format!(
                    "getelementptr {}{}",
                    if in_bounds { "inbounds " } else { "" },
                    self.gep_operands(instruction.value(), source)?
                )
            }
            Op::Binary(opcode, left, right) => format!(
                "{} {}{}",
                keyword(opcode).ok_or_else(refuse)?,
                flags(),
                self.pair(left, right)?
            ),
            Op::ICmp(predicate, left, right) => format!(
                "icmp {} {}",
                INTEGER_PREDICATES[predicate as usize - FIRST_INTEGER_PREDICATE],
                self.pair(left, right)?
            ),
            Op::FCmp(predicate, left, right) => format!(
                "fcmp {}{} {}",
                flags(),
                REAL_PREDICATES[predicate as usize],
                self.pair(left, right)?
            ),
            // LLVM 7 reads a subtraction from negative zero as a negation.
            Op::FNeg(value) => {
                let zero = match ty.shape() {
                    Shape::Vector(element, lanes) => format!(
                        "<{}>",
                        vec![format!("{} -0.0", self.ty(element)?); lanes as usize].join(", ")
                    ),
                    _ => "-0.0".to_owned(),
                };
                format!("fsub {}{} {zero}, {}", flags(), self.ty(ty)?, self.reference(value)?)
            }
            Op::Cast(opcode, source) => format!(
                "{} {}",
                keyword(opcode).ok_or_else(refuse)?,
                self.cast_operands(opcode, source, instruction.value())?
            ),
            Op::Call(call) if !call.has_bundles() => self.call(call)?,
            Op::Phi(incoming) => {
                let ty = self.ty(ty)?;
                let mut pairs = Vec::new();
                for (value, block) in incoming {
                    let value =
                        self.name_for_phis(value)?.map_or_else(|| self.cast_to(value, &ty), Ok)?;
                    pairs.push(format!("[{value}, {}]", self.label(block)));
                }
                format!("phi {ty} {}", pairs.join(", "))
            }
            Op::Branch { condition, targets } => {
                let targets = targets
                    .into_iter()
                    .map(|target| format!("label {}", self.label(target)))
                    .collect::<Vec<_>>()
                    .join(", ");
                format!(
                    "br {}{targets}",
                    condition
                        .map(|condition| self.typed(condition))
                        .transpose()?
                        .map(|text| text + ", ")
                        .unwrap_or_default()
                )
            }
            Op::Switch { value, default, cases } => {
                let mut text =
                    format!("switch {}, label {} [", self.typed(value)?, self.label(default));
                for (case, target) in cases {
                    text += &format!(" {}, label {}", self.typed(case)?, self.label(target));
                }
                text + " ]"
            }
            Op::Member(opcode, indices) => {
                let indices: String = indices.iter().map(|index| format!(", {index}")).collect();
                format!(
                    "{} {}{indices}",
                    keyword(opcode).ok_or_else(refuse)?,
                    self.typed_list(instruction.operands())?
                )
            }
            Op::Shuffle(mask) => {
                let lanes: Vec<_> = mask
                    .iter()
                    .map(|lane| lane.map_or("i32 undef".to_owned(), |lane| format!("i32 {lane}")))
                    .collect();
                format!(
                    "shufflevector {}, <{} x i32> <{}>",
                    self.typed_list(instruction.operands())?,
                    lanes.len(),
                    lanes.join(", ")
                )
            }
            Op::Other(Opcode::LLVMRet) if instruction.operands().next().is_none() => {
                "ret void".to_owned()
            }
            Op::Other(opcode) => format!(
                "{} {}",
                keyword(opcode).ok_or_else(refuse)?,
                self.typed_list(instruction.operands())?
            ),
            _ => return Err(refuse()),
        })
    }

    fn pair(&mut self, left: Value<'c>, right: Value<'c>) -> Result<String> {
        let ty = self.ty(left.ty())?;
        Ok(format!("{ty} {}, {}", self.cast_to(left, &ty)?, self.cast_to(right, &ty)?))
    }

    fn label(&self, block: Block<'c>) -> String {
        format!("%b{}", self.locals.blocks.get(&block).copied().unwrap_or_default())
    }

    fn call(&mut self, call: Call<'c>) -> Result<String> {
        let direct = call.function().filter(|function| function.value_type() == call.signature());
        let name = direct.map(|function| function.name()).unwrap_or_default();
        // A callee's `byval` holds even where the call leaves it out.
        let declared = direct.map_or(call.attributes(), |function| function.attributes());
        let types = self.parameter_types(call.signature(), declared, &name)?;
        let signature = self.signature(call.signature(), &types)?;

        let mut arguments = Vec::new();
        for (index, argument) in call.arguments().into_iter().enumerate() {
            let ty = types.get(index).map_or_else(
                || self.ty(argument.ty()).map(|ty| ty.to_string()),
                |ty| Ok(ty.clone()),
            )?;
            let (stated, declared) = (
                call.attributes().at(Place::Parameter(index)),
                declared.at(Place::Parameter(index)),
            );
            if stated.has("elementtype") {
                return Err(inexpressible("inline assembly with a memory operand"));
            }
            let marks =
                self.parameter_attributes(if declared.has("byval") { declared } else { stated })?;
            arguments.push(format!("{ty} {marks}{}", self.cast_to(argument, &ty)?));
        }

        let mut marks = function_attributes(call.attributes());
        let callee = match call.inline_asm() {
            Some(asm) => {
                if call.attributes().number("memory") == Some(0) {
                    marks.push_str(" readnone");
                }
                format!(
                    "asm {}{}, {}",
                    if asm.has_side_effects { "sideeffect " } else { "" },
                    quoted(&asm.text),
                    quoted(&asm.constraints)
                )
            }
            None => self.cast_to(call.callee(), &self.function_pointer(&signature)?)?,
        };
        let result = call.attributes().at(Place::Result);
        let extension = ["signext ", "zeroext "]
            .into_iter()
            .find(|name| result.has(name.trim_end()))
            .unwrap_or_default();
        Ok(format!("call {extension}{signature} {callee}({}){marks}", arguments.join(", ")))
    }
}

/// The updates that libNVVM has as `atomicrmw`.
pub(super) fn rmw_keyword(operation: RmwOp) -> Option<&'static str> {
    const BY_NUMBER: [&str; 11] =
        ["xchg", "add", "sub", "and", "", "or", "xor", "max", "min", "umax", "umin"];
    BY_NUMBER.get(operation as usize).copied().filter(|keyword| !keyword.is_empty())
}

#[rustfmt::skip]
pub(super) fn keyword(opcode: Opcode) -> Option<&'static str> {
    use Opcode::*;
    Some(match opcode {
        LLVMAdd => "add", LLVMSub => "sub", LLVMMul => "mul", LLVMUDiv => "udiv", LLVMSDiv => "sdiv",
        LLVMURem => "urem", LLVMSRem => "srem", LLVMShl => "shl", LLVMLShr => "lshr", LLVMAShr => "ashr",
        LLVMAnd => "and", LLVMOr => "or", LLVMXor => "xor",
        LLVMFAdd => "fadd", LLVMFSub => "fsub", LLVMFMul => "fmul", LLVMFDiv => "fdiv",
        LLVMTrunc => "trunc", LLVMZExt => "zext", LLVMSExt => "sext", LLVMFPTrunc => "fptrunc", LLVMFPExt => "fpext",
        LLVMFPToUI => "fptoui", LLVMFPToSI => "fptosi", LLVMUIToFP => "uitofp", LLVMSIToFP => "sitofp",
        LLVMPtrToInt | LLVMPtrToAddr => "ptrtoint", LLVMIntToPtr => "inttoptr",
        LLVMBitCast => "bitcast", LLVMAddrSpaceCast => "addrspacecast",
        LLVMExtractElement => "extractelement", LLVMInsertElement => "insertelement",
        LLVMExtractValue => "extractvalue", LLVMInsertValue => "insertvalue",
        LLVMSelect => "select", LLVMRet => "ret", LLVMUnreachable => "unreachable",
        _ => return None,
    })
}
