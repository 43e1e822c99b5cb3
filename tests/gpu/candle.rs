//! candle's kernels give the results of nvcc's build.

use crate::*;
use gpujit_testkit::candle::{self, Flavor};
use gpujit_testkit::gpu::{Staged, assert_close};
use gpujit_testkit::launch::Launch;
use gpujit_testkit::workloads;

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn every_route_agrees_with_nvcc() {
    let agrees = |launch: Launch| {
        let ir = |flavor| program(file(candle::ir(launch.file, "sm_90", flavor)));
        let alone = |program: Program| program.kernel(&launch.kernel);
        let routes = [
            ir(Flavor::FrontEnd),
            alone(ir(Flavor::FrontEnd).backend("llvm")),
            alone(ir(Flavor::Optimized)),
            alone(ir(Flavor::Unoptimized)),
            through_modern_dialect(alone(ir(Flavor::FrontEnd))),
            through_modern_dialect(alone(ir(Flavor::Unoptimized))),
            program(file(candle::source(launch.file))),
        ];
        let mut staged = Staged::new(&launch);
        let expected =
            staged.run(&gpu::load(std::fs::read(candle::nvcc_cubin(launch.file)).unwrap()));
        for (number, route) in routes.iter().enumerate() {
            assert_close(
                &format!("{} on route {number}", launch.kernel),
                &staged.run(&load(route)),
                &expected,
            );
        }
    };
    // The files take long to compile, so each has a thread.
    std::thread::scope(|scope| {
        for name in candle::FILES {
            let launches = workloads::candle().into_iter().chain([workloads::atomic_sum()]);
            scope.spawn(move || launches.filter(|launch| launch.file == name).for_each(agrees));
        }
    });
}
