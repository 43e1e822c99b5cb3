//! A map whose values are each computed once, however many threads ask.

use foldhash::HashMap;
use parking_lot::Mutex;
use std::hash::Hash;
use std::sync::Arc;

pub struct Memo<K, V>(Mutex<HashMap<K, Arc<Mutex<Option<V>>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Clone + Eq + Hash, V: Clone> Memo<K, V> {
    pub fn get(&self, key: &K, compute: impl FnOnce() -> V) -> V {
        self.slot(key).lock().get_or_insert_with(compute).clone()
    }

    /// A failure is not remembered, so the next caller tries again.
    pub fn try_get<E>(&self, key: &K, compute: impl FnOnce() -> Result<V, E>) -> Result<V, E> {
        let slot = self.slot(key);
        let mut value = slot.lock();
        match &*value {
            Some(known) => Ok(known.clone()),
            None => Ok(value.insert(compute()?).clone()),
        }
    }

    /// Whether anyone has asked for this key.
    pub fn knows(&self, key: &K) -> bool {
        self.0.lock().contains_key(key)
    }

    fn slot(&self, key: &K) -> Arc<Mutex<Option<V>>> {
        self.0.lock().entry(key.clone()).or_default().clone()
    }
}
