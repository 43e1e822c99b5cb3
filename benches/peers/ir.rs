//! Cold IR-to-cubin time, against the same back end on the whole module and one link.

use crate::measure::*;
use gpujit::{Backend, Error, Format, Job, Output, Source, Task};
use gpujit_testkit::candle::{FILES, Flavor};
use gpujit_testkit::inputs::cuda_ir;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Sender, channel};
use tempfile::NamedTempFile;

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

/// Prints one side's time. Its libraries are loaded before the clock starts.
pub fn child(side: &str, path: &Path) {
    let (engine, source) = (cold().build(), Source::file(path).unwrap());
    let milliseconds = match side {
        "nvvm" | "llvm" => {
            let compile =
                |source: Source| program(&engine, source).backend(side).compile().unwrap();
            engine.about("nvjitlink").unwrap();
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
    println!("{milliseconds}");
}

/// Times one side in a new process.
fn side(name: &str, path: &Path) -> f64 {
    time_child(&mut child_command(&[&"ir", &name, &path]))
}

fn side_memory(name: &str, path: &Path) -> f64 {
    peak_memory(&mut child_command(&[&"ir", &name, &path]))
}

/// The sizes of pieces were tuned on candle's files, and not on `collectives`.
fn front_end_ir() -> impl Iterator<Item = (&'static str, PathBuf)> {
    FILES.into_iter().chain(["collectives"]).map(|name| (name, cuda_ir(name, Flavor::FrontEnd)))
}

fn file_of(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

pub fn through_libnvvm() {
    header(&["file", "gpujit ms", "whole ms", "speed-up", "split-compile ms", "speed-up"]);
    let (mut plain, mut split, tiny) = (Vec::new(), Vec::new(), file_of(SMALL_IR));
    for (name, ir) in front_end_ir().chain([("one tiny kernel", tiny.path().into())]) {
        let whole = file_of(in_dialect(Source::file(&ir).unwrap()));
        let [ours, theirs, threaded] =
            race([&|| side("nvvm", &ir), &|| side("whole", whole.path()), &|| {
                side("whole-split", whole.path())
            }]);
        row(name, &[ours, theirs, theirs / ours, threaded, threaded / ours]);
        if LARGE.contains(&name) {
            plain.push(theirs / ours);
            split.push(threaded / ours);
        }
    }
    println!(
        "\nGeometric mean over candle's files with 60 or more kernels: {:.2}, and {:.2} against split-compile",
        geometric_mean(&plain),
        geometric_mean(&split)
    );
}

pub fn through_llvm() {
    header(&["file", "gpujit ms", "whole ms", "speed-up"]);
    let mut ratios = Vec::new();
    for (name, ir) in front_end_ir() {
        let [ours, theirs] = race([&|| side("llvm", &ir), &|| side("whole-llvm", &ir)]);
        row(name, &[ours, theirs, theirs / ours]);
        ratios.extend(LARGE.contains(&name).then_some(theirs / ours));
    }
    println!(
        "\nGeometric mean over candle's files with 60 or more kernels: {:.2}",
        geometric_mean(&ratios)
    );
}

pub fn memory() {
    header(&["file", "gpujit MiB", "whole MiB", "ratio"]);
    for (name, ir) in front_end_ir().filter(|(name, _)| LARGE.contains(name)) {
        let whole = file_of(in_dialect(Source::file(&ir).unwrap()));
        let (ours, theirs) = (side_memory("nvvm", &ir), side_memory("whole", whole.path()));
        row(name, &[ours, theirs, ours / theirs]);
    }
}

pub fn scale() {
    header(&["kernels", "ms", "MiB", "ms a kernel"]);
    for count in [1000, 10_000] {
        let kernel = |index| SMALL_IR.replace("@k", &format!("@k{index}")) + "\n";
        let file = file_of((0..count).map(kernel).collect::<String>());
        let milliseconds = side("nvvm", file.path());
        row(
            count,
            &[milliseconds, side_memory("nvvm", file.path()), milliseconds / f64::from(count)],
        );
    }
}
