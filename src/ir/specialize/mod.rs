//! Folds run-time values into the kernels of a piece, in the same way for both vendors.

mod block_size;
mod buffer;
mod pointers;
mod values;

use super::survey::{is_only_read, passed_type};
use super::{definitions, machine};
use crate::ffi::llvm::{DataLayout, Function, Linkage, Machine, Module, Place, Value as IrValue};
use crate::specialization::Specializations;
use crate::value::Data;
use crate::{Error, Folding, ParameterId, Result, Specialization, Target, Value};

const SYCL_PARAMETER: &str = "_arg__specialization_constants_buffer";

/// Brings helpers and their locals into the kernel, so that a buffer's uses can be seen. Loops
/// whose count is now known are unrolled, which gives their loads constant offsets.
const EXPOSE: &str = "cgscc(inline,function(sroa,early-cse,sccp,simplifycfg,loop(loop-rotate,indvars,loop-unroll-full),sroa,instsimplify,simplifycfg))";
const CLEAN_UP: &str = "function(sroa,sccp,instsimplify,simplifycfg,adce),globaldce";
/// How deep a buffer is followed into helpers that the inliner would leave alone.
const INLINING_ROUNDS: usize = 8;

/// What is left to do for a kernel once its scalars are folded.
struct Pending {
    kernel: String,
    /// Each buffer's parameter, name and contents.
    buffers: Vec<(usize, String, Vec<u8>)>,
    block_size: Option<[u32; 3]>,
}

pub fn apply(
    module: &mut Module<'_>,
    values: &Specializations,
    target: &Target,
) -> Result<Vec<Folding>> {
    let layout = DataLayout::of(module);
    let mut foldings = Vec::new();
    for (name, value) in values.kernels.values().flat_map(|own| &own.constants) {
        foldings.extend(fix_global(module, &layout, name, value)?);
    }
    let carried = module
        .named_metadata(c"SYCL_SpecConst_data")
        .first()
        .and_then(|node| (*node.items().first()?)?.as_text());
    let (none, mut pending) = (Specialization::new(), Vec::new());
    for kernel in definitions(module).filter(|function| function.is_kernel()) {
        let own = values.kernels.get(&kernel.name()).unwrap_or(&none);
        let mut buffers = fix_parameters(module, &layout, kernel, own, &mut foldings)?;
        let sycl =
            own.spec_constants.as_ref().or(values.spec_constants.as_ref()).or(carried.as_ref());
        let position = kernel.parameters().iter().rposition(|parameter| {
            parameter.name() == SYCL_PARAMETER && parameter.ty().address_space().is_some()
        });
        buffers.extend(
            position
                .zip(sycl)
                .map(|(index, bytes)| (index, SYCL_PARAMETER.to_owned(), bytes.clone())),
        );
        if !buffers.is_empty() || own.block_size.is_some() {
            pending.push(Pending { kernel: kernel.name(), buffers, block_size: own.block_size });
        }
    }
    if pending.is_empty() {
        return Ok(foldings);
    }

    let machine = machine::for_target(target, 3)?;
    expose(module, &machine, &pending)?;
    for Pending { kernel: name, buffers, block_size } in pending {
        let kernel = find_kernel(module, &name)?;
        let report = |subject: String, (folded, left)| Folding {
            kernel: Some(name.clone()),
            subject,
            folded,
            left,
        };
        for (index, subject, bytes) in buffers {
            let outcome = buffer::fold(module, &layout, kernel, index, &bytes);
            foldings.push(report(
                subject.clone(),
                outcome.map_err(|why| Error::input(format!("`{subject}` of `{name}`: {why}")))?,
            ));
        }
        if let Some(size) = block_size {
            foldings.push(report(
                "block size".to_owned(),
                (block_size::fix(module, kernel, size, target.vendor())?, Vec::new()),
            ));
        }
    }
    machine.run(module, CLEAN_UP)?;
    Ok(foldings)
}

fn find_kernel<'c>(module: &Module<'c>, name: &str) -> Result<Function<'c>> {
    module
        .function(name)
        .ok_or_else(|| Error::crash(format!("specialization lost the kernel `{name}`")))
}

fn expose(module: &mut Module<'_>, machine: &Machine, pending: &[Pending]) -> Result<()> {
    // At -O0, clang forbids all optimization, which is at odds with being asked to fold.
    for attributes in
        definitions(module).map(Function::attributes).filter(|attributes| attributes.has("optnone"))
    {
        attributes.remove("optnone");
        attributes.remove("noinline");
    }
    for _ in 0..INLINING_ROUNDS {
        machine.run(module, EXPOSE)?;
        let mut helpers = Vec::new();
        for Pending { kernel, buffers, .. } in pending {
            let kernel = find_kernel(module, kernel)?;
            pointers::uncover_casts(module, kernel);
            let parameters = kernel.parameters();
            helpers.extend(
                buffers.iter().flat_map(|(index, ..)| buffer::calls_with(parameters[*index])),
            );
        }
        helpers.retain(|call| !call.attributes().has("alwaysinline"));
        if helpers.is_empty() {
            break;
        }
        for call in helpers {
            call.attributes().remove("noinline");
            call.attributes().add("alwaysinline");
        }
    }
    Ok(())
}

