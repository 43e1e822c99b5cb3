//! Tools and inputs that gpujit's tests and benchmarks share.
//!
//! Everything here panics when a tool is missing: such a test fails, it is not skipped.

pub mod candle;
pub mod oracle;
pub mod tools;
