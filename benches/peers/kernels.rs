//! Run time of candle's kernels, against nvcc's build.

use crate::measure::*;
use gpujit::{Engine, Program, Source};
use gpujit_testkit::gpu::{self, Staged};
use gpujit_testkit::{candle, workloads};

pub fn run() {
    header(&[
        "kernel",
        "nvcc µs",
        "gpujit µs",
        "ratio",
        "LLVM's back end µs",
        "ratio",
        "from source µs",
        "ratio",
    ]);
    let (engine, mut ratios) =
        (Engine::builder().cache_limits(1 << 30, 0).build(), [const { Vec::new() }; 3]);
    let load = |program: Program| program.compile().unwrap().load(&gpu::context()).unwrap();
    let mut measure =
        |launch: gpujit_testkit::launch::Launch, cuda_atomics: bool, counted: bool| {
            let ir = program(&engine, candle_ir(launch.file));
            let ir = if cuda_atomics { ir.cuda_atomics(true) } else { ir };
            let nvcc = gpu::load(std::fs::read(candle::nvcc_cubin(launch.file)).unwrap());
            let ours = [
                ir.clone(),
                ir.backend("llvm").kernel(&launch.kernel),
                program(&engine, Source::file(candle::source(launch.file)).unwrap()),
            ]
            .map(load);
            let times = Staged::new(&launch).time(&[&nvcc, &ours[0], &ours[1], &ours[2]]);
            row(
                launch.kernel.clone() + if cuda_atomics { ", `cuda_atomics`" } else { "" },
                &[
                    vec![times[0]],
                    times[1..].iter().flat_map(|time| [*time, time / times[0]]).collect(),
                ]
                .concat(),
            );
            ratios
                .iter_mut()
                .zip(&times[1..])
                .filter(|_| counted)
                .for_each(|(ratios, time)| ratios.push(time / times[0]));
        };
    workloads::candle().into_iter().for_each(|launch| measure(launch, false, true));
    [false, true]
        .into_iter()
        .for_each(|cuda_atomics| measure(workloads::atomic_sum(), cuda_atomics, false));
    println!(
        "\nGeometric means, without the last two rows: {:.3?}",
        ratios.map(|ratios| geometric_mean(&ratios))
    );
}
