//! CUDA C++ and HIP.

use crate::common::*;
use gpujit::{Error, Format, Program, Severity, Source, Tool};
use gpujit_testkit::oracle::{amd_instructions, cubin_kernels, readelf, sass};
use std::fs;

fn both(name: &str, text: &str) -> [Program; 2] {
    [program(Source::cuda(name, text), "sm_90"), program(Source::hip(name, text), "gfx90a:xnack-")]
}

#[test]
fn headers_in_memory_find_each_other() {
    let text = "#include \"math/scale.h\"\n#include <math/detail/base.h>\n/* #include \"missing.h\" */\n#if !__has_include(\"config.h\") || __has_include(\"absent.h\")\n#error\n#endif
        static_assert(SCALE == 6 * FACTOR && sizeof(TEXT) == 24, \"\");\nextern \"C\" __global__ void k(Base *p) { p->x = SCALE; }";
    for program in both("main.cpp", text) {
        let program = program
            .header(
                "math/scale.h",
                "\u{feff}#include \"detail/base.h\"\r\n#define SCALE (BASE * FACTOR * 2)",
            )
            .header(
                "math/detail/base.h",
                "#pragma once\n#include \"../../config.h\"\nstruct Base { int x; };",
            )
            .header("config.h", "#define BASE 3")
            .define("FACTOR", 7)
            .define("TEXT", "\"a b; $(touch x) 'quote'\"");
        assert_eq!(names(&compile(&program)), ["k"]);
        for name in ["../escape.h", "/tmp/escape.h", "a/../../escape.h"] {
            refusal(program.clone().header(name, "").compile(), &["plain relative path"]);
        }
        refusal(program.define("A\n-B", 1).compile(), &["not a macro's name"]);
    }
}

#[test]
fn standard_headers_are_served() {
    let text = "#include <stdint.h>\n#include <stddef.h>\n#include <stdio.h>\n#include <string.h>\n#include <assert.h>\n#include <float.h>\n#include <limits.h>\n#include <math.h>
        #include <cstdint>\n#include <cmath>\n#include <cstdlib>\n#include <limits>\n#include <type_traits>
        #ifdef __HIP__\n#include <hip/hip_runtime.h>\n#include <hip/hip_fp16.h>\n#else\n#include <cuda_runtime.h>\n#include <cuda_fp16.h>\n#include <array>\n#include <utility>\n#include <cooperative_groups.h>\n#endif
        constexpr int twice(int x) { return 2 * x; }
        static_assert(std::is_same<std::uint8_t, unsigned char>::value && std::numeric_limits<int16_t>::min() == INT16_MIN && twice(CHAR_BIT) == 16, \"\");
        extern \"C\" __global__ void k(__half *out, float x, uintptr_t n) {
          assert(n != SIZE_MAX);
          *out = __float2half(std::isnan(x) ? INFINITY : std::fmin(std::exp(x) * M_PI, (double)FLT_MAX) + std::numeric_limits<float>::epsilon());
        }";
    for program in both("k", text) {
        let module = compile(&program);
        assert_eq!((names(&module), module.log()), (vec!["k"], ""));
    }
}

#[test]
fn templates_are_found_by_their_spelling_after_a_hit_too() {
    let folder = tempfile::tempdir().unwrap();
    for program in
        both("reduce", "template <class T, int N> __global__ void reduce(T *p) { *p = N; }")
    {
        refusal(program.compile(), &["there is no kernel"]);
        refusal(program.clone().instantiate("reduce<oops>").compile(), &["oops"]);
        let program = program.instantiate("reduce<float, 256>").instantiate("reduce<int,1>");
        for misses in [1, 0] {
            let (module, stages) = stages_run(|| {
                compile(&program.clone().engine(&builder().cache_dir(folder.path()).build()))
            });
            assert_eq!(
                (names(&module), count(&stages, "compile")),
                (vec!["reduce<float, 256>", "reduce<int,1>"], misses)
            );
            assert_eq!(module.symbol("reduce<float, 256>"), "_Z6reduceIfLi256EEvPT_");
        }
    }
}

#[test]
fn the_key_covers_the_headers_that_are_used() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    ["first", "second"].iter().for_each(|name| fs::create_dir(path(name)).unwrap());
    fs::write(
        path("k.cu"),
        "#include \"value.h\"\nextern \"C\" __global__ void k(int *p) { *p = VALUE; }",
    )
    .unwrap();
    let program = program(file(path("k.cu")), "compute_90")
        .include_dir(path("first"))
        .include_dir(path("second"))
        .engine(&builder().cache_dir(path("cache")).build());
    let stores = |header: &str, value: u32, misses| {
        let (module, stages) = stages_run(|| compile(&program));
        assert!(
            String::from_utf8_lossy(module.images()[0].bytes()).contains(&format!(" {value};"))
        );
        assert_eq!(
            (module.dependencies(), count(&stages, "compile")),
            (&[path("k.cu"), path(header)][..], misses)
        );
    };
    for (header, value) in
        [("second/value.h", 111), ("second/value.h", 222), ("first/value.h", 333), ("value.h", 444)]
    {
        fs::write(path(header), format!("#define VALUE {value}")).unwrap();
        stores(header, value, 1);
        fs::write(path("second/unused.h"), header).unwrap();
        stores(header, value, 0);
    }
}

