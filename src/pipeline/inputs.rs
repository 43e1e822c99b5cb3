//! Checks the inputs once, and sorts them for each target.

use super::request::{Input, Request};
use crate::format;
use crate::image::best_fit;
use crate::includes::{self, Gathered};
use crate::{Error, Format, Result, Source, Target, Vendor};
use serde::Serialize;
use std::path::PathBuf;

#[derive(Serialize)]
pub struct Checked {
    kind: Kind,
    only_for: Option<Target>,
}

#[derive(Serialize)]
enum Kind {
    Ir(Source),
    IrLibrary(Source),
    Cpp(CppSource),
    /// Code that goes to the linker as it is, with the targets that it names.
    Compiled(Source, Vec<Target>),
    Images(Vec<(Target, Source)>),
}

#[derive(Serialize)]
pub struct CppSource {
    pub gathered: Gathered,
    pub name_expressions: Vec<String>,
}

/// The inputs of one target.
#[derive(Default)]
pub struct Sorted<'a> {
    pub ir: Vec<Source>,
    pub ir_libraries: Vec<Source>,
    pub cpp: Vec<&'a CppSource>,
    pub compiled: Vec<Source>,
}

pub fn check(request: &Request) -> Result<Vec<Checked>> {
    if request.inputs.is_empty() {
        return Err(Error::input("there is nothing to compile: add a module"));
    }
    let check = |input: &Input| match input {
        Input::Images(images) => Ok(Checked { kind: Kind::Images(images.clone()), only_for: None }),
        Input::Source { source, library, only_for, name_expressions } => {
            let format = source.usable_format()?;
            let kind = match format {
                Format::Cuda | Format::Hip => Kind::Cpp(CppSource {
                    gathered: includes::gather(source, &request.headers)?,
                    name_expressions: name_expressions.clone(),
                }),
                _ if !name_expressions.is_empty() => {
                    return Err(Error::input("only C++ has templates to instantiate")
                        .in_source(source.name()));
                }
                Format::LlvmIr if !library => Kind::Ir(source.clone()),
                Format::LlvmIr | Format::IrArchive => Kind::IrLibrary(source.clone()),
                _ => compiled(source, format).map_err(|error| error.in_source(source.name()))?,
            };
            Ok(Checked { kind, only_for: only_for.as_deref().map(str::parse).transpose()? })
        }
    };
    request.inputs.iter().map(check).collect()
}

fn compiled(source: &Source, format: Format) -> Result<Kind> {
    if !format.is_container() && format != Format::Archive {
        // The assembler says what is wrong with PTX better than our reader can.
        let contents = format::contents(format, source.bytes()).or_else(|error| {
            if format == Format::Ptx { Ok(Default::default()) } else { Err(error) }
        })?;
        return Ok(Kind::Compiled(source.clone(), contents.target.into_iter().collect()));
    }
    let entries = format::entries(format, &source.shared_bytes())?;
    let has = |format| entries.iter().any(|entry| entry.format == format);
    let is_part = |entry: &format::Entry| {
        entry.format == Format::Cubin
            && format::contents(entry.format, &entry.bytes).is_ok_and(|contents| !contents.linked)
    };
    match entries.first().map(|entry| entry.target.vendor()) {
        None => Err(Error::input(format!("this {format} holds no device code"))),
        Some(Vendor::Nvidia)
            if has(Format::Cubin) && !has(Format::LtoIr) && !entries.iter().any(is_part) =>
        {
            Err(already_linked())
        }
        Some(Vendor::Nvidia) => Ok(Kind::Compiled(
            source.clone(),
            entries.into_iter().map(|entry| entry.target).collect(),
        )),
        Some(Vendor::Amd) if format == Format::Archive => Err(Error::unsupported(
            "for AMD, link the bitcode, the bundles or the objects that are in this archive",
        )),
        Some(Vendor::Amd) => {
            let image = |entry: format::Entry| {
                (
                    entry.target.clone(),
                    Source::of(
                        entry.format,
                        format!("{}({})", source.name(), entry.target),
                        entry.bytes,
                    ),
                )
            };
            Ok(Kind::Images(entries.into_iter().map(image).collect()))
        }
    }
}

