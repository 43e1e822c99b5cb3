//! Target names, and the values of `--arg`.
#![no_main]

use gpujit::{Target, Value};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(target) = text.parse::<Target>() {
        assert_eq!(target.to_string().parse::<Target>().ok(), Some(target));
    }
    drop(text.parse::<Value>());
});
