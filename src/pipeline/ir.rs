//! Compiles the pieces of a prepared module, each with the first back end that can.

use super::part::Part;
use super::select::Selection;
use super::split::{Mode, Plan, Unit};
use super::target_build::TargetBuild;
use super::{Prepared, assemble, route, warm_up};
use crate::exec::{self, Registered};
use crate::outline::{Exposure, Piece};
use crate::specialization::Specializations;
use crate::{Error, Format, Job, Output, Result, Route, Source, Task, Vendor};

struct Pieces<'a> {
    build: &'a TargetBuild<'a>,
    prepared: &'a Prepared,
    plan: Plan<'a>,
    values: &'a Specializations,
    /// The back ends to try, in order, each with what it is asked for.
    steps: Vec<(&'a Registered, Task)>,
}

pub fn compile(
    build: &TargetBuild<'_>,
    prepared: &Prepared,
    selection: &Selection,
    mode: Mode,
    lto: bool,
) -> Result<Vec<Part>> {
    let plan = Plan::new(&prepared.outline, selection.kernels.as_deref(), mode);
    let native = if build.target.vendor() == Vendor::Amd { Format::AmdObject } else { Format::Ptx };
    let formats = match build.format {
        Format::LlvmIr | Format::LtoIr => vec![build.format],
        // A back end without LTO-IR can still make a part for the same link.
        _ if lto && build.format == Format::Cubin => vec![Format::LtoIr, native],
        _ if lto && mode.open => vec![Format::LtoIr],
        _ => vec![native],
    };
    let pieces = Pieces::new(
        build,
        prepared,
        plan,
        &selection.values,
        formats.into_iter().map(|to| Task::Compile { to }),
    )?;
    let several = pieces.plan.batches.len() > 1 || mode.open;
    tracing::info!(pieces = pieces.plan.batches.len(), "planned");
    let compile = |batch: &Vec<Unit>| -> Result<Vec<Part>> {
        let _span = tracing::info_span!("piece").entered();
        pieces
            .compile(batch)?
            .into_iter()
            .map(|part| assemble::part(build, part, several))
            .collect()
    };
    let parts = exec::alongside(warm_up::linker(build).filter(|_| several), || {
        exec::map(build.build.executor.slots.count, &pieces.plan.batches, compile)
    });
    Ok(parts?.into_iter().flatten().collect())
}

/// Returns the log.
pub fn verify(build: &TargetBuild<'_>, prepared: &Prepared) -> Result<String> {
    let (plan, values) = (
        Plan::new(&prepared.outline, None, Mode { open: true, whole: false }),
        Specializations::default(),
    );
    let pieces = Pieces::new(build, prepared, plan, &values, [Task::Verify])?;
    let parts = exec::map(build.build.executor.slots.count, &pieces.plan.batches, |batch| {
        pieces.compile(batch)
    })?;
    Ok(parts.into_iter().flatten().map(|part| part.log).collect())
}

impl<'a> Pieces<'a> {
    fn new(
        build: &'a TargetBuild<'a>,
        prepared: &'a Prepared,
        plan: Plan<'a>,
        values: &'a Specializations,
        tasks: impl IntoIterator<Item = Task>,
    ) -> Result<Self> {
        let (mut steps, mut refusal) = (Vec::<(&Registered, Task)>::new(), None);
        for task in tasks {
            match route::candidates(
                build.build,
                &build.job(task.clone(), vec![prepared.source.clone()]),
            ) {
                Ok(mut backends) => {
                    backends.retain(|backend| {
                        steps.iter().all(|(known, _)| known.index != backend.index)
                    });
                    steps.extend(backends.into_iter().map(|backend| (backend, task.clone())));
                }
                Err(error) => refusal = refusal.or(Some(error)),
            }
        }
        refusal
            .filter(|_| steps.is_empty())
            .map_or(Ok(Self { build, prepared, plan, values, steps }), Err)
    }

