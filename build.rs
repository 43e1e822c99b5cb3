//! Hashes the crate's source. Cache keys and the worker handshake hold the hash, so that two
//! builds trust each other's results only if they are the same code.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src");
    let mut hasher = blake3::Hasher::new();
    hasher.update(env!("CARGO_PKG_VERSION").as_bytes());
    for path in glob::glob("src/**/*.*")? {
        // A checkout on Windows has other line ends than the published crate.
        let text = std::fs::read_to_string(path?)?.replace("\r\n", "\n");
        hasher.update(blake3::hash(text.as_bytes()).as_bytes());
    }
    println!("cargo::rustc-env=GPUJIT_SOURCE_HASH={}", hasher.finalize());
    Ok(())
}
