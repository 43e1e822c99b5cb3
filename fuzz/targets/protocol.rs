//! What a worker and its parent read from each other.
#![no_main]

#[allow(dead_code)]
#[path = "../../src/exec/worker/protocol.rs"]
mod protocol;

use gpujit::{Job, Output, Result};

const SOURCE_HASH: &str = "";

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let framed = [&(body.len() as u64).to_le_bytes(), body].concat();
    for stream in [body, &framed] {
        if let Ok(reply) = protocol::receive::<protocol::Reply>(&mut &*stream) {
            protocol::encode(&reply).unwrap();
        }
        if let Ok(request) = protocol::receive::<protocol::Request>(&mut &*stream) {
            protocol::encode(&request).unwrap();
        }
    }
});
