//! Makes the block size a constant, and a condition of the launch.

use super::pointers;
use crate::ffi::llvm::{Call, DataLayout, Function, Module, Op, Opcode, Shape};
use crate::text::integer;
use crate::{Error, Result, Vendor};

const MOST_THREADS: u64 = 1024;
const MOST_IN_NVIDIAS_Z: u32 = 64;

/// Returns how many reads were folded.
pub fn fix<'c>(
    module: &Module<'c>,
    kernel: Function<'c>,
    size: [u32; 3],
    vendor: Vendor,
) -> Result<usize> {
    let (attributes, context) = (kernel.attributes(), module.context);
    let threads = check(kernel, size, vendor).map_err(Error::input)?;
    let replace = |function: &str, value: &dyn Fn(Option<u64>) -> Option<u32>| {
        let known = calls_in(module, kernel, function).filter_map(|call| {
            Some((
                call,
                value(call.arguments().first().and_then(|axis| axis.as_bits()))?,
                call.ty().bits()?,
            ))
        });
        known
            .map(|(call, value, bits)| call.replace(Some(context.constant(bits, value.into()))))
            .count()
    };
    Ok(match vendor {
        Vendor::Nvidia => {
            // ptxas refuses a kernel that has both.
            attributes.remove_text("nvvm.maxntid");
            attributes.set_text("nvvm.reqntid", &size.map(|extent| extent.to_string()).join(","));
            let fold_axis = |(axis, extent): (&str, u32)| {
                replace(&format!("llvm.nvvm.read.ptx.sreg.ntid.{axis}"), &|_| Some(extent))
                    + replace(&format!("llvm.nvvm.read.ptx.sreg.tid.{axis}"), &|_| {
                        (extent == 1).then_some(0)
                    })
            };
            ["x", "y", "z"].into_iter().zip(size).map(fold_axis).sum()
        }
        Vendor::Amd => {
            attributes.set_text("amdgpu-flat-work-group-size", &format!("{threads},{threads}"));
            attributes.set_text("uniform-work-group-size", "true");
            kernel.set_metadata(
                "reqd_work_group_size",
                context
                    .tuple(&size.map(|extent| context.constant(32, extent.into()).as_metadata())),
            );
            replace("__ockl_get_local_size", &|axis| size.get(axis? as usize).copied())
                + fold_amd_loads(module, kernel, size)
        }
    })
}

/// Returns the number of threads, unless the GPU or the kernel's own promises rule the size out.
/// The front end may have relied on those.
fn check(kernel: Function<'_>, size: [u32; 3], vendor: Vendor) -> Result<u64, String> {
    let (name, extents) = (kernel.name(), size.map(u64::from));
    let numbers = |key| {
        let parse = |text: String| {
            let list: Option<Vec<u64>> = text.split(',').map(|item| integer(item.trim())).collect();
            list.ok_or_else(|| format!("`{name}` has the {key} `{text}`, not numbers"))
        };
        kernel.attributes().text(key).map(parse).transpose()
    };
    let product = |extents: &[u64]| extents.iter().copied().fold(1, u64::saturating_mul);
    let (range, required) = match vendor {
        Vendor::Nvidia => {
            (numbers("nvvm.maxntid")?.map(|most| (1, product(&most))), numbers("nvvm.reqntid")?)
        }
        Vendor::Amd => (
            numbers("amdgpu-flat-work-group-size")?
                .and_then(|range| Some((*range.first()?, *range.get(1)?))),
            kernel.metadata("reqd_work_group_size").and_then(|node| {
                node.items().into_iter().map(|item| item?.as_value()?.as_bits()).collect()
            }),
        ),
    };
    let (least, most) = range.unwrap_or((1, MOST_THREADS));
    let (least, most) = (least.max(1), most.min(MOST_THREADS));
    let required = required.map(|own| [0, 1, 2].map(|axis| own.get(axis).copied().unwrap_or(1)));
    let threads = product(&extents);
    if let Some(required) = required.filter(|required| *required != extents) {
        Err(format!("`{name}` requires the block size {required:?}, not {size:?}"))
    } else if !(least..=most).contains(&threads) {
        Err(format!(
            "the block size {size:?} has {threads} threads, and `{name}` takes {least} to {most}"
        ))
    } else if vendor == Vendor::Nvidia && size[2] > MOST_IN_NVIDIAS_Z {
        Err(format!(
            "the block size is {size:?}, and NVIDIA GPUs take at most {MOST_IN_NVIDIAS_Z} in z"
        ))
    } else {
        Ok(threads)
    }
}

fn calls_in<'c>(
    module: &Module<'c>,
    kernel: Function<'c>,
    callee: &str,
) -> impl Iterator<Item = Call<'c>> + use<'c> {
    module
        .function(callee)
        .into_iter()
        .flat_map(Function::calls)
        .filter(move |call| call.parent() == kernel)
}

/// Each extent is a 16-bit field of the hidden arguments, and of the dispatch packet.
fn fold_amd_loads<'c>(module: &Module<'c>, kernel: Function<'c>, size: [u32; 3]) -> usize {
    let (layout, mut loads) = (DataLayout::of(module), Vec::new());
    let has_hidden_sizes = module.flag("amdhsa_code_object_version") >= Some(500);
    let sources = [("llvm.amdgcn.dispatch.ptr", 4)]
        .into_iter()
        .chain(has_hidden_sizes.then_some(("llvm.amdgcn.implicitarg.ptr", 12)));
    for (source, first) in sources {
        let calls = calls_in(module, kernel, source);
        for (pointer, offset) in
            calls.flat_map(|call| pointers::with_offsets(&layout, call.value()))
        {
            // OCKL picks between the size and that of a partial last block, and there is none.
            let chosen = || {
                let index = pointer
                    .operands()
                    .nth(1)?
                    .as_instruction()
                    .filter(|index| index.opcode() == Opcode::LLVMSelect)?;
                let [size, partial] =
                    [1, 2].map(|arm| Some(index.operands().nth(arm)?.as_bits()? as i64));
                size.filter(|size| Some(size + 6) == partial)
            };
            let offset = offset.or_else(chosen);
            let Some((extent, _)) = size
                .into_iter()
                .zip([first, first + 2, first + 4])
                .find(|(_, place)| Some(*place) == offset)
            else {
                continue;
            };
            let users = pointer.users().into_iter().filter_map(|user| user.as_instruction());
            loads.extend(
                users
                    .filter(|user| {
                        matches!(user.op(), Op::Load { .. }) && user.ty().shape() == Shape::Int(16)
                    })
                    .map(|load| (load, extent)),
            );
        }
    }
    loads
        .into_iter()
        .map(|(load, extent)| load.replace(Some(module.context.constant(16, extent.into()))))
        .count()
}
