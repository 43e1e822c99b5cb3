//! What a worker and its parent say to each other.
//!
//! The worker sends [`greeting`]. The parent sends a [`Setup`](crate::backend::Setup), and then
//! gets one [`Reply`] for each [`Request`]. A message is its length and its postcard encoding.

use crate::{Job, Output, Result, SOURCE_HASH};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io::{self, Read, Write};

/// A built-in back end's index, and its job.
pub type Request = (usize, Job);

#[derive(Debug, Serialize, Deserialize)]
pub struct Reply {
    pub result: Result<Output>,
    /// Whether the worker has leaked enough to be replaced.
    pub worn_out: bool,
}

/// The encoding has no version of its own: both sides must be built from the same source.
pub fn greeting() -> String {
    format!("gpujit worker {SOURCE_HASH}\n")
}

pub fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut frame = postcard::to_extend(message, vec![0; 8]).map_err(io::Error::other)?;
    let length = (frame.len() - 8) as u64;
    frame[..8].copy_from_slice(&length.to_le_bytes());
    Ok(frame)
}

pub fn send(stream: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    stream.write_all(&encode(message)?)?;
    stream.flush()
}

pub fn receive<T: DeserializeOwned>(stream: &mut impl Read) -> io::Result<T> {
    let mut length = [0; 8];
    stream.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    // A crashing worker may claim any length, so the buffer grows with what really comes.
    let mut body = Vec::with_capacity(length.min(16 << 20) as usize);
    if stream.take(length).read_to_end(&mut body)? as u64 != length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    postcard::from_bytes(&body).map_err(io::Error::other)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Source, Task};
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_request_arrives_whole_or_not_at_all(backend: usize, name: String, bytes: Vec<u8>, place: Index, noise: u8) {
            let mut job = Job::new(Task::Verify, vec![Source::new(name, bytes)]);
            job.target = "gfx90a:xnack-".parse().ok();
            let mut frame = encode(&(backend, job)).unwrap();
            let read = |mut stream: &[u8]| receive::<Request>(&mut stream).map(|request| encode(&request).unwrap());
            prop_assert_eq!(&read(&frame).unwrap(), &frame);
            let place = place.index(frame.len());
            prop_assert!(read(&frame[..place]).is_err());
            frame[place] = noise;
            if let Ok(understood) = read(&frame) {
                prop_assert_eq!(&read(&understood).unwrap(), &understood);
            }
        }
    }
}