fn fix_global<'c>(
    module: &Module<'c>,
    layout: &DataLayout,
    name: &str,
    value: &Value,
) -> Result<Option<Folding>> {
    let Some(variable) = module.variable(name) else { return Ok(None) };
    let refuse = |why: String| Error::input(format!("the constant `{name}`: {why}"));
    if !variable.is_read_only()
        && variable.address_space() != super::CONSTANT_SPACE
        && !is_only_read(variable.value())
    {
        return Err(refuse("a kernel may write to it".to_owned()));
    }
    let ty = variable.value_type();
    let constant = values::bytes_for(layout, ty, value)
        .and_then(|bytes| values::constant(layout, ty, &bytes))
        .map_err(refuse)?;
    if variable.is_declaration() {
        variable.set_linkage(Linkage::Internal);
    }
    variable.set_initializer(Some(constant));
    variable.freeze();
    let folded = variable
        .users()
        .iter()
        .filter(|user| user.as_instruction().is_some() || !user.users().is_empty())
        .count();
    Ok(Some(Folding { kernel: None, subject: name.to_owned(), folded, left: Vec::new() }))
}

/// Folds scalars and structs, and returns the buffers.
fn fix_parameters<'c>(
    module: &Module<'c>,
    layout: &DataLayout,
    kernel: Function<'c>,
    own: &Specialization,
    foldings: &mut Vec<Folding>,
) -> Result<Vec<(usize, String, Vec<u8>)>> {
    let (parameters, mut buffers, mut seen) = (kernel.parameters(), Vec::new(), Vec::new());
    for (id, value) in &own.arguments {
        let refuse =
            |why: String| Error::input(format!("parameter `{id}` of `{}`: {why}", kernel.name()));
        let index = position(&parameters, id).map_err(refuse)?;
        if seen.contains(&index) {
            return Err(refuse("it is given both by name and by position".to_owned()));
        }
        seen.push(index);
        let parameter = parameters[index];
        let (ty, in_memory) = passed_type(kernel, index, parameter);
        if let (Data::Bytes(bytes), Some(_), false) = (&value.0, ty.address_space(), in_memory) {
            buffers.push((index, id.to_string(), bytes.clone()));
            continue;
        }
        let (bytes, folded) =
            (values::bytes_for(layout, ty, value).map_err(refuse)?, parameter.users().len());
        let constant = if in_memory {
            copy_in_memory(module, layout, kernel, index, &bytes)
        } else {
            values::constant(layout, ty, &bytes)
        };
        parameter.replace_uses(constant.map_err(refuse)?);
        foldings.push(Folding {
            kernel: Some(kernel.name()),
            subject: id.to_string(),
            folded,
            left: Vec::new(),
        });
    }
    Ok(buffers)
}

fn position(parameters: &[IrValue<'_>], id: &ParameterId) -> Result<usize, String> {
    let names: Vec<String> = parameters.iter().map(|parameter| parameter.name()).collect();
    match id {
        ParameterId::Index(index) if *index < names.len() => Ok(*index),
        ParameterId::Index(_) => Err(format!("there are only {}", names.len())),
        ParameterId::Name(_) if names.iter().all(String::is_empty) => Err(
            "the IR has no parameter names; use a position, or give clang -fno-discard-value-names"
                .to_owned(),
        ),
        // clang adds `.coerce` to a parameter whose type the ABI changes.
        ParameterId::Name(name) => (names.iter().position(|own| own == name))
            .or_else(|| names.iter().position(|own| own.strip_suffix(".coerce") == Some(name)))
            .ok_or_else(|| format!("there is none of that name, only {}", names.join(", "))),
    }
}

/// A struct that is passed in memory: a constant where it is read-only, and else a local copy.
fn copy_in_memory<'c>(
    module: &Module<'c>,
    layout: &DataLayout,
    kernel: Function<'c>,
    index: usize,
    bytes: &[u8],
) -> Result<IrValue<'c>, String> {
    let (parameter, attributes) =
        (kernel.parameters()[index], kernel.attributes().at(Place::Parameter(index)));
    let constant = buffer::constant_copy(module, bytes, parameter)?;
    let Some(ty) = attributes.ty("byval") else { return Ok(constant) };
    let builder = module.build_before(kernel.instructions().next().ok_or("the kernel is empty")?);
    let alignment = layout.alignment(ty).max(attributes.number("align").unwrap_or(1) as u32);
    let local = builder.alloca(ty, alignment);
    builder.copy_bytes(local, constant, bytes.len() as u64, alignment.min(buffer::ALIGNMENT));
    Ok(local)
}
