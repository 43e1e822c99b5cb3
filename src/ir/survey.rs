//! Finds out what a module's symbols are, and which uses which.

use super::weight::{self, Body};
use super::{CONSTANT_SPACE, SHARED_SPACE, definitions};
use crate::ffi::llvm::{
    DataLayout, Function, Global, Linkage, Module, Op, Opcode, Place, Type, Value, Variable,
};
use crate::outline::{Exposure, Outline, Role, Sharing, Symbol};
use crate::target::Gfx;
use crate::{Parameter, Target, Vendor};
use foldhash::{HashMap, HashSet};

/// The largest constant that each piece gets a copy of.
const COPIED_BYTES: u64 = 1024;
/// The same in constant memory, of which an NVIDIA module has 64 KiB in all.
const COPIED_CONSTANT_SPACE_BYTES: u64 = 32;

struct Survey<'c> {
    indices: HashMap<Value<'c>, u32>,
    /// The symbols inside each constant expression that was met.
    expressions: HashMap<Value<'c>, Vec<u32>>,
    /// The functions that are used other than by a direct call.
    address_taken: HashSet<u32>,
}

pub fn outline<'c>(
    module: &Module<'c>,
    vendor: Vendor,
    kept: &HashSet<Global<'c>>,
    mut old_names: HashMap<Global<'c>, String>,
) -> Outline {
    let layout = DataLayout::of(module);
    let globals: Vec<_> = module
        .globals()
        .into_iter()
        .filter(|global| !global.name_bytes().starts_with(b"llvm."))
        .collect();
    let indices =
        globals.iter().enumerate().map(|(index, global)| (global.value(), index as u32)).collect();
    let mut survey =
        Survey { indices, expressions: HashMap::default(), address_taken: HashSet::default() };

    let mut symbols = Vec::with_capacity(globals.len());
    let mut bodies = vec![Body::default(); globals.len()];
    for (global, body) in globals.into_iter().zip(&mut bodies) {
        let exposure = exposure(global, kept.contains(&global));
        let source_name = old_names.remove(&global);
        let mut symbol = Symbol {
            name: global.name(),
            source_name,
            role: Role::Undefined,
            exposure,
            uses: Vec::new(),
            weight: 0,
        };
        match (global.as_function(), global.as_variable()) {
            _ if global.is_declaration() => {}
            (Some(function), _) => *body = survey.function(function, &layout, &mut symbol),
            (_, Some(variable)) => {
                variable
                    .operands()
                    .for_each(|initializer| survey.mention(initializer, &mut symbol.uses));
                symbol.role = Role::Variable(sharing(variable, exposure, &layout));
            }
            _ => {}
        }
        symbol.uses.sort_unstable();
        symbol.uses.dedup();
        symbols.push(symbol);
    }
    for (symbol, weight) in symbols.iter_mut().zip(weight::inlined(&bodies)) {
        symbol.weight = weight;
    }
    for index in survey.address_taken {
        if let Role::Kernel { pointers, .. } | Role::Function { pointers } =
            &mut symbols[index as usize].role
        {
            *pointers = true;
        }
    }

    let kernels: Vec<_> = definitions(module).filter(|function| function.is_kernel()).collect();
    let flushes = |kernel: &Function<'_>| {
        kernel
            .attributes()
            .text("denormal-fp-math-f32")
            .is_some_and(|mode| mode.starts_with("preserve-sign"))
    };
    // ROCm lists the kernels of only one object when several carry `printf` formats.
    let has_formats = vendor == Vendor::Amd
        && (module.function("printf").is_some()
            || !module.named_metadata(c"llvm.printf.fmts").is_empty());
    Outline {
        vendor,
        target: kernels
            .iter()
            .copied()
            .chain(definitions(module))
            .find_map(made_for)
            .filter(|target| target.vendor() == vendor),
        symbols,
        indivisible: has_formats || !module.inline_asm().is_empty(),
        flushes_to_zero: !kernels.is_empty() && kernels.iter().all(flushes),
    }
}

impl<'c> Survey<'c> {
    fn function(
        &mut self,
        function: Function<'c>,
        layout: &DataLayout,
        symbol: &mut Symbol,
    ) -> Body {
        let (mut body, mut pointers) = (Body::default(), false);
        let instructions = weight::unrolled_blocks(function)
            .into_iter()
            .flat_map(|(block, copies)| block.instructions().map(move |it| (it, copies)));
        for (instruction, copies) in instructions {
            let mut callee = None;
            if instruction.opcode() == Opcode::LLVMCall
                && let Op::Call(call) = instruction.op()
            {
                callee = call.function();
                pointers |= callee.is_none() && call.inline_asm().is_none();
            }
            body.weight += copies
                * (weight::of_instruction(instruction) + callee.map_or(0, weight::of_callee));
            for operand in instruction.operands().filter(|operand| operand.is_constant()) {
                if callee.take_if(|callee| callee.value() == operand).is_none() {
                    self.mention(operand, &mut symbol.uses);
                } else if let Some(&index) = self.indices.get(&operand) {
                    symbol.uses.push(index);
                    body.calls.push((index, copies));
                }
            }
        }
        symbol.role = match function.is_kernel() {
            true => Role::Kernel { parameters: parameters(function, layout), pointers },
            false => Role::Function { pointers },
        };
        body
    }

