//! Keys, and the sealed form in which entries leave the process.

use crate::SOURCE_HASH;
use bytes::Bytes;
use serde::Serialize;
use std::fmt;

/// The format's name and version.
const MAGIC: &[u8] = b"gpujit\x00\x01";

/// The hash of all that went into a result, this library's source included.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub struct Key(blake3::Hash);

impl Key {
    /// `None` if an ingredient does not serialize, such as a path that is not UTF-8.
    pub fn of(ingredients: &impl Serialize) -> Option<Self> {
        let mut hasher = blake3::Hasher::new();
        hasher.update(SOURCE_HASH.as_bytes());
        postcard::to_io(ingredients, std::io::BufWriter::new(&mut hasher)).ok()?;
        Some(Self(hasher.finalize()))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Ties a payload to its key. With a secret it authenticates, and without one it is a checksum.
#[derive(Clone)]
pub struct Seal([u8; 32]);

impl Seal {
    pub fn new(secret: &[u8]) -> Self {
        Self(blake3::derive_key("gpujit 2027-01-02 cache entry", secret))
    }

    pub fn wrap(&self, key: &Key, payload: &[u8]) -> Vec<u8> {
        [MAGIC, self.tag(key, payload).as_bytes(), payload].concat()
    }

    pub fn unwrap(&self, key: &Key, entry: Vec<u8>) -> Option<Bytes> {
        let entry = Bytes::from(entry);
        let (tag, payload) = entry.strip_prefix(MAGIC)?.split_first_chunk::<32>()?;
        // BLAKE3's hashes compare in constant time.
        (self.tag(key, payload) == *tag).then(|| entry.slice_ref(payload))
    }

    fn tag(&self, key: &Key, payload: &[u8]) -> blake3::Hash {
        blake3::Hasher::new_keyed(&self.0).update(key.0.as_bytes()).update(payload).finalize()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn only_an_untouched_entry_opens(payload: Vec<u8>, place: Index, flip in 1..=u8::MAX) {
            let (seal, key) = (Seal::new(b"ours"), Key::of(&1).unwrap());
            let mut entry = seal.wrap(&key, &payload);
            prop_assert_eq!(seal.unwrap(&key, entry.clone()), Some(payload.into()));
            prop_assert_eq!(seal.unwrap(&Key::of(&2).unwrap(), entry.clone()), None);
            prop_assert_eq!(Seal::new(b"theirs").unwrap(&key, entry.clone()), None);
            let place = place.index(entry.len());
            prop_assert_eq!(seal.unwrap(&key, entry[..place].to_vec()), None);
            entry[place] ^= flip;
            prop_assert_eq!(seal.unwrap(&key, entry), None);
        }
    }
}
