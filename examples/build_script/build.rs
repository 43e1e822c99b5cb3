//! Compiles the kernels when the crate is built.

use gpujit::{Program, Source};
use std::error::Error;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("Cargo sets OUT_DIR")?);
    let for_gpus = |file, targets: [&str; 2]| {
        Source::file(file).map(|source| Program::new().add_module(source).targets(targets))
    };
    let programs = [
        for_gpus("src/fill.ll", ["gfx90a", "gfx1100"])?,
        for_gpus("src/fill.cu", ["sm_80", "compute_80"])?,
    ];
    for (module, name) in
        Program::compile_all(&programs).into_iter().zip(["fill.hipfb", "fill.fatbin"])
    {
        let module = module?;
        module.save(out.join(name))?;
        module
            .dependencies()
            .iter()
            .for_each(|file| println!("cargo::rerun-if-changed={}", file.display()));
    }
    Ok(())
}
