//! The command, and the library with the command as its worker.

mod cache;
mod common;
mod compile;
mod damage;
mod host;
mod ptxgen;
mod stress;
mod workers;
