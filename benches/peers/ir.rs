//! Cold IR-to-cubin time, against the same back end on the whole module and one link.

use crate::measure::*;
use gpujit::{Backend, Error, Format, Job, Output, Source, Task};
use gpujit_testkit::candle::{self, FILES, Flavor};
use std::cell::Cell;
use std::path::Path;
use std::sync::mpsc::{Sender, channel};

pub const LINK: [&str; 2] = ["-arch=sm_90", "-no-cache"];

/// Takes the place of libNVVM, to see the whole module as libNVVM would.
struct Capture(Sender<Vec<u8>>);

impl Backend for Capture {
    fn name(&self) -> &str {
        "capture"
    }

    fn accepts(&self, job: &Job) -> bool {
        matches!(job.task, Task::Describe | Task::Compile { .. })
    }

    fn fingerprint(&self) -> String {
        String::new()
    }

    fn run(&self, job: &Job) -> gpujit::Result<Output> {
        let Some(input) = job.inputs.first() else { return cold().build().run("nvvm", job) };
        self.0.send(input.bytes().to_vec()).unwrap();
        Err(Error::Cancelled)
    }
}

pub fn in_dialect(source: Source) -> Vec<u8> {
    let (sender, receiver) = channel();
    program(&cold().backend(Capture(sender)).build(), source)
        .emit(Format::Ptx)
        .compile()
        .unwrap_err();
    receiver.recv().unwrap()
}

/// Prints one side's time and peak memory. Its libraries are loaded before the clock starts.
pub fn child(side: &str, path: &Path) {
    let (engine, source) = (cold().build(), Source::file(path).unwrap());
    let milliseconds = match side {
        "nvvm" | "llvm" => {
            let compile =
                |source: Source| program(&engine, source).backend(side).compile().unwrap();
            compile(SMALL_IR.into());
            time(|| compile(source))
        }
        "whole-llvm" => {
            let vendor = vendor();
            let compile = |source: Source| {
                vendor.link(
                    &program(&engine, source)
                        .backend("llvm")
                        .emit(Format::Ptx)
                        .compile()
                        .unwrap()
                        .to_bytes()
                        .unwrap(),
                    &LINK,
                )
            };
            compile(SMALL_IR.into());
            time(|| compile(source))
        }
        _ => {
            let (vendor, split) = (vendor(), usize::from(side == "whole-split"));
            let link = [&LINK[..], &["-split-compile=0", "-Xptxas=--split-compile=0"][..2 * split]]
                .concat();
            let compile = |ir: &[u8]| {
                vendor.link(
                    &vendor.compile(ir, &["-arch=compute_90", "-split-compile=0"][..1 + split]),
                    &link,
                )
            };
            compile(b"target datalayout = \"e-i64:64-i128:128-v16:16-v32:32-n16:32:64\"\ntarget triple = \"nvptx64-nvidia-cuda\"\ndefine ptx_kernel void @k() { ret void }\n!nvvmir.version = !{!0}\n!0 = !{i32 2, i32 0}");
            time(|| compile(source.bytes()))
        }
    };
    println!("{milliseconds} {}", peak_memory());
}

/// Times one side in a new process, and leaves its peak memory in `peak`.
fn side(name: &str, path: &Path, peak: &Cell<f64>) -> f64 {
    let numbers = crate::measure::child(&[&"ir", &name, &path]);
    peak.set(numbers[1]);
    numbers[0]
}

pub fn through_libnvvm() {
    header(&[
        "file",
        "gpujit ms",
        "whole ms",
        "speed-up",
        "split-compile ms",
        "speed-up",
        "gpujit MiB",
        "whole MiB",
    ]);
    let (mut plain, mut split) = (Vec::new(), Vec::new());
    let (whole, small) =
        (tempfile::NamedTempFile::new().unwrap(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&small, SMALL_IR).unwrap();
    for (name, ir) in FILES
        .map(|name| (name, candle::ir(name, "sm_90", Flavor::FrontEnd)))
        .into_iter()
        .chain([("one tiny kernel", small.path().to_owned())])
    {
        std::fs::write(&whole, in_dialect(Source::file(&ir).unwrap())).unwrap();
        let peaks: [Cell<f64>; 3] = Default::default();
        let [ours, theirs, threaded] = race([
            &|| side("nvvm", &ir, &peaks[0]),
            &|| side("whole", whole.path(), &peaks[1]),
            &|| side("whole-split", whole.path(), &peaks[2]),
        ]);
        row(
            name,
            &[
                ours,
                theirs,
                theirs / ours,
                threaded,
                threaded / ours,
                peaks[0].get(),
                peaks[1].get(),
            ],
        );
        if LARGE.contains(&name) {
            plain.push(theirs / ours);
            split.push(threaded / ours);
        }
    }
    println!(
        "\nGeometric mean over the files with 60 or more kernels: {:.2}, and {:.2} against split-compile",
        geometric_mean(&plain),
        geometric_mean(&split)
    );
}

pub fn through_llvm() {
    header(&["file", "gpujit ms", "whole ms", "speed-up", "gpujit MiB", "whole MiB"]);
    let mut ratios = Vec::new();
    for name in FILES {
        let (ir, peaks): (_, [Cell<f64>; 2]) =
            (candle::ir(name, "sm_90", Flavor::FrontEnd), Default::default());
        let [ours, theirs] =
            race([&|| side("llvm", &ir, &peaks[0]), &|| side("whole-llvm", &ir, &peaks[1])]);
        row(name, &[ours, theirs, theirs / ours, peaks[0].get(), peaks[1].get()]);
        ratios.extend(LARGE.contains(&name).then_some(theirs / ours));
    }
    println!(
        "\nGeometric mean over the files with 60 or more kernels: {:.2}",
        geometric_mean(&ratios)
    );
}

pub fn scale() {
    header(&["kernels", "ms", "MiB", "ms a kernel"]);
    let file = tempfile::NamedTempFile::new().unwrap();
    for count in [1000, 10_000] {
        std::fs::write(
            &file,
            (0..count)
                .map(|index| SMALL_IR.replace("@k", &format!("@k{index}")) + "\n")
                .collect::<String>(),
        )
        .unwrap();
        let peak = Cell::default();
        let milliseconds = side("nvvm", file.path(), &peak);
        row(count, &[milliseconds, peak.get(), milliseconds / f64::from(count)]);
    }
}
