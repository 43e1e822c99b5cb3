//! Builds the image of one target.

use super::inputs::{self, Sorted};
use super::part::Part;
use super::split::{self, Mode};
use super::{Build, Built, Choice, Prepared, assemble, cpp, ir, link, select, verbatim, warm_up};
use crate::format;
use crate::outline::Role;
use crate::{
    Error, Folding, Format, Image, Job, Kernel, Result, Route, Source, Target, Task, Vendor, exec,
};
use foldhash::HashMap;
use itertools::Itertools;
use std::collections::BTreeMap;
use std::sync::Arc;

pub struct TargetBuild<'a> {
    pub build: &'a Build,
    pub target: &'a Target,
    /// The image's format.
    pub format: Format,
    /// Whether a newer target is tried if this one does not suit the input.
    is_trial: bool,
}

/// The inputs once C++ is compiled and IR is prepared.
struct Staged {
    prepared: Option<Arc<Prepared>>,
    /// IR that no LLVM was there to prepare.
    verbatim: Option<(Vec<Source>, Vec<Source>)>,
    parts: Vec<Part>,
    symbols: BTreeMap<String, String>,
    log: String,
    lto: bool,
    /// Whether the only part is the image already.
    finished: bool,
}

impl<'a> TargetBuild<'a> {
    pub fn new(build: &'a Build, target: &'a Target, is_trial: bool) -> Result<Self> {
        let request = &build.request;
        let format = match (target.vendor(), request.format) {
            (Vendor::Nvidia, None | Some(Format::Fatbin)) if target.is_ptx_only() => Format::Ptx,
            (Vendor::Nvidia, None | Some(Format::Fatbin)) if request.relocatable && request.lto => {
                Format::LtoIr
            }
            (Vendor::Nvidia, None | Some(Format::Fatbin | Format::Cubin))
                if !target.is_ptx_only() =>
            {
                Format::Cubin
            }
            (Vendor::Nvidia, Some(format @ (Format::Ptx | Format::LtoIr)))
            | (_, Some(format @ Format::LlvmIr)) => format,
            (Vendor::Amd, None | Some(Format::Bundle | Format::HostObject))
                if request.relocatable =>
            {
                Format::LlvmIr
            }
            (Vendor::Amd, None | Some(Format::Hsaco | Format::Bundle | Format::HostObject))
                if !request.relocatable =>
            {
                Format::Hsaco
            }
            (_, format) => {
                let manner = if request.relocatable { "relocatable " } else { "" };
                return Err(Error::unsupported(format!(
                    "there is no {manner}{} for {target}",
                    format.unwrap_or(Format::Cubin)
                )));
            }
        };
        Ok(Self { build, target, format, is_trial })
    }

    pub fn job(&self, task: Task, inputs: Vec<Source>) -> Job {
        Job {
            target: Some(self.target.clone()),
            options: self.build.request.options.clone(),
            ..Job::new(task, inputs)
        }
    }

    /// LTO-IR is always linked again.
    pub fn is_relocatable(&self) -> bool {
        self.build.request.relocatable || self.format == Format::LtoIr
    }

    pub fn compile(&self, choice: &Choice) -> Result<Built> {
        let _span = tracing::info_span!("target", target = %self.target).entered();
        exec::alongside(warm_up::compilers(self), || {
            let chooses = !choice.kernels.is_empty() || choice.values != Default::default();
            let mut staged = self.stage(chooses)?;
            let open = self.is_relocatable() || !staged.parts.is_empty();
            let pieces = match (&staged.prepared, &staged.verbatim) {
                (Some(prepared), _) => {
                    let selection = select::resolve(choice, &prepared.outline, &staged.symbols)?;
                    let whole = staged.lto
                        || self.is_relocatable()
                        || !matches!(self.format, Format::Cubin | Format::Hsaco);
                    ir::compile(self, prepared, &selection, Mode { open, whole }, staged.lto)?
                }
                _ if chooses => return Err(needs_prepared_ir()),
                (_, Some((modules, libraries))) => {
                    vec![verbatim::compile(self, modules, libraries, staged.lto)?]
                }
                _ => Vec::new(),
            };
            staged.parts.splice(..0, pieces);
            self.finish(staged)
        })
    }

    /// Checks the IR as its compiler would. Other inputs have no check short of compiling them.
    pub fn verify(&self) -> Result<String> {
        let staged = self.stage(false)?;
        let log = match (&staged.prepared, &staged.verbatim) {
            (Some(prepared), _) => ir::verify(self, prepared)?,
            (_, Some((modules, libraries))) => verbatim::verify(self, modules, libraries)?,
            _ => String::new(),
        };
        staged.parts.iter().try_for_each(|part| assemble::check(self, &part.source))?;
        Ok(staged.parts.iter().fold(staged.log + &log, |log, part| log + &part.log))
    }

    pub fn kernel_groups(&self) -> Result<Vec<(String, usize)>> {
        let staged = self.stage(true)?;
        let outline = &staged.prepared.as_ref().ok_or_else(needs_prepared_ir)?.outline;
        let expressions: HashMap<&String, &String> =
            staged.symbols.iter().map(|(name, symbol)| (symbol, name)).collect();
        let groups = split::groups(outline, self.is_relocatable() || !staged.parts.is_empty());
        let names = outline.kernels().map(|(_, kernel)| {
            expressions.get(&kernel.name).map_or(kernel.source_name(), |name| name).to_owned()
        });
        Ok(names.zip(groups).collect())
    }

