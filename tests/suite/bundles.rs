//! Offload bundles and host objects, against clang's bundler.

use crate::common::*;
use gpujit::{Compression, Error, Format, Host, Module, Packaging};
use gpujit_testkit::oracle::{on_file, readelf};
use gpujit_testkit::tools::{llvm_program, run, run_text};
use std::process::Command;
use std::sync::LazyLock;

static MODULE: LazyLock<Module> = LazyLock::new(|| {
    compile(&program(AMD_STORE, "gfx90a:xnack-").targets(["gfx1100", "gfx11-generic"]))
});

fn images(module: &Module) -> Vec<(String, &[u8])> {
    module.images().iter().map(|image| (image.target().to_string(), image.bytes())).collect()
}

fn clang_bundle(kind: &str, configure: impl FnOnce(&mut Command) -> &mut Command) -> Vec<u8> {
    let (folder, mut bundler) =
        (tempfile::tempdir().unwrap(), llvm_program("clang-offload-bundler"));
    let mut ids = vec!["host-x86_64-unknown-linux-gnu-".to_owned()];
    bundler.args(["--type=o", "--bundle-align=4096", "--output=-", "--input=/dev/null"]);
    for (target, bytes) in images(&MODULE) {
        std::fs::write(folder.path().join(&target), bytes).unwrap();
        bundler.arg(format!("--input={}", folder.path().join(&target).display()));
        ids.push(format!("{kind}-amdgcn-amd-amdhsa--{target}"));
    }
    run(configure(bundler.arg(format!("--targets={}", ids.join(",")))))
}

fn packaged(packaging: Packaging) -> Vec<u8> {
    MODULE.with_packaging(packaging).to_bytes().unwrap()
}

#[test]
fn ours_equals_clangs_byte_for_byte() {
    assert!(MODULE.to_bytes().unwrap() == clang_bundle("hipv4", |bundler| bundler));
    assert!(
        packaged(Packaging::default().alignment(8))
            == clang_bundle("hipv4", |bundler| bundler.arg("--bundle-align=8"))
    );
}

#[test]
fn clang_lists_and_unbundles_ours() {
    let folder = tempfile::tempdir().unwrap();
    let bundle = folder.path().join("k.hipfb");
    for packaging in [
        Packaging::default(),
        Packaging::default().compression(Compression::Zstd),
        Packaging::default().compression(Compression::Zlib),
    ] {
        MODULE.with_packaging(packaging).save(&bundle).unwrap();
        let bundler = || {
            let mut bundler = llvm_program("clang-offload-bundler");
            bundler.arg("--type=o").arg(format!("--input={}", bundle.display()));
            bundler
        };
        assert_eq!(run_text(bundler().arg("--list")).lines().count(), 4);
        for (target, bytes) in images(&MODULE) {
            assert!(
                run(bundler()
                    .args(["--unbundle", "--output=-"])
                    .arg(format!("--targets=hipv4-amdgcn-amd-amdhsa--{target}")))
                    == bytes,
                "{target}"
            );
        }
    }
}

#[test]
fn we_read_every_form_of_clangs() {
    let compressed = |version: &'static str| {
        clang_bundle("hipv4", |bundler| {
            bundler.arg("--compress").env("COMPRESSED_BUNDLE_FORMAT_VERSION", version)
        })
    };
    let (second, third) = (compressed("2"), compressed("3"));
    assert_eq!((&second[..6], &third[..6]), (&b"CCOB\x02\0"[..], &b"CCOB\x03\0"[..]));
    // Version 1 is version 2 without the total size, and clang no longer writes it.
    let as_first = |second: &[u8]| [b"CCOB\x01\0", &second[6..8], &second[12..]].concat();
    let forms = [
        clang_bundle("hip", |bundler| bundler),
        as_first(&second),
        as_first(&packaged(Packaging::default().compression(Compression::Zlib))),
        second,
        third,
    ];
    for bundle in &forms {
        assert_eq!(images(&Module::from_bytes(bundle.clone()).unwrap()), images(&MODULE));
    }
    let joined: Vec<u8> = forms
        .iter()
        .flat_map(|bundle| [&bundle[..], &vec![0; 4096 - bundle.len() % 4096]].concat())
        .collect();
    assert_eq!(
        images(&Module::from_bytes(joined).unwrap()),
        forms.iter().flat_map(|_| images(&MODULE)).collect::<Vec<_>>()
    );
}

#[test]
fn damage_and_excess_are_named() {
    let (plain, compressed) =
        (MODULE.to_bytes().unwrap(), packaged(Packaging::default().compression(Compression::Zstd)));
    let patched = |bytes: &[u8], offset: usize, patch: &[u8]| {
        [&bytes[..offset], patch, &bytes[offset + patch.len()..]].concat()
    };
    refusal(Module::from_bytes(&plain[..plain.len() - 1]), &["truncated"]);
    refusal(Module::from_bytes(&compressed[..compressed.len() - 1]), &["truncated"]);
    refusal(Module::from_bytes(patched(&compressed, 16, b"12345678")), &["checksum"]);
    refusal(
        Module::from_bytes(patched(&compressed, 12, &[1, 0, 0, 0])),
        &["does not expand to the 1 bytes"],
    );
    refusal(Module::from_bytes(patched(&compressed, 4, &[9])), &["version 9"]);
    assert!(matches!(
        refusal(Module::from_bytes(patched(&plain, 24, &[0xff; 8])), &["bundle entries"]),
        Error::Limit(_)
    ));
    let bomb =
        [&b"CCOB\x03\0\x01\0"[..], &32_u64.to_le_bytes(), &(1_u64 << 40).to_le_bytes(), &[0; 8]]
            .concat();
    assert!(matches!(refusal(Module::from_bytes(bomb), &["decompressed bytes"]), Error::Limit(_)));
    refusal(MODULE.with_packaging(Packaging::default().alignment(0)).to_bytes(), &["power of two"]);
    refusal(Module::open(std::env::current_exe().unwrap()), &["holds no device code"]);
}

#[test]
fn a_host_object_is_elf_or_coff() {
    let object = |packaging| {
        bytes(&program(AMD_STORE, "gfx90a").emit(Format::HostObject).packaging(packaging))
    };
    let elf = object(Packaging::default().host(Host::ElfAarch64).symbol("my_kernels"));
    assert!(
        readelf("--file-header", &elf).contains("AArch64")
            && readelf("--syms", &elf).contains("GLOBAL DEFAULT     1 my_kernels")
    );
    assert!(
        readelf("--sections", &elf)
            .lines()
            .any(|line| line.contains(".hip_fatbin") && line.ends_with("4096"))
    );
    let coff = object(Packaging::default().host(Host::CoffX86_64));
    let listing = on_file(llvm_program("llvm-readobj").args(["--sections", "--symbols"]), &coff);
    assert!(
        ["COFF-x86-64", ".hip_fatbin", "IMAGE_SCN_ALIGN_4096BYTES", "Name: __hip_fatbin"]
            .iter()
            .all(|word| listing.contains(word)),
        "{listing}"
    );
    assert_eq!(
        Module::from_bytes(elf).unwrap().images(),
        Module::from_bytes(coff).unwrap().images()
    );
}
