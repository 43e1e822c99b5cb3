//! Seeded property tests for the parsers and writers of the public API.

use crate::common::*;
use gpujit::{Compression, Format, Module, Packaging, Target, Value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::sync::LazyLock;

/// A file of each format that we read.
static FILES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let (nvidia, amd) = (case("lto_host_globals.ll", "sm_90"), program(AMD_STORE, "gfx90a"));
    let compressed = |method| Packaging::default().compression(method).alignment(8);
    let programs = [
        nvidia.clone(),
        nvidia.clone().emit(Format::Ptx),
        nvidia.clone().emit(Format::LtoIr),
        nvidia.target("compute_80").packaging(compressed(Compression::Zstd)),
        amd.clone(),
        amd.clone().emit(Format::Bundle).packaging(Packaging::default().alignment(8)),
        amd.clone().emit(Format::Bundle).packaging(compressed(Compression::Zlib)),
        amd.emit(Format::HostObject).packaging(compressed(Compression::Zstd)),
    ];
    programs.iter().map(bytes).collect()
});

static AMD: LazyLock<Module> = LazyLock::new(|| {
    compile(&program(AMD_STORE, "gfx90a:xnack-").targets(["gfx1100", "gfx9-4-generic:sramecc+"]))
});

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_target_that_parses_prints_as_itself(text in "(sm|SM_|compute_|gfx|)[0-9a-f.é-]{0,5}(-generic)?(:(xnack|sramecc)[+-]?){0,2}") {
        if let Ok(target) = text.parse::<Target>() {
            prop_assert_eq!(target.to_string().parse::<Target>().unwrap(), target);
        }
    }

    #[test]
    fn a_list_parses_as_its_slice(numbers in prop::collection::vec(any::<i16>(), 1..8)) {
        let hex: String = numbers.iter().flat_map(|number| number.to_le_bytes()).map(|byte| format!("{byte:02x}")).collect();
        for text in [format!("i16{numbers:?}"), format!("hex:{hex}")] {
            prop_assert_eq!(text.parse::<Value>().unwrap(), Value::from(&numbers[..]));
        }
    }

    #[test]
    fn a_damaged_file_gives_images_or_an_error(file in any::<prop::sample::Index>(), edits in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..6), cut in any::<Option<prop::sample::Index>>()) {
        let mut bytes = file.get(&FILES).clone();
        edits.iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
        bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(bytes.len())));
        match Module::from_bytes(bytes) {
            Ok(module) => prop_assert!(!module.images().is_empty() && !module.to_string().is_empty()),
            Err(error) => prop_assert!(error.report().is_some_and(|report| report.message.starts_with("input: "))),
        }
    }

    #[test]
    fn a_bundle_reads_back_as_it_was_written(shift in 0..13_u32, compression in prop::option::of(prop::sample::select(vec![Compression::Zlib, Compression::Zstd]))) {
        let packaging = compression.into_iter().fold(Packaging::default().alignment(1 << shift), Packaging::compression);
        let again = Module::from_bytes(AMD.with_packaging(packaging).to_bytes().unwrap()).unwrap();
        prop_assert!(again.images().iter().map(|image| (image.target(), image.bytes())).eq(AMD.images().iter().map(|image| (image.target(), image.bytes()))));
    }
}

#[test]
fn targets_may_be_typed_loosely() {
    for text in ["sm_90", "SM_90", "sm90", "9.0", " 90 ", "sm-90"] {
        assert_eq!(text.parse::<Target>().unwrap().to_string(), "sm_90");
    }
    for text in ["", "9", "sm_", "sm_80a", "sm_90f", "9.00", "gfx", "gfx90a:xnack", "sm_90:xnack+"]
    {
        refusal(text.parse::<Target>(), &["is not a target"]);
    }
}
