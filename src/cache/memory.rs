//! The tier in memory.

use super::Key;
use bytes::Bytes;
use lru::LruCache;
use parking_lot::Mutex;

/// What the table spends on an entry, roughly.
const OVERHEAD: u64 = 128;

pub struct Memory {
    limit: u64,
    /// The entries, and their size in all.
    state: Mutex<(LruCache<Key, Bytes>, u64)>,
}

impl Memory {
    pub fn new(limit: u64) -> Self {
        Self { limit, state: Mutex::new((LruCache::unbounded(), 0)) }
    }

    pub fn get(&self, key: &Key) -> Option<Bytes> {
        self.state.lock().0.get(key).cloned()
    }

    pub fn put(&self, key: &Key, payload: &Bytes) {
        let cost = |payload: &Bytes| payload.len() as u64 + OVERHEAD;
        if cost(payload) > self.limit {
            return;
        }
        let (entries, size) = &mut *self.state.lock();
        *size += cost(payload);
        *size -= entries.put(*key, payload.clone()).as_ref().map_or(0, cost);
        while *size > self.limit
            && let Some((_, evicted)) = entries.pop_lru()
        {
            *size -= cost(&evicted);
        }
    }

    pub fn clear(&self) {
        *self.state.lock() = (LruCache::unbounded(), 0);
    }
}
