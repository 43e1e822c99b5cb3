//! Checks a job's output. The vendors' tools can report success and deliver nothing.

use crate::format;
use crate::{Error, Format, Job, Output, Result, Task};
use foldhash::HashSet;

pub fn output(job: &Job, output: &Output) -> Result<()> {
    let Some(format) = job.task.output_format() else { return Ok(()) };
    let fault = |what: String| {
        Error::crash(format!("the tool reported success, but {what}")).with_log(&output.log)
    };
    if output.bytes.is_empty() {
        return Err(fault("its output is empty".to_owned()));
    }
    // A job without a target is all raw flags, which may ask for another format.
    if job.target.is_none()
        || !matches!(format, Format::Ptx | Format::Cubin | Format::AmdObject | Format::Hsaco)
    {
        return Ok(());
    }
    let contents = format::contents(format, &output.bytes)
        .map_err(|error| fault(format!("its output cannot be read: {error}")))?;
    let defined: HashSet<&String> =
        contents.kernels.iter().map(|kernel| &kernel.symbol).chain(&contents.variables).collect();
    if let Some(missing) = job.expected.iter().find(|symbol| !defined.contains(symbol)) {
        return Err(fault(format!("its output lacks `{missing}`")));
    }
    // Linked PTX may be on its way to another link, so the pipeline checks it.
    match contents.unresolved(format).filter(|_| format != Format::Ptx) {
        Some(symbol) if matches!(job.task, Task::Link { relocatable: false, .. }) => {
            Err(Error::undefined(symbol))
        }
        _ => Ok(()),
    }
}
