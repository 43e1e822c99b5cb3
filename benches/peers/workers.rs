//! What workers cost, and what they gain.

use crate::amd::TARGETS;
use crate::cpp::SAXPY;
use crate::measure::*;
use gpujit::{Program, Source, Tool};
use gpujit_testkit::direct::Hiprtc;

pub fn run() {
    header(&["case", "workers ms", "threads ms", "speed-up"]);
    let (threads, workers, mut ratios) = (cold().build(), cold().workers(true).build(), Vec::new());
    // The workers are long-lived, so they start before the clock does.
    [&threads, &workers]
        .iter()
        .for_each(|engine| _ = program(engine, candle_ir("reduce")).compile().unwrap());
    for name in LARGE {
        let source = candle_ir(name);
        let on = |engine| time(|| program(engine, &source).compile().unwrap());
        let [ours, theirs] = race([&|| on(&workers), &|| on(&threads)]);
        row(name, &[ours, theirs, theirs / ours]);
        ratios.push(theirs / ours);
    }
    println!("\nGeometric mean over the candle files: {:.3}", geometric_mean(&ratios));
}

pub fn hiprtc() {
    header(&["case", "workers ms", "hipRTC on threads ms", "speed-up"]);
    let workers = cold().workers(true).build();
    if let Ok(path) = workers.locate(Tool::Hiprtc) {
        let (hiprtc, hip) = (
            &Hiprtc::load(&path),
            Program::new()
                .engine(&workers)
                .add_module(Source::hip("k.hip", SAXPY))
                .targets(TARGETS),
        );
        hip.compile().unwrap();
        let direct = || {
            std::thread::scope(|scope| {
                TARGETS.map(|target| {
                    drop(scope.spawn(move || {
                        hiprtc.compile(SAXPY, &[], &[format!("--offload-arch={target}")])
                    }))
                })
            })
        };
        versus("nine hipRTC targets", &|| time(|| hip.compile().unwrap()), &|| time(direct));
    }
}