#[test]
fn a_header_is_not_found_where_no_key_would_see_it() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("value.h"), "").unwrap();
    let name = folder.path().join("k.cu").display().to_string();
    both(&name, "#include \"value.h\"\n__global__ void k() {}")
        .iter()
        .for_each(|program| _ = refusal(program.compile(), &["value.h"]));
}

#[test]
fn a_header_that_a_macro_names_is_never_stale() {
    let folder = tempfile::tempdir().unwrap();
    let text = "#define NAME \"value.h\"\n#include NAME\nextern \"C\" __global__ void k(int *p) { *p = VALUE; }";
    for program in both("k", text) {
        let program =
            program.include_dir(folder.path()).engine(&builder().cache_dir(folder.path()).build());
        let [first, second] = [111, 222].map(|value| {
            fs::write(folder.path().join("value.h"), format!("#define VALUE {value}")).unwrap();
            bytes(&program)
        });
        assert!(first != second);
    }
}

#[test]
fn diagnostics_have_a_position_and_a_severity() {
    for program in
        both("main.cpp", "#include \"sub/a.h\"\n__global__ void k(int *p) {\n  *p = oops;\n}")
    {
        let error = refusal(program.header("sub/a.h", "\n#warning careful").compile(), &["oops"]);
        let places: Vec<_> = error
            .diagnostics()
            .into_iter()
            .map(|found| (found.severity, found.file, found.line, found.column))
            .collect();
        assert!(
            places.contains(&(Severity::Error, "main.cpp".to_owned(), 3, Some(8))),
            "{places:?}"
        );
        assert!(
            places.contains(&(Severity::Warning, "sub/a.h".to_owned(), 2, Some(2))),
            "{places:?}"
        );
    }
    for program in both("main.cpp", "#warning careful\n__global__ void k() {}") {
        assert_eq!(compile(&program).diagnostics()[0].severity, Severity::Warning);
    }
}

#[test]
fn host_code_is_out_of_scope() {
    for text in [
        "__global__ void k() {}\nvoid launch() { k<<<1, 1>>>(); }",
        "#include <iostream>\n__global__ void k() {}",
    ] {
        both("k", text).iter().for_each(|program| {
            _ = refusal(program.compile(), &["Host code and `<<<>>>` launches are out of scope"])
        });
    }
}

#[test]
fn a_probe_chooses_a_define_for_a_hip_kernel() {
    let folder = tempfile::tempdir().unwrap();
    let engine = builder().cache_dir(folder.path()).build();
    let snippet = Source::hip(
        "probe",
        "__global__ void probe(float *p) { asm volatile(\"v_pk_add_f32 v[0:1], v[0:1], v[0:1]\"); }",
    );
    let probe = |target| stages_run(|| program(&snippet, target).engine(&engine).probe().unwrap());
    for (target, answer) in [("gfx90a:xnack+", true), ("gfx900:xnack+", false)] {
        assert_eq!(probe(target).0, answer);
        assert_eq!(probe(target), (answer, Vec::new()));
        let text = "#include \"names.h\"\nextern \"C\" __global__ void NAME() {}";
        let real = program(Source::hip("k", text), target)
            .header("names.h", "#if PACKED\n#define NAME packed\n#else\n#define NAME plain\n#endif")
            .define("PACKED", u8::from(answer));
        let notes = readelf("--notes", &bytes(&real));
        assert!(
            notes.contains(&format!("amdgcn-amd-amdhsa--{target}"))
                && notes.contains(if answer { "packed" } else { "plain" }),
            "{notes}"
        );
    }
}

#[test]
fn a_probe_without_its_tool_is_an_error() {
    let snippet = Source::cuda("probe", "__device__ void f() {}");
    let missing = builder().cache(false).tool(Tool::Nvrtc, "/nowhere").build();
    assert!(matches!(
        program(&snippet, "sm_90").engine(&missing).probe(),
        Err(Error::NotFound { .. })
    ));
    refusal(program(&snippet, "sm_999").probe(), &["gpu-architecture"]);
    refusal(
        program(Source::hip("probe", "int x;"), "gfx950").probe(),
        &["this ROCm does not know gfx950"],
    );
    assert!(
        !program(Source::cuda("probe", "__device__ void f() { asm(\"nonsense;\"); }"), "sm_90")
            .probe()
            .unwrap()
    );
}