    fn compile(&self, units: &[Unit]) -> Result<Vec<Part>> {
        let symbols = &self.prepared.outline.symbols;
        let (piece, kernels) = (self.plan.piece(units), self.plan.kernels(units));
        let mut refusals: Vec<Error> = Vec::new();
        for (position, (backend, task)) in self.steps.iter().enumerate() {
            match self.attempt(&piece, backend, task) {
                Ok((output, expected)) => {
                    let route = Route {
                        backend: backend.name().to_owned(),
                        reason: refusals.first().map(route::summary),
                    };
                    let routes = kernels
                        .iter()
                        .map(|kernel| (symbols[*kernel].name.clone(), route.clone()))
                        .collect();
                    let source = Source::of(
                        task.output_format().unwrap_or(Format::LlvmIr),
                        self.prepared.source.name(),
                        output.bytes,
                    );
                    return Ok(vec![Part {
                        source,
                        expected,
                        routes,
                        log: output.log,
                        foldings: output.foldings,
                    }]);
                }
                // Only the kernel that is at fault goes to the next back end, or is blamed.
                Err(error @ (Error::Unsupported(_) | Error::Input(_)))
                    if units.len() > 1 && !error.report().is_some_and(route::refuses_request) =>
                {
                    let (first, second) = units.split_at(units.len() / 2);
                    return Ok(self
                        .compile(first)?
                        .into_iter()
                        .chain(self.compile(second)?)
                        .collect());
                }
                Err(error @ (Error::Unsupported(_) | Error::Input(_) | Error::NotFound { .. }))
                    if position + 1 < self.steps.len() =>
                {
                    refusals.push(error)
                }
                Err(error) => {
                    // If the last resort is absent, what the first choice said is of more use.
                    let error = if matches!(error, Error::NotFound { .. }) {
                        refusals.into_iter().next().unwrap_or(error)
                    } else {
                        error
                    };
                    return Err(error.amend(|report| {
                        report.kernels = kernels
                            .iter()
                            .map(|kernel| symbols[*kernel].source_name().to_owned())
                            .collect();
                        report.message = format!("for {}, {}", self.build.target, report.message);
                    }));
                }
            }
        }
        Err(Error::unsupported("no back end can compile this"))
    }

    fn attempt(
        &self,
        piece: &Piece,
        backend: &Registered,
        task: &Task,
    ) -> Result<(Output, Vec<String>)> {
        let (build, outline) = (self.build.build, &self.prepared.outline);
        let job = |task, input| {
            let mut job = self.build.job(task, vec![input]);
            job.options.flush_to_zero |= outline.flushes_to_zero;
            job
        };
        let dialect = build.about(backend, Some(self.build.target))?.dialect;
        let for_lto = task.output_format() == Some(Format::LtoIr);
        let extract =
            Task::Extract { piece: piece.clone(), dialect, for_lto, values: self.values.clone() };
        let (extracted, _) = route::run(build, &job(extract, self.prepared.source.clone()))?;
        // A relocatable part in IR is optimized when it is linked.
        if self.build.format == Format::LlvmIr && build.request.relocatable && *task != Task::Verify
        {
            return Ok((extracted, Vec::new()));
        }

        let is_visible = |symbol: &&crate::outline::Symbol| {
            symbol.is_kernel()
                || (symbol.exposure != Exposure::Nobody
                    && matches!(symbol.role, crate::outline::Role::Variable(_)))
        };
        let mut expected: Vec<String> = outline
            .symbols
            .iter()
            .filter(is_visible)
            .map(|symbol| &symbol.name)
            .filter(|name| piece.roots.binary_search(name).is_ok())
            .cloned()
            .collect();
        expected.sort();
        // The name is in the cache key, so it must not say where the piece came from.
        let job = Job {
            expected: expected.clone(),
            ..job(task.clone(), Source::of(Format::LlvmIr, "piece", extracted.bytes))
        };
        let output = build.run(backend, &job)?;
        Ok((
            Output { log: extracted.log + &output.log, foldings: extracted.foldings, ..output },
            expected,
        ))
    }
}
