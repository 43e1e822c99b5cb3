//! Bundles, fatbins, host files and the metadata of every kind of image.
#![no_main]

use gpujit::Module;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(module) = Module::from_bytes(bytes) {
        assert!(!module.to_string().is_empty());
        module.images().iter().for_each(|image| assert!(!image.bytes().is_empty()));
    }
});