#[test]
fn ir_and_cpp_are_inlined_into_each_other() {
    let (helper, caller) = (
        "extern \"C\" __device__ int triple(int x) { return 3 * x; }",
        "declare i32 @triple(i32)\ndefine ptx_kernel void @k(ptr %p) { %y = call i32 @triple(i32 37)  store i32 %y, ptr %p  ret void }",
    );
    let nvidia = program(caller, "sm_90").add_library(Source::cuda("helper.cu", helper));
    let code = sass(&bytes(&nvidia));
    assert!(
        code.iter().all(|line| !line.contains("CALL")) && ptx(&nvidia).contains(" 111;"),
        "{code:#?}"
    );
    let amd = amd_instructions(&bytes(
        &program(caller.replace("ptx_kernel", "amdgpu_kernel"), "gfx1100")
            .add_library(Source::hip("helper.hip", helper)),
    ));
    assert!(
        amd.iter().any(|line| line.contains("0x6f"))
            && amd.iter().all(|line| !line.starts_with("s_swappc")),
        "{amd:#?}"
    );
}

#[test]
fn several_sources_link_and_several_targets_are_packaged() {
    let (caller, helper) = (
        "extern __device__ int f();\nextern \"C\" __global__ void k(int *p) { *p = f(); }",
        "__device__ int f() { return 1; }",
    );
    let cuda = program(Source::cuda("a", caller), "sm_80")
        .target("sm_90")
        .add_module(Source::cuda("b", helper));
    assert_eq!(cubin_kernels(&bytes(&cuda)).len(), 1);
    let hip = program(Source::hip("a", caller), "gfx90a")
        .target("gfx1100")
        .add_module(Source::hip("b", helper));
    assert_eq!(gpujit::Module::from_bytes(bytes(&hip)).unwrap().images().len(), 2);
    assert_eq!(
        compile(&program(Source::cuda("a", caller), "sm_90").emit(Format::LtoIr)).images()[0]
            .format(),
        Format::LtoIr
    );
    refusal(program(Source::cuda("a", caller), "gfx90a").compile(), &["a is for NVIDIA GPUs"]);
}

#[test]
fn hip_goes_on_through_the_jit() {
    let text = "template <class T> __global__ void scale(T *p, int n) { for (int i = 0; i < n; i++) p[i] *= 2; }\n__global__ void other() {}";
    let jit =
        program(Source::hip("k.hip", text), "gfx90a").instantiate("scale<float>").jit().unwrap();
    let branches = |module: gpujit::Module| {
        amd_instructions(module.images()[0].bytes())
            .iter()
            .filter(|line| line.starts_with("s_cbranch"))
            .count()
    };
    assert_eq!(names(&jit.kernel("scale<float>").compile().unwrap()), ["scale<float>"]);
    assert!(branches(jit.kernel("scale<float>").compile().unwrap()) > 0);
    assert_eq!(branches(jit.kernel("scale<float>").arg("n", 3).compile().unwrap()), 0);
}

#[test]
fn precompiled_headers_change_nothing() {
    let (with, without) =
        (builder().cache(false).build(), builder().cache(false).precompiled_headers(false).build());
    let text = "// Halves.\n#include <cuda_fp16.h>\n#include \"mine.h\"\nextern \"C\" __global__ void k(__half *p) { *p = __half(VALUE + __LINE__); }";
    for value in [1, 2, 3] {
        let program = program(Source::cuda("k.cu", text), "sm_90")
            .header("mine.h", format!("#define VALUE {value}"));
        assert_eq!(
            sass(&bytes(&program.clone().engine(&with))),
            sass(&bytes(&program.engine(&without)))
        );
    }
    let kept = tempfile::tempdir().unwrap();
    let keeping = builder().save_temps(kept.path()).build();
    (0..2).for_each(|_| {
        _ = compile(
            &program(Source::cuda("k.cu", text), "sm_90")
                .header("mine.h", "#define VALUE 1")
                .engine(&keeping),
        )
    });
    assert!(
        fs::read_to_string(kept.path().join("001-compile-nvrtc-sm_90.log"))
            .unwrap()
            .contains("--use-pch")
    );
}

#[test]
fn many_files_compile_as_separate_modules() {
    let programs = ["void a() {}", "void b() { oops; }", "void c() {}"]
        .map(|text| program(Source::cuda("k", format!("extern \"C\" __global__ {text}")), "sm_90"));
    let first_kernels: Vec<_> = Program::compile_all(&programs)
        .into_iter()
        .map(|result| Some(result.ok()?.kernels()[0].name.clone()))
        .collect();
    assert_eq!(first_kernels, [Some("a".to_owned()), None, Some("c".to_owned())]);
}