    /// Records the symbols inside a constant, as uses of their addresses.
    fn mention(&mut self, constant: Value<'c>, uses: &mut Vec<u32>) {
        if constant.as_global().is_some() {
            let index = self.indices.get(&constant);
            self.address_taken.extend(index);
            uses.extend(index);
        } else if let Some(known) = self.expressions.get(&constant) {
            uses.extend(known);
        } else if constant.operands().next().is_some() {
            let mut inside = Vec::new();
            constant.operands().for_each(|operand| self.mention(operand, &mut inside));
            inside.sort_unstable();
            inside.dedup();
            uses.extend(&inside);
            self.expressions.insert(constant, inside);
        }
    }
}

fn exposure(global: Global<'_>, kept: bool) -> Exposure {
    let is_variable = global.as_variable().is_some();
    match global.linkage() {
        _ if global.address_space() == SHARED_SPACE => Exposure::Nobody,
        Linkage::Weak { odr: false } | Linkage::LinkOnce { odr: false } => Exposure::Replaceable,
        Linkage::External | Linkage::Weak { .. } => Exposure::Everybody,
        // Each part that uses a link-once function has its own, but state must be shared.
        Linkage::LinkOnce { .. }
            if kept || global.as_variable().is_some_and(|variable| !variable.is_read_only()) =>
        {
            Exposure::Everybody
        }
        _ if kept && is_variable => Exposure::Host,
        _ => Exposure::Nobody,
    }
}

fn sharing(variable: Variable<'_>, exposure: Exposure, layout: &DataLayout) -> Sharing {
    // Each block has its own shared memory anyway.
    if variable.address_space() == SHARED_SPACE {
        return Sharing::Copied;
    }
    let only_read = is_only_read(variable.value());
    let constant = variable.is_read_only() || (exposure == Exposure::Nobody && only_read);
    let limit = if variable.address_space() == CONSTANT_SPACE {
        COPIED_CONSTANT_SPACE_BYTES
    } else {
        COPIED_BYTES
    };
    if !constant || variable.is_externally_initialized() || exposure == Exposure::Replaceable {
        Sharing::Mutable
    } else if (only_read || !variable.has_significant_address())
        && layout.size(variable.value_type()) <= limit
    {
        Sharing::Copied
    } else {
        Sharing::Once
    }
}

/// Whether a pointer, and every pointer made from it, is only loaded from.
pub fn is_only_read(pointer: Value<'_>) -> bool {
    let (mut pending, mut seen) = (vec![pointer], HashSet::default());
    while let Some(pointer) = pending.pop() {
        for user in pointer.users() {
            let derives = match user.as_instruction().map(|instruction| instruction.opcode()) {
                Some(Opcode::LLVMLoad) => continue,
                Some(opcode) => {
                    matches!(opcode, Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast)
                }
                None => user.as_global().is_none() && user.ty().address_space().is_some(),
            };
            if !derives {
                return false;
            }
            pending.extend(seen.insert(user).then_some(user));
        }
    }
    true
}

/// The type of a parameter as a launch passes it.
pub fn passed_type<'c>(
    kernel: Function<'c>,
    index: usize,
    parameter: Value<'c>,
) -> (Type<'c>, bool) {
    let attributes = kernel.attributes().at(Place::Parameter(index));
    attributes
        .ty("byval")
        .or(attributes.ty("byref"))
        .map_or((parameter.ty(), false), |ty| (ty, true))
}

fn parameters(kernel: Function<'_>, layout: &DataLayout) -> Vec<Parameter> {
    let values = kernel.parameters();
    let shapes = values.iter().enumerate().map(|(index, parameter)| {
        let (ty, in_memory) = passed_type(kernel, index, *parameter);
        let stated =
            kernel.attributes().at(Place::Parameter(index)).number("align").filter(|_| in_memory);
        (layout.size(ty) as u32, layout.alignment(ty).max(stated.unwrap_or(1) as u32))
    });
    let named = |(parameter, value): (Parameter, &Value<'_>)| Parameter {
        name: Some(value.name()).filter(|name| !name.is_empty()),
        ..parameter
    };
    Parameter::lay_out(shapes).unwrap_or_default().into_iter().zip(&values).map(named).collect()
}

/// The target that a function's attributes name.
pub fn made_for(function: Function<'_>) -> Option<Target> {
    let target: Target = function.attributes().text("target-cpu")?.parse().ok()?;
    let Some(gfx) = target.gfx() else { return Some(target) };
    let features = function.attributes().text("target-features").unwrap_or_default();
    let setting = |name| {
        features
            .split(',')
            .find(|feature| feature.get(1..) == Some(name))
            .map(|feature| feature.starts_with('+'))
    };
    let full = Gfx { sramecc: setting("sramecc"), xnack: setting("xnack"), ..gfx.clone() };
    // Parsing drops the target if the processor lacks one of the features.
    full.to_string().parse().ok().or(Some(target))
}
