//! The threads that steer a build, and those that run its jobs.

use crate::{Error, Result};
use parking_lot::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{Builder, scope};

/// The vendors' compilers recurse over their input. The pages are only touched when they do.
const JOB_STACK_BYTES: usize = 256 << 20;

/// Runs a job on a large stack, whatever the caller's is. A panic becomes an error.
pub fn guarded<T: Send>(job: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    scope(|scope| {
        let thread = Builder::new()
            .name("gpujit-job".to_owned())
            .stack_size(JOB_STACK_BYTES)
            .spawn_scoped(scope, traced(job));
        let thread = thread.map_err(Error::no_thread)?;
        thread.join().unwrap_or_else(|_| Err(Error::crash("the back end panicked")))
    })
}

/// Maps `items` on up to `threads` threads, this one among them, starting them in order.
///
/// After a failure no further item starts. The error is that of the first item that failed, as
/// it would be on one thread.
pub fn map<T: Sync, R: Send>(
    threads: usize,
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::with_capacity(items.len())));
    let drain = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { return };
            let result = work(item);
            if result.is_err() {
                next.fetch_max(items.len(), Ordering::Relaxed);
            }
            results.lock().push((index, result));
        }
    };
    scope(|scope| {
        // If a thread cannot start, the others do its share.
        (1..threads.min(items.len()))
            .for_each(|_| drop(Builder::new().spawn_scoped(scope, traced(drain))));
        drain();
    });
    let mut results = results.into_inner();
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Runs `main` while `background`, if there is one, runs on another thread.
pub fn alongside<R>(background: Option<impl FnOnce() + Send>, main: impl FnOnce() -> R) -> R {
    scope(|scope| {
        drop(background.map(|work| Builder::new().spawn_scoped(scope, traced(work))));
        main()
    })
}

/// Carries this thread's subscriber and span over to another.
fn traced<R>(work: impl FnOnce() -> R + Send) -> impl FnOnce() -> R + Send {
    let (subscriber, span) =
        (tracing::dispatcher::get_default(Clone::clone), tracing::Span::current());
    move || tracing::dispatcher::with_default(&subscriber, || span.in_scope(work))
}
