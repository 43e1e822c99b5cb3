//! A compiler for array expressions, which embeds gpujit.
//!
//! `cargo run --features cuda --example array_language -- "sqrt(a) * 2 + b / 4" arrays.hipfb`

mod generate;
mod parse;

use generate::BLOCK_SIZE;
use gpujit::cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use gpujit::{Engine, Module, Program, Vendor};
use std::error::Error;

const LENGTH: u32 = 1000;

fn main() {
    gpujit::enable_workers();
    if let Err(error) = compile_and_run() {
        eprintln!("error: {error}");
        std::process::exit(1);
    }
}

fn compile_and_run() -> Result<(), Box<dyn Error>> {
    let text = std::env::args().nth(1).ok_or("usage: array_language EXPRESSION [AMD_BUNDLE]")?;
    let expression = parse::parse(&text)?;

    if let Some(bundle) = std::env::args_os().nth(2) {
        let for_amd = Program::new()
            .add_module(generate::kernel(&expression, Vendor::Amd)?)
            .targets(["gfx90a", "gfx942", "gfx11-generic"]);
        for_amd.launch_bounds(BLOCK_SIZE, None).compile()?.save(&bundle)?;
        println!("Wrote {} for AMD.", bundle.display());
    }

    let jit = Program::new().add_module(generate::kernel(&expression, Vendor::Nvidia)?).jit()?;
    let module =
        jit.kernel("evaluate").arg("length", LENGTH).block_size([BLOCK_SIZE, 1, 1]).compile()?;
    match Engine::global().devices(Vendor::Nvidia) {
        Ok(_) => println!("{:?} ...", &run(&module, expression.arrays().len())?[..5]),
        Err(why) => println!("{module}It is not run: {why}."),
    }
    Ok(())
}

/// The first array counts 0, 1, 2, the second 0, 2, 4, and so on.
#[allow(unsafe_code)]
fn run(module: &Module, array_count: usize) -> Result<Vec<f32>, Box<dyn Error>> {
    let context = CudaContext::new(0)?;
    let (stream, kernel) =
        (context.default_stream(), module.load(&context)?.load_function("evaluate")?);
    let counting = |step: usize| {
        stream.clone_htod(&(0..LENGTH).map(|index| index as f32 * step as f32).collect::<Vec<_>>())
    };
    let arrays = (1..=array_count).map(counting).collect::<Result<Vec<_>, _>>()?;
    let mut out = stream.alloc_zeros::<f32>(LENGTH as usize)?;
    let mut launch = stream.launch_builder(&kernel);
    arrays.iter().fold(launch.arg(&LENGTH).arg(&mut out), |launch, array| launch.arg(array));
    let config = LaunchConfig {
        grid_dim: (LENGTH.div_ceil(BLOCK_SIZE), 1, 1),
        block_dim: (BLOCK_SIZE, 1, 1),
        shared_mem_bytes: 0,
    };
    // SAFETY: the arguments are the kernel's, and each array has `LENGTH` elements.
    unsafe { launch.launch(config) }?;
    Ok(stream.clone_dtoh(&out)?)
}
