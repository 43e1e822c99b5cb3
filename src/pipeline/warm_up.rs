//! Loads tools on a spare core, while the steps before theirs run.
//!
//! A failure is dropped here, since the step that needs the tool meets it again.

use super::target_build::TargetBuild;
use super::{assemble, route};
use crate::{Format, Source, Task, Vendor};

/// The compiler and the assembler, which can load while IR is prepared.
pub fn compilers<'a>(build: &'a TargetBuild<'a>) -> Option<impl FnOnce() + Send + 'a> {
    let executor = &build.build.executor;
    let is_cold = || {
        let knows = |index| executor.descriptions.knows(&(index, Some(build.target.clone())));
        !executor.backends.iter().any(|backend| knows(backend.index))
    };
    let mut samples = build.build.inputs.iter().filter_map(|input| input.sample());
    let ir = samples.find(|source| source.is(&[Format::LlvmIr]))?;
    let load = move || {
        // The compiler comes last, so that the worker that has it is free for the first piece.
        if build.format == Format::Cubin {
            drop(assemble::finisher(build, Some(&Source::of(Format::Ptx, "", Vec::new()))));
        }
        let job = build.job(Task::Compile { to: Format::Ptx }, vec![ir.clone()]);
        let describe = |backend| build.build.about(backend, Some(build.target));
        drop(
            route::candidates(build.build, &job)
                .and_then(|all| route::first_installed(all, describe)),
        );
    };
    (build.target.vendor() == Vendor::Nvidia && executor.slots.count > 1 && is_cold())
        .then_some(load)
}

/// The linker, which only several parts need.
pub fn linker<'a>(build: &'a TargetBuild<'a>) -> Option<impl FnOnce() + Send + 'a> {
    (build.format == Format::Cubin).then_some(|| drop(assemble::finisher(build, None)))
}
