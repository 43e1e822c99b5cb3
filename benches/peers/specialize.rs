//! Specialized kernels, against the same source with the values as constants.

use crate::fixed_values;
use crate::measure::*;
use gpujit::Source;
use gpujit_testkit::candle::{self, Flavor};
use gpujit_testkit::gpu::{self, Staged, assert_close};
use gpujit_testkit::inputs::cuda_ir;
use gpujit_testkit::launch::{Arg, Launch};
use gpujit_testkit::{tools, workloads};
use std::path::PathBuf;

/// The least that NVRTC needs to read candle.
const STAND_INS: [(&str, &str); 3] = [
    ("stdint.h", "typedef unsigned char uint8_t; typedef signed char int8_t; typedef short int16_t; typedef unsigned short uint16_t;
      typedef int int32_t; typedef unsigned uint32_t; typedef long long int64_t; typedef unsigned long long uint64_t; typedef unsigned long long uintptr_t;"),
    ("cmath", "#define INFINITY __int_as_float(0x7f800000)\n#define M_SQRT1_2 0.70710678118654752440\n#define M_2_SQRTPI 1.12837916709551257390"),
    ("math.h", "#include <cmath>"),
];

/// A source in which only one kernel is left, and gets its values from macros; and those macros.
fn with_constants(launch: &Launch) -> (String, Vec<String>) {
    let path: PathBuf = if launch.file == "tunable" {
        tools::input("tunable.cu")
    } else {
        candle::source(launch.file)
    };
    let (mut parameters, mut arguments, mut defines, mut shapes) =
        (Vec::new(), Vec::new(), Vec::new(), String::new());
    for (index, arg) in launch.args.iter().enumerate() {
        let (ty, value) = match arg {
            Arg::U64(value) => ("size_t", value.to_string()),
            Arg::I32(value) => ("int", value.to_string()),
            Arg::F32(value) => ("float", format!("{value:?}f")),
            Arg::F64(value) => ("double", format!("{value:?}")),
            _ => ("void *", String::new()),
        };
        parameters.push(format!("{ty} p{index}"));
        if let Arg::Shape(shape) = arg {
            defines.extend(
                shape
                    .iter()
                    .enumerate()
                    .map(|(place, value)| format!("-DV{index}_{place}={value}")),
            );
            shapes += &format!(
                "const size_t s{index}[] = {{{}}};",
                (0..shape.len()).map(|place| format!("V{index}_{place},")).collect::<String>()
            );
            arguments.push(format!("s{index}"));
        } else if value.is_empty() {
            arguments.push(format!("Pointer{{p{index}}}"));
        } else {
            defines.push(format!("-DV{index}={value}"));
            arguments.push(format!("V{index}"));
        }
    }
    let (name, [x, y, z]) = (&launch.kernel, launch.block);
    let macros =
        std::fs::read_to_string(candle::source("binary").with_file_name("binary_op_macros.cuh"))
            .unwrap();
    let text = std::fs::read_to_string(&path)
        .unwrap()
        .replace("#include \"binary_op_macros.cuh\"", &macros)
        .replace("extern \"C\" __global__", "static __device__ __forceinline__")
        .replace(name, "general");
    let source = format!(
        "{text}\nstruct Pointer {{ void *p; template <class T> __device__ operator T *() const {{ return (T *)p; }} }};
         extern \"C\" __global__ void __launch_bounds__({x} * {y} * {z}) {name}({}) {{
           __builtin_assume(blockDim.x == {x}); __builtin_assume(blockDim.y == {y}); __builtin_assume(blockDim.z == {z});
           {shapes} general({});
         }}",
        parameters.join(", "),
        arguments.join(", ")
    );
    defines.extend(["-w".to_owned(), format!("-I{}", path.with_file_name("").display())]);
    (source, defines)
}

/// nvcc's build of [`with_constants`].
fn nvcc_cubin(source: &str, defines: &[String]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.cu"), source).unwrap();
    tools::run(candle::nvcc().args(defines).arg("k.cu").current_dir(&folder));
    std::fs::read(folder.path().join("k.cubin")).unwrap()
}

pub fn run() {
    header(&[
        "kernel",
        "general µs",
        "specialized µs",
        "gain",
        "nvcc µs",
        "ratio to nvcc",
        "compile ms",
        "NVRTC ms",
        "speed-up",
        "launches to repay",
    ]);
    let (nvrtc, engine, mut ratios) =
        (crate::cpp::plain_nvrtc(), cold().build(), [const { Vec::new() }; 2]);
    let launches = workloads::tunable();
    let sources: Vec<_> = launches.iter().map(with_constants).collect();
    let references: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = sources
            .iter()
            .map(|(source, defines)| scope.spawn(|| nvcc_cubin(source, defines)))
            .collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    for ((launch, (source, defines)), reference) in launches.iter().zip(&sources).zip(references) {
        let ir = program(&engine, Source::file(cuda_ir(launch.file, Flavor::FrontEnd)).unwrap());
        let variant = |jit: &gpujit::Jit| {
            jit.kernel(&launch.kernel).with(fixed_values::of(launch)).compile().unwrap()
        };
        let new_variant = || {
            let jit = ir.jit().unwrap();
            time(|| variant(&jit))
        };
        let [ours, theirs] = race([&new_variant, &|| time(|| nvrtc(source, &STAND_INS, defines))]);

        let jit = ir.jit().unwrap();
        let [general, special] = [jit.kernel(&launch.kernel).compile().unwrap(), variant(&jit)]
            .map(|module| module.load(&gpu::context()).unwrap());
        let (mut staged, reference) = (Staged::new(launch), gpu::load(reference));
        assert_close(&launch.kernel, &staged.run(&special), &staged.run(&reference));
        let times = staged.time(&[&general, &special, &reference]);
        let repaid = if times[1] < times[0] * 0.99 {
            (ours * 1e3 / (times[0] - times[1])).ceil()
        } else {
            f64::INFINITY
        };
        row(
            &launch.kernel,
            &[
                times[0],
                times[1],
                times[0] / times[1],
                times[2],
                times[1] / times[2],
                ours,
                theirs,
                theirs / ours,
                repaid,
            ],
        );
        ratios
            .iter_mut()
            .zip([times[1] / times[2], theirs / ours])
            .for_each(|(ratios, ratio)| ratios.push(ratio));
    }
    println!(
        "\nGeometric means of the ratio to nvcc and of the compile speed-up: {:.3?}",
        ratios.map(|ratios| geometric_mean(&ratios))
    );
}
