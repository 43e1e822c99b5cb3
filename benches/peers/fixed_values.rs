//! The values that a launch is specialized for.

use gpujit::Specialization;
use gpujit_testkit::launch::{Arg, Launch};

/// Every scalar, every shape and the block size.
pub fn of(launch: &Launch) -> Specialization {
    launch.args.iter().enumerate().fold(
        Specialization::new().block_size(launch.block),
        |values, (index, arg)| match arg {
            Arg::U64(value) => values.arg(index, *value),
            Arg::I32(value) => values.arg(index, *value),
            Arg::F32(value) => values.arg(index, *value),
            Arg::F64(value) => values.arg(index, *value),
            Arg::Shape(shape) => values.arg(index, &shape[..]),
            _ => values,
        },
    )
}
