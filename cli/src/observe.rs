//! The progress bar and `--timings`, from the library's `tracing` spans.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::fmt::Debug;
use std::io::IsTerminal;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

/// A compile that ends sooner shows no bar.
const QUIET_TIME: Duration = Duration::from_millis(500);

static BAR: LazyLock<ProgressBar> = LazyLock::new(|| {
    let style =
        ProgressStyle::with_template("{spinner} compiling {bar:30} {pos}/{len} pieces, {elapsed}");
    ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden())
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
});

#[derive(Default)]
struct Fields {
    stage: String,
    backend: String,
    cached: bool,
    pieces: u64,
    started: Option<Instant>,
    busy: Duration,
}

/// The jobs that have ended.
#[derive(Clone, Default)]
struct Observer(Arc<Mutex<Vec<Fields>>>);

pub fn during<R>(timings: bool, work: impl FnOnce() -> R) -> R {
    let on_terminal = std::io::stderr().is_terminal();
    if !timings && !on_terminal {
        return work();
    }
    if on_terminal {
        std::thread::spawn(|| {
            std::thread::sleep(QUIET_TIME);
            if !BAR.is_finished() {
                BAR.set_draw_target(ProgressDrawTarget::stderr());
                BAR.enable_steady_tick(Duration::from_millis(100));
            }
        });
    }
    let (observer, start) = (Observer::default(), Instant::now());
    let result = tracing::subscriber::with_default(
        tracing_subscriber::registry().with(observer.clone()),
        work,
    );
    clear_progress();
    if timings {
        crate::note(&table(
            &observer.0.lock().unwrap_or_else(PoisonError::into_inner),
            start.elapsed(),
        ));
    }
    result
}

pub fn clear_progress() {
    BAR.finish_and_clear();
}

fn table(jobs: &[Fields], wall: Duration) -> String {
    let milliseconds = |time: Duration| time.as_secs_f64() * 1e3;
    let mut kinds: Vec<(&str, &str)> = Vec::new();
    for job in jobs {
        kinds.extend(
            Some((job.stage.as_str(), job.backend.as_str())).filter(|kind| !kinds.contains(kind)),
        );
    }
    let mut text = format!(
        "{:<10}{:<11}{:>6}{:>8}{:>11}{:>12}\n",
        "stage", "back end", "jobs", "cached", "sum ms", "longest ms"
    );
    for (stage, backend) in kinds {
        let own = || jobs.iter().filter(|job| job.stage == stage && job.backend == backend);
        let (sum, longest) =
            (own().map(|job| job.busy).sum(), own().map(|job| job.busy).max().unwrap_or_default());
        let (count, cached) = (own().count(), own().filter(|job| job.cached).count());
        text += &format!(
            "{stage:<10}{backend:<11}{count:>6}{cached:>8}{:>11.1}{:>12.1}\n",
            milliseconds(sum),
            milliseconds(longest)
        );
    }
    text + &format!("wall time {:.1} ms", milliseconds(wall))
}

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "stage" => value.clone_into(&mut self.stage),
            "backend" => value.clone_into(&mut self.backend),
            _ => {}
        }
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.cached |= field.name() == "cached" && value;
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.pieces += if field.name() == "pieces" { value } else { 0 };
    }

    fn record_debug(&mut self, _: &Field, _: &dyn Debug) {}
}

fn update<S: Subscriber + for<'a> LookupSpan<'a>>(
    id: &Id,
    context: &Context<'_, S>,
    change: impl FnOnce(&mut Fields),
) {
    context.span(id).inspect(|span| _ = span.extensions_mut().get_mut().map(change));
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Observer {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        context.span(id).inspect(|span| span.extensions_mut().insert(fields));
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        update(id, &context, |fields| values.record(fields));
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        update(id, &context, |fields| _ = fields.started.get_or_insert_with(Instant::now));
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        update(id, &context, |fields| {
            fields.busy += fields.started.take().map(|start| start.elapsed()).unwrap_or_default()
        });
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut fields = Fields { stage: "result".to_owned(), ..Fields::default() };
        event.record(&mut fields);
        BAR.inc_length(fields.pieces);
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(Some(fields).filter(|fields| fields.cached));
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        let Some(span) = context.span(&id) else { return };
        match span.name() {
            "piece" => BAR.inc(1),
            "job" => self
                .0
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .extend(span.extensions_mut().remove::<Fields>()),
            _ => {}
        }
    }
}
