//! A specialized kernel gives the results of the general one.

use crate::*;
use gpujit::Specialization;
use gpujit_testkit::candle::Flavor;
use gpujit_testkit::gpu::{Staged, assert_close};
use gpujit_testkit::inputs::cuda_ir;
use gpujit_testkit::launch::{Arg, Launch};
use gpujit_testkit::tools::case;
use gpujit_testkit::workloads::{self, sycl_blob};

#[path = "../../benches/peers/fixed_values.rs"]
mod fixed_values;

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn the_sycl_case_stores_its_values() {
    // The buffer on the GPU holds other bytes, so a load that is left would show.
    let launch = Launch::linear("", "k", 1, vec![Arg::Output(52), Arg::Data(vec![0xee; 76])]);
    for (backend, flag, picked) in [("nvvm", 1, 111_u32), ("llvm", 1, 111), ("nvvm", 0, 222)] {
        let mut blob = sycl_blob(0xaa);
        blob[24] = flag;
        let stored = gpu::run(
            &load(&program(file(case("spec_constants.ll"))).backend(backend).spec_constants(blob)),
            &launch,
        );
        let clean = sycl_blob(0);
        assert_eq!(
            stored,
            [&clean[..24], &picked.to_le_bytes(), &clean[64..68], &clean[32..48], &clean[72..]]
                .concat()
        );
    }
}

/// A random type, and the path and type of each scalar in it.
fn random_type(random: &mut fastrand::Rng, depth: u32) -> (String, Vec<(String, &'static str)>) {
    const SCALARS: [&str; 11] = [
        "i8",
        "i16",
        "i24",
        "i32",
        "i64",
        "i128",
        "half",
        "bfloat",
        "float",
        "double",
        "<3 x i16>",
    ];
    let under = |index: usize, leaves: &[(String, &'static str)]| {
        leaves.iter().map(|(path, ty)| (format!(", i32 {index}{path}"), *ty)).collect::<Vec<_>>()
    };
    match if depth == 3 { 3 } else { random.u32(..=depth * 2) } {
        0 | 1 => {
            let scalar = SCALARS[random.usize(..SCALARS.len())];
            (scalar.to_owned(), vec![(String::new(), scalar)])
        }
        2 => {
            let ((element, leaves), count) = (random_type(random, depth - 1), random.usize(1..4));
            (
                format!("[{count} x {element}]"),
                (0..count).flat_map(|index| under(index, &leaves)).collect(),
            )
        }
        _ => {
            let fields: Vec<_> =
                (0..random.usize(1..5)).map(|_| random_type(random, depth - 1)).collect();
            let list = fields.iter().map(|(ty, _)| ty.as_str()).collect::<Vec<_>>().join(", ");
            (
                format!("{{ {list} }}"),
                fields
                    .iter()
                    .enumerate()
                    .flat_map(|(index, (_, leaves))| under(index, leaves))
                    .collect(),
            )
        }
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn random_structs_and_values_agree() {
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (ty, leaves) = random_type(&mut random, 3);
        let sources = ["%by.value", "%buffer", "%_arg__specialization_constants_buffer"];
        let copies = sources.iter().flat_map(|source| leaves.iter().map(move |leaf| (source, leaf))).enumerate().map(|(slot, (source, (path, leaf)))| {
            format!("%p{slot} = getelementptr {ty}, ptr {source}, i32 0{path}\n%v{slot} = load {leaf}, ptr %p{slot}\n%o{slot} = getelementptr i128, ptr %rest, i32 {slot}\nstore {leaf} %v{slot}, ptr %o{slot}\n")
        });
        let ir = format!(
            "define ptx_kernel void @k(ptr %out, i32 %n, double %x, ptr byval({ty}) %by.value, ptr %buffer, ptr %_arg__specialization_constants_buffer) {{
               %lane = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()  %at = getelementptr i8, ptr %buffer, i32 %lane  %byte = load i8, ptr %at
               %wide = zext i8 %byte to i32  %sum = add i32 %n, %wide  %real = sitofp i32 %sum to double  %y = fmul double %real, %x
               store double %y, ptr %out  %rest = getelementptr i128, ptr %out, i32 1\n{}ret void }}
             declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()",
            copies.collect::<String>()
        );
        let jit = program(&ir).backend(BACKENDS[seed as usize % 2]).jit().unwrap();
        let general = jit.kernel("k").compile().unwrap();
        let size = general.kernels()[0].parameters[3].size;
        let [by_value, buffer, sycl] =
            [(); 3].map(|()| (0..size).map(|_| random.u8(..)).collect::<Vec<u8>>());
        let (n, x) = (random.i32(..), random.f64());
        let special = jit
            .kernel("k")
            .arg("n", n)
            .arg("x", x)
            .arg("by.value", &by_value[..])
            .arg("buffer", &buffer[..])
            .spec_constants(sycl.clone())
            .compile()
            .unwrap();
        let launch = Launch::linear(
            "",
            "k",
            1,
            vec![
                Arg::Output(16 + 48 * leaves.len()),
                Arg::I32(n),
                Arg::F64(x),
                Arg::Struct(by_value),
                Arg::Data(buffer),
                Arg::Data(sycl),
            ],
        );
        let [expected, result] = [general, special]
            .map(|module| gpu::run(&module.load(&gpu::context()).unwrap(), &launch));
        assert!(
            result == expected && expected.iter().any(|byte| *byte != 0),
            "seed {seed}: {ty}\n{result:02x?}\n{expected:02x?}"
        );
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn real_kernels_agree() {
    for launch in workloads::tunable() {
        let general = program(file(cuda_ir(launch.file, Flavor::FrontEnd))).kernel(&launch.kernel);
        let mut staged = Staged::new(&launch);
        let expected = staged.run(&load(&general));
        assert_close(
            &launch.kernel,
            &staged.run(&load(&general.specialize(&launch.kernel, fixed_values::of(&launch)))),
            &expected,
        );
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn the_driver_refuses_another_block_size() {
    let ir = "define ptx_kernel void @k(ptr %p) { store i32 1, ptr %p  ret void }";
    let kernel = load(&program(ir).specialize("k", Specialization::new().block_size([64, 1, 1])))
        .load_function("k")
        .unwrap();
    let starts = |threads| {
        Staged::new(&Launch::linear("", "k", threads, vec![Arg::Output(4)])).start(&kernel).is_ok()
    };
    assert_eq!([32, 64, 128].map(starts), [false, true, false]);
}
