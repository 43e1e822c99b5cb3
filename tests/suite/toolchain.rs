//! Finding the tools.

use crate::common::*;
use gpujit::{Engine, Error, Tool};
use gpujit_testkit::tools::{cuda, installed};
use std::os::unix::fs::symlink;
use std::path::Path;

fn place(root: &Path, relative: &str, tool: Tool) {
    let path = root.join(relative);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    symlink(engine().locate(tool).unwrap(), path).unwrap();
}

#[test]
fn a_toolkit_layout_is_found_under_an_odd_name() {
    let folder = tempfile::Builder::new().prefix("cuda [13] é*").tempdir().unwrap();
    place(folder.path(), "nvvm/lib64/libnvvm.so", Tool::Nvvm);
    place(folder.path(), "nvvm/libdevice/libdevice.10.bc", Tool::Libdevice);
    place(folder.path(), "targets/x86_64-linux/lib/libnvJitLink.so.13", Tool::NvJitLink);
    let engine = builder().cuda_root(folder.path()).cache(false).build();
    assert_eq!(
        compile(&case("math_intrinsics.ll", "sm_90").engine(&engine)).kernels()[0]
            .route
            .as_ref()
            .unwrap()
            .backend,
        "nvvm"
    );
}

#[test]
fn all_parts_come_from_the_complete_toolkit() {
    let folder = tempfile::tempdir().unwrap();
    place(folder.path(), "nvidia/cu13/lib/libnvvm.so.4", Tool::Nvvm);
    for wheel in std::fs::read_dir(cuda("12.9").join("nvidia")).unwrap().map(Result::unwrap) {
        symlink(wheel.path(), folder.path().join("nvidia").join(wheel.file_name())).unwrap();
    }
    let engine = builder().cuda_root(folder.path()).cache(false).build();
    assert_eq!(
        (engine.about("nvvm").unwrap().version, engine.about("nvjitlink").unwrap().version),
        ("12.9.86".to_owned(), "12.9".to_owned())
    );
}

#[test]
fn a_miss_lists_the_places_and_the_remedy() {
    let empty = tempfile::tempdir().unwrap();
    let engine =
        Engine::builder().cuda_root(empty.path()).rocm_root(empty.path()).cache(false).build();
    let error = refusal(
        engine.locate(Tool::NvJitLink),
        &[
            "nvJitLink was not found",
            "pip install nvidia-nvjitlink",
            empty.path().to_str().unwrap(),
        ],
    );
    assert!(matches!(error, Error::NotFound { .. }));
    refusal(case("math_intrinsics.ll", "compute_90").engine(&engine).compile(), &["was not found"]);
    refusal(
        case("amd_code_object_version.ll", "gfx90a").engine(&engine).compile(),
        &["ocml.bc was not found", "rocm-device-libs"],
    );
    // These need nothing of the vendors'.
    let route =
        compile(&program(STORE, "compute_90").engine(&engine)).kernels()[0].route.clone().unwrap();
    assert_eq!(
        (route.backend.as_str(), route.reason.as_deref()),
        ("llvm", Some("libNVVM was not found"))
    );
    compile(&program(AMD_STORE, "gfx90a").engine(&engine));
}

#[test]
fn a_file_that_is_not_the_tool_is_an_error() {
    let with_linker = |path: &Path| {
        program(STORE, "sm_90")
            .engine(&builder().cache(false).tool(Tool::NvJitLink, path).build())
            .backend("nvjitlink")
            .compile()
    };
    refusal(
        with_linker(&engine().locate(Tool::Libdevice).unwrap()),
        &["a usable", "invalid ELF header"],
    );
    refusal(
        with_linker(&installed("rocm/lib/libzstd.so.1")),
        &["the function nvJitLinkVersion was not found"],
    );
    refusal(with_linker(Path::new("/nowhere/libnvJitLink.so")), &["/nowhere/libnvJitLink.so"]);
}

#[test]
fn rusts_own_linker_serves_for_amd() {
    let sysroot = gpujit_testkit::tools::run_text(
        std::process::Command::new("rustc").args(["--print", "target-libdir"]),
    );
    let engine = builder()
        .cache(false)
        .tool(Tool::Lld, Path::new(sysroot.trim()).with_file_name("bin/rust-lld"))
        .build();
    assert_eq!(names(&compile(&program(AMD_STORE, "gfx1100").engine(&engine))), ["k"]);
}

#[test]
fn the_fingerprint_tells_toolkits_apart() {
    assert_eq!(engine().fingerprint(), builder().threads(9).build().fingerprint());
    assert_ne!(engine().fingerprint(), TOOLKITS[0].1.fingerprint());
}
