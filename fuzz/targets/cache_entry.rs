//! A cache entry's seal, and the job output inside it.
#![no_main]

#[path = "../../src/cache/entry.rs"]
mod entry;

const SOURCE_HASH: &str = "";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (seal, key) = (entry::Seal::new(b""), entry::Key::of(&0).unwrap());
    if let Some(payload) = seal.unwrap(&key, bytes.to_vec()) {
        assert_eq!(seal.wrap(&key, &payload), bytes);
    }
    let payload = seal.unwrap(&key, seal.wrap(&key, bytes)).unwrap();
    drop(postcard::from_bytes::<gpujit::Output>(&payload));
});
