//! Limits how many jobs run at once, over all of an engine's builds.

use parking_lot::{Condvar, Mutex};
use std::sync::Arc;

pub struct Slots {
    pub count: usize,
    shared: Arc<Shared>,
    /// Asks Cargo's or make's jobserver for tokens.
    jobserver: Option<jobserver::HelperThread>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    running: usize,
    waiting: usize,
    /// Each lets one job run beyond the first, which the process may always run.
    tokens: Vec<jobserver::Acquired>,
    requested: usize,
}

pub struct Slot<'a>(&'a Shared);

impl Slots {
    pub fn new(count: usize, jobserver: Option<jobserver::Client>) -> Self {
        let shared = Arc::<Shared>::default();
        let receiver = shared.clone();
        let receive = move |token: std::io::Result<jobserver::Acquired>| {
            let mut state = receiver.state.lock();
            state.requested -= 1;
            state.tokens.extend(token);
            state.return_spare_tokens();
            receiver.changed.notify_all();
        };
        Self {
            count,
            shared,
            jobserver: jobserver.and_then(|client| client.into_helper_thread(receive).ok()),
        }
    }

    pub fn acquire(&self) -> Slot<'_> {
        let mut state = self.shared.state.lock();
        state.waiting += 1;
        if let Some(jobserver) = &self.jobserver {
            let wanted = (state.running + state.waiting).min(self.count) - 1;
            while state.tokens.len() + state.requested < wanted {
                state.requested += 1;
                jobserver.request_token();
            }
        }
        let allowed = |state: &State| {
            if self.jobserver.is_some() {
                self.count.min(state.tokens.len() + 1)
            } else {
                self.count
            }
        };
        self.shared.changed.wait_while(&mut state, |state| state.running >= allowed(state));
        state.waiting -= 1;
        state.running += 1;
        Slot(&self.shared)
    }
}

impl State {
    fn return_spare_tokens(&mut self) {
        self.tokens.truncate((self.running + self.waiting).saturating_sub(1));
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.running -= 1;
        state.return_spare_tokens();
        self.0.changed.notify_one();
    }
}
