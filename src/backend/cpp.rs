//! What NVRTC and hipRTC have in common: stand-ins for the standard headers, and messages.

use crate::{Error, Job, Vendor};
use std::sync::LazyLock;

/// Included in front of every source.
pub const PRELUDE: &str = "gpujit_prelude.h";

/// The C++ headers that libcu++ has under `cuda/std/`.
#[rustfmt::skip]
const FROM_LIBCUDACXX: &[&str] = &[
    "array", "atomic", "bit", "bitset", "cassert", "chrono", "climits", "complex", "concepts",
    "cstddef", "cstdint", "functional", "iterator", "limits", "numbers", "numeric", "optional", "ratio",
    "span", "tuple", "type_traits", "utility", "variant",
];

/// Each C header, and the C++ header that serves for it.
#[rustfmt::skip]
const C_HEADERS: &[(&str, &str)] = &[
    ("assert.h", "cassert"), ("float.h", "cfloat"), ("limits.h", "climits"), ("stddef.h", "cstddef"),
    ("stdint.h", "cstdint"), ("inttypes.h", "cstdint"), ("math.h", "cmath"), ("stdio.h", "cstdlib"),
    ("stdlib.h", "cstdlib"), ("string.h", "cstdlib"), ("cstdio", "cstdlib"), ("cstring", "cstdlib"),
];

/// hipRTC has these built in.
#[rustfmt::skip]
const HIP_HEADERS: &[&str] = &[
    "hip/hip_runtime.h", "hip/hip_runtime_api.h", "hip/hip_common.h", "hip/hip_fp16.h", "hip/hip_bfloat16.h",
    "hip/hip_complex.h", "hip/hip_cooperative_groups.h", "hip/hip_math_constants.h", "hip/hip_vector_types.h",
    "hip/math_functions.h", "hip/device_functions.h",
];

type StandIns = Vec<(&'static str, String)>;

fn stand_ins(own: impl Iterator<Item = (&'static str, String)>) -> StandIns {
    let common = [
        (PRELUDE, include_str!("headers/prelude.h")),
        ("cfloat", include_str!("headers/cfloat.h")),
        ("cmath", include_str!("headers/cmath.h")),
        ("cstdlib", include_str!("headers/cstdlib.h")),
    ];
    let c_headers = C_HEADERS.iter().map(|(name, other)| (*name, format!("#include <{other}>\n")));
    common
        .into_iter()
        .map(|(name, text)| (name, text.to_owned()))
        .chain(c_headers)
        .chain(own)
        .collect()
}

static NVIDIA: LazyLock<StandIns> = LazyLock::new(|| {
    let forward = |name| {
        format!(
            "#include <cuda/std/{name}>\nnamespace cuda {{ namespace std {{}} }}\nnamespace std {{ using namespace ::cuda::std; }}\n"
        )
    };
    let builtin = [("initializer_list", String::new())];
    stand_ins(FROM_LIBCUDACXX.iter().map(|name| (*name, forward(name))).chain(builtin))
});

static AMD: LazyLock<StandIns> = LazyLock::new(|| {
    let own = [
        ("cstdint", include_str!("headers/hip_c.h")),
        ("limits", include_str!("headers/hip_limits.h")),
        (
            "type_traits",
            "namespace __hip_internal {}\nnamespace std { using namespace __hip_internal; }\n",
        ),
    ];
    let c_like = ["cassert", "climits", "cstddef"].map(|name| (name, "#include <cstdint>\n"));
    // The real hip_runtime.h brings these along.
    let runtime = HIP_HEADERS
        .iter()
        .map(|name| (*name, "#include <cstdint>\n#include <cfloat>\n#include <cmath>\n"));
    stand_ins(
        own.into_iter().chain(c_like).chain(runtime).map(|(name, text)| (name, text.to_owned())),
    )
});

/// The job's own headers, and stand-ins for the standard ones that it does not replace.
pub fn headers(job: &Job, vendor: Vendor) -> Vec<(&str, &[u8])> {
    let own = job.libraries.iter().map(|header| (header.name(), header.bytes()));
    let standard: &StandIns = if vendor == Vendor::Nvidia { &NVIDIA } else { &AMD };
    let standard = standard
        .iter()
        .filter(|(name, _)| job.libraries.iter().all(|header| header.name() != *name));
    own.chain(standard.map(|(name, text)| (*name, text.as_bytes()))).collect()
}

pub fn common_options<'a>(job: &'a Job, backend: &'a str) -> impl Iterator<Item = String> + 'a {
    let defines = job.options.defines.iter().map(|define| format!("-D{define}"));
    [format!("-std=c++{:02}", job.options.cpp_standard)]
        .into_iter()
        .chain(defines)
        .chain(job.options.flags_for(backend))
}

/// Says so when a source fails because it is a whole program.
pub fn explain_host_code(error: Error, job: &Job) -> Error {
    const SIGNS: [&str; 8] = [
        "JIT mode",
        "kernel launch",
        "CallConfiguration",
        "__host__ function",
        "iostream",
        "source file \"vector",
        "'vector' file",
        "\"main\"",
    ];
    let launches =
        job.inputs.iter().any(|source| String::from_utf8_lossy(source.bytes()).contains("<<<"));
    error.amend(|report| {
        let errors = || report.log.lines().filter_map(|line| line.split_once("error").map(|(_, message)| message));
        if errors().next().is_some() && (launches || errors().any(|message| SIGNS.iter().any(|sign| message.contains(sign)))) {
            report.message.push_str(". Host code and `<<<>>>` launches are out of scope: give gpujit the device code alone");
        }
    })
}