    fn stage(&self, chooses: bool) -> Result<Staged> {
        let mut inputs: Sorted<'_> = inputs::sort(&self.build.inputs, Some(self.target))?;
        let count = usize::from(!inputs.ir.is_empty()) + inputs.cpp.len() + inputs.compiled.len();
        // Link-time optimization is what inlines across languages, and what joins several sources into one text.
        // A relocatable part must keep the functions that it would drop.
        let mixes = !inputs.cpp.is_empty()
            && !self.is_relocatable()
            && (!inputs.ir.is_empty() || (count > 1 && self.format == Format::Ptx));
        let has_lto_ir = inputs.compiled.iter().any(|part| part.is(&[Format::LtoIr]));
        let lto = self.target.vendor() == Vendor::Nvidia
            && self.format != Format::LlvmIr
            && (self.build.request.lto || mixes || has_lto_ir || self.format == Format::LtoIr);
        let alone = count == 1 && inputs.ir_libraries.is_empty() && !chooses;

        let mut symbols: BTreeMap<String, String> =
            self.build.request.symbols.iter().cloned().collect();
        let (mut parts, mut log, mut finished) = (Vec::new(), String::new(), false);
        let compiled = exec::map(self.build.executor.slots.count, &inputs.cpp, |source| {
            cpp::compile(self, source, alone, lto)
        })?;
        for cpp::Compiled { part, names, is_image } in compiled {
            symbols.extend(names);
            finished = is_image;
            if part.source.is(&[Format::LlvmIr]) {
                log.push_str(&part.log);
                inputs.ir.push(part.source);
            } else {
                parts.push(part);
            }
        }
        for source in &inputs.compiled {
            parts.push(Part::adopt(source, self.target)?.amended(&self.build.request.options));
        }
        if inputs.ir.is_empty() && !inputs.ir_libraries.is_empty() {
            return Err(Error::input("an IR library serves only IR modules, and there is none"));
        }
        let prepared =
            self.build.prepare(Some(self.target), Some(self.target.vendor()), &inputs)?;
        log.extend(prepared.iter().map(|prepared| prepared.log.as_str()));
        let verbatim = (prepared.is_none() && !inputs.ir.is_empty())
            .then_some((inputs.ir, inputs.ir_libraries));
        Ok(Staged { prepared, verbatim, parts, symbols, log, lto, finished })
    }

    fn finish(&self, staged: Staged) -> Result<Built> {
        let Staged { prepared, parts, mut symbols, mut log, lto, finished, .. } = staged;
        let outline = prepared.as_ref().map(|prepared| &prepared.outline);
        if parts.is_empty() {
            return Err(no_kernels());
        }
        // Pieces that share a function repeat its warnings.
        log.extend(parts.iter().map(|part| part.log.as_str()).unique());
        let (source, link_log) = if finished {
            (parts[0].source.clone(), String::new())
        } else {
            link::link(self, &parts, lto, outline)?
        };
        log.push_str(&link_log);
        if self.is_trial {
            assemble::check(self, &source)?;
        }

        let format = source.format().unwrap_or(self.format);
        let mut contents = format::contents(format, source.bytes())?;
        let routes: HashMap<&String, &Route> = parts
            .iter()
            .flat_map(|part| part.routes.iter().map(|(symbol, route)| (symbol, route)))
            .collect();
        let surveyed = outline.into_iter().flat_map(|outline| &outline.symbols);
        let parameters: HashMap<&String, _> = surveyed
            .clone()
            .filter_map(|symbol| {
                if let Role::Kernel { parameters, .. } = &symbol.role {
                    Some((&symbol.name, parameters))
                } else {
                    None
                }
            })
            .collect();
        if matches!(format, Format::LlvmIr | Format::LtoIr) {
            contents.kernels = routes
                .keys()
                .filter_map(|symbol| {
                    Some(Kernel::new(*symbol, parameters.get(symbol)?.to_vec(), None))
                })
                .collect();
        } else if contents.kernels.is_empty()
            && !self.is_relocatable()
            && !self.build.request.probe
            && parts.iter().all(|part| part.expected.is_empty())
        {
            return Err(no_kernels());
        }
        symbols.extend(
            surveyed
                .filter(|symbol| symbol.exposure != crate::outline::Exposure::Nobody)
                .filter_map(|symbol| Some((symbol.source_name.clone()?, symbol.name.clone()))),
        );
        let names: HashMap<&String, &String> =
            symbols.iter().map(|(name, symbol)| (symbol, name)).collect();
        for kernel in &mut contents.kernels {
            kernel.name = names.get(&kernel.symbol).map_or(&kernel.symbol, |name| name).clone();
            kernel.route = routes.get(&kernel.symbol).map(|route| (*route).clone());
            let surveyed = parameters
                .get(&kernel.symbol)
                .filter(|surveyed| surveyed.len() == kernel.parameters.len());
            kernel
                .parameters
                .iter_mut()
                .zip(surveyed.into_iter().copied().flatten())
                .for_each(|(parameter, surveyed)| parameter.name.clone_from(&surveyed.name));
        }
        let image =
            Image::new(self.target.clone(), format, source.shared_bytes(), contents.kernels);
        let mut foldings: Vec<Folding> = parts.into_iter().flat_map(|part| part.foldings).collect();
        foldings.sort_by(|left, right| left.kernel.cmp(&right.kernel));
        Ok(Built { images: vec![image], log, symbols, foldings })
    }
}

fn no_kernels() -> Error {
    Error::input(
        "there is no kernel. In IR, give one the calling convention `ptx_kernel` or `amdgpu_kernel`; in C++, instantiate \
         a template; for a library of device functions, make the output relocatable",
    )
}

fn needs_prepared_ir() -> Error {
    Error::unsupported(
        "choosing or specializing kernels needs LLVM IR or HIP as input, and LLVM: the `llvm` feature or a `gpujit` worker",
    )
}
