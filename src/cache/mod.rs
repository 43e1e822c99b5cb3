//! The cache: in memory, on disk, and in a store that a fleet shares.
//!
//! It is never wrong and never fatal. Whatever goes amiss is a miss.

mod disk;
mod entry;
mod memory;
#[cfg(feature = "redis")]
mod redis;
mod shared;

pub use disk::{CacheStats, Disk};
pub use entry::Key;
pub use memory::Memory;
#[cfg(feature = "redis")]
pub use redis::RedisStore;
pub use shared::{Shared, Store};

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub struct Cache {
    pub memory: Memory,
    pub disk: Option<Disk>,
    pub shared: Option<Shared>,
}

impl Cache {
    pub fn get<T: DeserializeOwned>(&self, key: &Key) -> Option<T> {
        let from_fleet = || {
            self.shared
                .as_ref()?
                .get(key)
                .inspect(|payload| _ = self.disk.as_ref().map(|disk| disk.put(key, payload)))
        };
        let from_outside = || self.disk.as_ref().and_then(|disk| disk.get(key)).or_else(from_fleet);
        let payload = self
            .memory
            .get(key)
            .or_else(|| from_outside().inspect(|payload| self.memory.put(key, payload)))?;
        postcard::from_bytes(&payload).ok()
    }

    pub fn put(&self, key: &Key, value: &impl Serialize) {
        let Ok(payload) =
            postcard::to_stdvec(value).map(|payload| Bytes::from(payload.into_boxed_slice()))
        else {
            return;
        };
        self.memory.put(key, &payload);
        self.disk.iter().for_each(|disk| disk.put(key, &payload));
        self.shared.iter().for_each(|shared| shared.put(key, &payload));
    }
}
