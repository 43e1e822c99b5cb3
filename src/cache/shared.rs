//! The tier that a fleet shares.

use super::entry::{Key, Seal};
use bytes::Bytes;
use parking_lot::Mutex;
use std::io;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

/// How long a store that has failed is left alone.
const REST: Duration = Duration::from_secs(300);

/// A key-value store through which many machines share compiles.
///
/// The engine authenticates entries and bounds every wait, so a store need not be trusted or
/// quick. Its errors are never shown, in case they hold credentials.
pub trait Store: Send + Sync {
    /// The value that was put under `key`, if it is still there.
    fn get(&self, key: &str) -> io::Result<Option<Vec<u8>>>;

    /// Stores a value. The store may forget it at any time.
    fn put(&self, key: &str, value: &[u8]) -> io::Result<()>;
}

pub struct Shared {
    store: Arc<dyn Store>,
    seal: Seal,
    patience: Duration,
    failed_at: Mutex<Option<Instant>>,
}

impl Shared {
    pub fn new(store: Arc<dyn Store>, secret: &[u8], patience: Duration) -> Self {
        Self { store, seal: Seal::new(secret), patience, failed_at: Mutex::default() }
    }

    pub fn get(&self, key: &Key) -> Option<Bytes> {
        let name = key.to_string();
        self.seal.unwrap(key, self.call(move |store| store.get(&name))??)
    }

    pub fn put(&self, key: &Key, payload: &[u8]) {
        let (name, entry) = (key.to_string(), self.seal.wrap(key, payload));
        self.call(move |store| store.put(&name, &entry));
    }

    /// Runs an operation on a thread that is left behind if it takes too long.
    fn call<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&dyn Store) -> io::Result<T> + Send + 'static,
    ) -> Option<T> {
        if self.failed_at.lock().is_some_and(|time| time.elapsed() < REST) {
            return None;
        }
        let (store, (sender, receiver)) = (self.store.clone(), mpsc::channel());
        std::thread::Builder::new().spawn(move || sender.send(operation(&*store)).is_ok()).ok()?;
        let result = receiver
            .recv_timeout(self.patience)
            .unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()));
        let give_up = |error: io::Error| {
            tracing::warn!(cause = %error.kind(), "the shared cache failed, and is left alone for {REST:?}");
            *self.failed_at.lock() = Some(Instant::now());
        };
        result.map_err(give_up).ok()
    }
}
