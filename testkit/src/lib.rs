//! Tools and inputs that gpujit's tests and benchmarks share.
//!
//! Everything here panics when a tool is missing: such a test fails, it is not skipped.

pub mod candle;
#[cfg(feature = "vendor")]
pub mod direct;
#[cfg(feature = "vendor")]
pub mod gpu;
pub mod inputs;
pub mod launch;
pub mod oracle;
pub mod random;
pub mod samples;
pub mod tools;
pub mod workloads;

/// The middle one of some measurements.
pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
