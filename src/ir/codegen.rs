//! Compiles a piece with LLVM's own back ends.

use super::{library, lower, machine};
use crate::ffi::llvm::{Context, Global, Linkage, Module};
use crate::target::{Gfx, Gpu, Sm};
use crate::{Contraction, DebugInfo, Format, Options, Result, Source, Target, Vendor};
use bytes::Bytes;

/// Reads one of the vendor's device libraries: `libdevice`, `ocml` or `ockl`.
pub type DeviceLibraries<'a> = &'a dyn Fn(&str) -> Result<Bytes>;

pub fn compile(
    context: &Context,
    piece: &Source,
    target: &Target,
    options: &Options,
    to: Format,
    libraries: DeviceLibraries<'_>,
) -> Result<Vec<u8>> {
    let level = options.effective_opt_level();
    let machine = machine::for_target(target, level)?;
    let mut module = context.parse(piece.name(), piece.bytes())?;
    lower::relax_precision(&module, target.vendor(), options)?;
    match &target.0 {
        Gpu::Nvidia(sm) => link_libdevice(&mut module, *sm, options, libraries)?,
        Gpu::Amd(gfx) => link_rocm_libraries(&mut module, gfx, options, libraries)?,
    }
    lower::adopt(&module, target, options);

    // The device libraries branch on the processor, and a branch that is not taken may hold an
    // instruction that it lacks. So even level 0 folds constants.
    let passes = if level == 0 {
        "ipsccp,function(simplifycfg),default<O0>,globaldce".to_owned()
    } else {
        format!("default<O{level}>")
    };
    machine.run(&mut module, &passes)?;
    match (to, target.vendor()) {
        (Format::LlvmIr, _) => Ok(module.text().into_bytes()),
        (_, Vendor::Amd) => machine.object(module),
        (_, Vendor::Nvidia) if options.debug == DebugInfo::Full => machine.assembly(module),
        (_, Vendor::Nvidia) => machine.assembly(module).map(without_debug_target),
    }
}

fn needs(module: &Module<'_>, prefix: &str) -> bool {
    library::undefined(module).any(|name| name.starts_with(prefix))
}

/// Links a device library, and keeps what came from it to this piece.
fn link_privately<'c>(
    module: &mut Module<'c>,
    bitcode: &[u8],
    vendor: Vendor,
) -> Result<Vec<Global<'c>>> {
    library::link_vendors(module, bitcode, vendor)?;
    let mut linked = module.globals();
    linked.retain(|global| matches!(global.linkage(), Linkage::LinkOnce { .. }));
    linked.iter().for_each(|global| global.set_linkage(Linkage::Internal));
    Ok(linked)
}

fn link_libdevice(
    module: &mut Module<'_>,
    sm: Sm,
    options: &Options,
    libraries: DeviceLibraries<'_>,
) -> Result<()> {
    module.set_flag("nvvm-reflect-ftz", options.flush_to_zero.into());
    if !needs(module, "__nv_") {
        return Ok(());
    }
    let linked = link_privately(module, &libraries("libdevice")?, Vendor::Nvidia)?;
    if options.contraction != Contraction::Off {
        // libNVVM contracts inside libdevice, and its error bounds are measured that way.
        let functions = linked.into_iter().filter_map(|global| global.as_function());
        functions
            .flat_map(|function| function.instructions())
            .for_each(|instruction| instruction.allow_contraction());
    }
    lower::answer_reflection(module, sm, options)
}

fn link_rocm_libraries(
    module: &mut Module<'_>,
    gfx: &Gfx,
    options: &Options,
    libraries: DeviceLibraries<'_>,
) -> Result<()> {
    if needs(module, "printf") {
        // This turns OpenCL's `printf` into calls of OCKL, so it must run before that is linked.
        machine::generic(Vendor::Amd)?.run(module, "amdgpu-printf-runtime-binding")?;
    }
    // OCKL uses OCML, and not the other way round.
    for (name, prefixes) in [("ockl", &["__ockl_", "__printf_alloc"][..]), ("ocml", &["__ocml_"])] {
        if prefixes.iter().any(|prefix| needs(module, prefix)) {
            link_privately(module, &libraries(name)?, Vendor::Amd)?;
        }
    }
    let wave64 = gfx.wave_size() == 64;
    let constants = [
        ("__oclc_ISA_version", gfx.isa_version().unwrap_or_default()),
        ("__oclc_ABI_version", gfx.code_object_version(options)? * 100),
        ("__oclc_wavefrontsize64", wave64.into()),
        ("__oclc_wavefrontsize_log2", gfx.wave_size().ilog2()),
        ("__oclc_daz_opt", options.flush_to_zero.into()),
        ("__oclc_correctly_rounded_sqrt32", options.precise_sqrt.into()),
        ("__oclc_finite_only_opt", 0),
        ("__oclc_unsafe_math_opt", 0),
    ];
    for (name, value) in constants {
        // A definition is replaced too: it may be for the processor that the IR was first made for.
        if let Some((variable, bits)) = module
            .variable(name)
            .and_then(|variable| Some((variable, variable.value_type().bits()?)))
        {
            variable.set_initializer(Some(module.context.constant(bits, value.into())));
            variable.set_linkage(Linkage::Internal);
            variable.freeze();
        }
    }
    Ok(())
}

/// LLVM marks PTX with line tables as `debug`, and then ptxas does not optimize it. The `.loc`
/// directives are all that line information needs.
fn without_debug_target(ptx: Vec<u8>) -> Vec<u8> {
    let text = String::from_utf8_lossy(&ptx);
    match text
        .lines()
        .find(|line| line.starts_with(".target"))
        .and_then(|line| Some((line, line.strip_suffix(", debug")?)))
    {
        Some((line, plain)) => text.replacen(line, plain, 1).into_bytes(),
        None => ptx,
    }
}
