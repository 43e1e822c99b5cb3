//! Chooses the back end for a job.

use super::{Build, Request};
use crate::exec::{Executor, Registered};
use crate::toolchain::Tool;
use crate::{Error, Job, Output, Report, Result, Route, Task};

pub fn check_request(executor: &Executor, request: &Request) -> Result<()> {
    let options = &request.options;
    let named = request.backends.iter().chain(options.flags.iter().map(|(backend, _)| backend));
    if let Some(unknown) = named
        .into_iter()
        .find(|name| executor.backends.iter().all(|backend| backend.name() != *name))
    {
        let mut known: Vec<_> = executor.backends.iter().map(|backend| backend.name()).collect();
        known.dedup();
        return Err(Error::unsupported(format!(
            "there is no back end `{unknown}`, only {}",
            known.join(", ")
        )));
    }
    let counts = [
        options.max_registers,
        options.launch_bounds.map(|bounds| bounds.max_threads),
        options.launch_bounds.and_then(|bounds| bounds.min_blocks),
    ];
    let is_macro = |define: &String| {
        let name = define.split(['=', '(']).next().unwrap_or_default();
        !name.is_empty()
            && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '$')
            && !define.contains(['\n', '\r'])
    };
    match (options.opt_level, options.defines.iter().find(|define| !is_macro(define))) {
        (Some(level @ 4..), _) => {
            Err(Error::unsupported(format!("the optimization level is 0 to 3, not {level}")))
        }
        (_, Some(define)) => Err(Error::input(format!(
            "{define:?} is not a macro's name, with an optional value on the same line"
        ))),
        _ if counts.contains(&Some(0)) => {
            Err(Error::unsupported("a register cap or a launch bound cannot be zero"))
        }
        _ => Ok(()),
    }
}

/// Whether the caller has asked for this back end, by name or by giving it flags.
fn is_demanded(request: &Request, backend: &Registered) -> bool {
    request
        .backends
        .iter()
        .chain(request.options.flags.iter().map(|(name, _)| name))
        .any(|name| name == backend.name())
}

/// The driver stands in for nvJitLink. Its identity would keep machines from sharing results
/// that it had no part in.
pub fn may_use(build: &Build, backend: &Registered) -> bool {
    backend.name() != "driver"
        || is_demanded(&build.request, backend)
        || build.executor.toolchain.path(Tool::NvJitLink).is_err()
}

/// The back ends to try for a job, in order.
pub fn candidates<'a>(build: &'a Build, job: &Job) -> Result<Vec<&'a Registered>> {
    let mut accepting = build.executor.accepting(job);
    // What a demanded back end does not accept, its rivals must not take instead.
    let plain = Job { task: plainest(&job.task), ..job.clone() };
    let demanded: Vec<_> = build
        .executor
        .accepting(&plain)
        .into_iter()
        .chain(accepting.clone())
        .filter(|backend| is_demanded(&build.request, backend))
        .collect();
    accepting.retain(|backend| {
        if demanded.is_empty() {
            may_use(build, backend)
        } else {
            is_demanded(&build.request, backend)
        }
    });
    if accepting.is_empty() {
        let who = demanded.first().map_or("no back end can".to_owned(), |backend| {
            format!("the back end `{}` cannot", backend.name())
        });
        let format =
            job.task.output_format().map(|format| format!(" to {format}")).unwrap_or_default();
        let manner = if matches!(job.task, Task::Link { lto: true, .. }) {
            " with link-time optimization"
        } else {
            ""
        };
        return Err(Error::unsupported(format!("{who} {} this{format}{manner}", job.task.stage())));
    }
    Ok(accepting)
}

/// The form of a task that every back end of its kind accepts.
fn plainest(task: &Task) -> Task {
    match task {
        Task::Compile { to: crate::Format::LtoIr } => Task::Compile { to: crate::Format::Ptx },
        Task::Link { to: crate::Format::Cubin | crate::Format::Ptx, .. } => {
            Task::Link { to: crate::Format::Cubin, relocatable: false, lto: false }
        }
        other => other.clone(),
    }
}

/// Tries `attempt` on each back end until one is installed.
pub fn first_installed<'a, R>(
    backends: Vec<&'a Registered>,
    attempt: impl Fn(&'a Registered) -> Result<R>,
) -> Result<(R, Route)> {
    let mut first_absence: Option<Error> = None;
    for backend in backends {
        match attempt(backend) {
            Err(absence @ (Error::NotFound { .. } | Error::Device(_))) => {
                first_absence = first_absence.or(Some(absence))
            }
            result => {
                return Ok((
                    result?,
                    Route {
                        backend: backend.name().to_owned(),
                        reason: first_absence.as_ref().map(summary),
                    },
                ));
            }
        }
    }
    Err(first_absence.unwrap_or_else(|| Error::unsupported("no back end can do this")))
}

pub fn run(build: &Build, job: &Job) -> Result<(Output, Route)> {
    first_installed(candidates(build, job)?, |backend| build.run(backend, job))
}

/// Whether a tool refused the target or an option, whatever the code.
pub fn refuses_request(report: &Report) -> bool {
    const SIGNS: [&str; 7] = [
        "INVALID_OPTION",
        "does not know",
        "the target is not supported",
        "an option was refused",
        "unknown argument",
        "invalid target ID",
        "cannot find ROCm device library",
    ];
    report.stage.as_deref() == Some(Task::Describe.stage())
        || SIGNS.iter().any(|sign| report.message.contains(sign) || report.log.contains(sign))
}

/// One line on why a back end passed.
pub fn summary(error: &Error) -> String {
    match error {
        Error::NotFound { tool, .. } => format!("{tool} was not found"),
        other => match other.report() {
            Some(report) => [report.message.as_str()]
                .into_iter()
                .chain(report.log.lines().next())
                .collect::<Vec<_>>()
                .join(": "),
            None => other.to_string(),
        },
    }
}