/// The vendor's linker accepts such a part, and leaves its kernels out.
pub fn already_linked() -> Error {
    Error::input(
        "this code is already linked, so it cannot be a part; compile it as relocatable, or with `nvcc -rdc=true`",
    )
}

impl Checked {
    /// The vendor that the format implies. IR must be read to tell.
    pub fn vendor(&self) -> Option<Vendor> {
        match &self.kind {
            Kind::Cpp(cpp) => Some(if cpp.gathered.source.is(&[Format::Hip]) {
                Vendor::Amd
            } else {
                Vendor::Nvidia
            }),
            Kind::Compiled(source, _) if source.is(&[Format::Ptx, Format::LtoIr]) => {
                Some(Vendor::Nvidia)
            }
            _ => self.named_targets().first().map(Target::vendor),
        }
    }

    /// The targets that compiled code was made for.
    pub fn named_targets(&self) -> Vec<Target> {
        match &self.kind {
            Kind::Compiled(_, targets) => targets.clone(),
            Kind::Images(images) => images.iter().map(|(target, _)| target.clone()).collect(),
            _ => Vec::new(),
        }
    }

    /// Whether it serves only the targets that it names.
    pub fn is_target_specific(&self) -> bool {
        match &self.kind {
            Kind::Compiled(source, _) => {
                source.is(&[Format::Cubin, Format::AmdObject, Format::Hsaco])
            }
            kind => matches!(kind, Kind::Images(_)),
        }
    }

    /// Whether the IR differs from target to target, so that each prepares its own.
    pub fn varies_ir(&self) -> bool {
        let brings_ir = match &self.kind {
            Kind::Cpp(cpp) => cpp.gathered.source.is(&[Format::Hip]),
            Kind::Images(images) => images.iter().any(|(_, image)| image.is(&[Format::LlvmIr])),
            _ => false,
        };
        brings_ir || self.only_for.is_some()
    }

    pub fn cpp(&self) -> Option<&CppSource> {
        if let Kind::Cpp(cpp) = &self.kind { Some(cpp) } else { None }
    }

    pub fn header_files(&self) -> &[PathBuf] {
        self.cpp().map_or(&[], |cpp| &cpp.gathered.files)
    }

    /// A source of each format that a back end will be asked to read.
    pub fn sample(&self) -> Option<&Source> {
        match &self.kind {
            Kind::Ir(source) | Kind::IrLibrary(source) | Kind::Compiled(source, _) => Some(source),
            Kind::Cpp(cpp) => Some(&cpp.gathered.source),
            Kind::Images(_) => None,
        }
    }
}

/// With no target, only the IR is sorted, which is enough to find out what it was made for.
pub fn sort<'a>(inputs: &'a [Checked], target: Option<&Target>) -> Result<Sorted<'a>> {
    let mut sorted = Sorted::default();
    for input in
        inputs.iter().filter(|input| input.only_for.is_none() || input.only_for.as_ref() == target)
    {
        if let Some((vendor, target)) =
            input.vendor().zip(target).filter(|(vendor, target)| *vendor != target.vendor())
        {
            let name = input.sample().map_or("a part", Source::name);
            return Err(Error::unsupported(format!(
                "{name} is for {vendor} GPUs, and {target} is not one"
            )));
        }
        let source = match (&input.kind, target) {
            (Kind::IrLibrary(source), _) => {
                sorted.ir_libraries.push(source.clone());
                continue;
            }
            (Kind::Cpp(cpp), _) => {
                sorted.cpp.push(cpp);
                continue;
            }
            (Kind::Ir(source) | Kind::Compiled(source, _), _) => source,
            (Kind::Images(images), Some(target)) => {
                &best_fit(images, target, |(target, image)| {
                    (target, image.format().unwrap_or(Format::Hsaco))
                })?
                .1
            }
            (Kind::Images(_), None) => continue,
        };
        if source.is(&[Format::LlvmIr]) { &mut sorted.ir } else { &mut sorted.compiled }
            .push(source.clone());
    }
    Ok(sorted)
}
