//! Reads one input into a valid module with its vendor's triple and data layout.

use super::{layout, machine};
use crate::ffi::llvm::{Context, Convention, Module};
use crate::format::detect;
use crate::{Error, Result, Source, Vendor, limits};
use std::borrow::Cow;

/// `expected` is the vendor of the targets, if any are named.
pub fn module<'c>(
    context: &'c Context,
    source: &Source,
    expected: Option<Vendor>,
) -> Result<(Module<'c>, Vendor)> {
    let read = || {
        let module = parse(context, source, expected)?;
        let vendor = vendor(&module, expected)?;
        module.verify()?;
        conform(&module, vendor)?;
        Ok((module, vendor))
    };
    read().map_err(|error: Error| error.in_source(source.name()))
}

/// Gives a module its vendor's triple and data layout, unless that would change its meaning.
pub fn conform(module: &Module<'_>, vendor: Vendor) -> Result<()> {
    let standard = machine::generic(vendor)?.data_layout();
    layout::check(module, &standard)?;
    standard.apply_to(module);
    module.set_triple(machine::triple(vendor));
    Ok(())
}

fn parse<'c>(
    context: &'c Context,
    source: &Source,
    expected: Option<Vendor>,
) -> Result<Module<'c>> {
    if detect::is_bitcode(source.bytes()) {
        return parse_quietly(context, source.name(), source.bytes());
    }
    limits::check(nesting(source.bytes()), limits::NESTING, "levels of brackets")?;
    let mut text = Cow::Borrowed(source.bytes());
    let lines = || source.bytes().split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_start);
    if !lines().any(|line| line.starts_with(b"target datalayout")) {
        // The parser takes each alignment that the text leaves out from the layout. It goes on
        // the first line, so that line numbers stay right.
        let for_amd = lines().any(|line| {
            line.starts_with(b"target triple") && line.windows(6).any(|word| word == b"amdgcn")
        });
        let vendor = if for_amd { Vendor::Amd } else { expected.unwrap_or(Vendor::Nvidia) };
        let header =
            format!("target datalayout = \"{}\" ", machine::generic(vendor)?.data_layout().text());
        text = [header.as_bytes(), source.bytes()].concat().into();
    }
    // A syntax error is reported from the text as it was written.
    let as_written = || parse_quietly(context, source.name(), source.bytes()).err();
    parse_quietly(context, source.name(), &text).map_err(|error| as_written().unwrap_or(error))
}

/// LLVM's readers verify a module that has debug information, and answer an invalid one by
/// printing the cause and aborting. So such a module is first read with that flag's name changed,
/// which makes them drop the information instead, and is verified here.
fn parse_quietly<'c>(context: &'c Context, name: &str, bytes: &[u8]) -> Result<Module<'c>> {
    let flags: Vec<usize> = memchr::memmem::find_iter(bytes, b"Debug Info Version").collect();
    if !flags.is_empty() {
        let mut disguised = bytes.to_vec();
        flags.into_iter().for_each(|start| disguised[start] = b'_');
        context.without_warnings(|| context.parse(name, &disguised)?.verify())?;
    }
    context.parse(name, bytes)
}

/// How deep brackets nest outside strings and comments. LLVM's parser recurses once for each.
fn nesting(text: &[u8]) -> u64 {
    let (mut depth, mut deepest, mut skip_until) = (0_u64, 0, None);
    for &byte in text {
        match (skip_until, byte) {
            (Some(end), _) => skip_until = skip_until.filter(|_| byte != end),
            (None, b'"') => skip_until = Some(b'"'),
            (None, b';') => skip_until = Some(b'\n'),
            (None, b'(' | b'[' | b'{' | b'<') => {
                depth += 1;
                deepest = deepest.max(depth);
            }
            (None, b')' | b']' | b'}' | b'>') => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    deepest
}

fn vendor(module: &Module<'_>, expected: Option<Vendor>) -> Result<Vendor> {
    let triple = module.triple();
    let has =
        |convention| module.functions().iter().any(|function| function.convention() == convention);
    let vendor = match triple.split('-').next().unwrap_or_default() {
        "nvptx64" => Vendor::Nvidia,
        "amdgcn" => Vendor::Amd,
        "" if has(Convention::AMDGPU_KERNEL) => Vendor::Amd,
        "" if has(Convention::PTX_KERNEL) => Vendor::Nvidia,
        "" => expected.unwrap_or(Vendor::Nvidia),
        "nvptx" => {
            return Err(Error::input(
                "the IR is for 32-bit `nvptx`, which CUDA no longer runs; use nvptx64-nvidia-cuda",
            ));
        }
        _ => {
            return Err(Error::input(format!(
                "the IR is for `{triple}`, a host CPU or another device; GPU IR has the triple nvptx64-nvidia-cuda or amdgcn-amd-amdhsa"
            )));
        }
    };
    let foreign =
        if vendor == Vendor::Amd { Convention::PTX_KERNEL } else { Convention::AMDGPU_KERNEL };
    match expected {
        _ if has(foreign) => Err(Error::input(format!(
            "the IR is for {vendor}, but has a kernel with another vendor's calling convention"
        ))),
        Some(expected) if expected != vendor => Err(Error::unsupported(format!(
            "this IR is for {vendor} GPUs, and the rest of the job is for {expected}"
        ))),
        _ => Ok(vendor),
    }
}
