//! Builds a kernel in IR, links it against a device library, runs it and saves the picture.

mod kernel;
mod picture;

use clap::Parser;
use gpujit::cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use gpujit::{Engine, Format, Linker, Module, Part, Program, Source, Vendor};
use picture::{HEIGHT, WIDTH};
use std::error::Error;
use std::path::PathBuf;

const BLOCK: u32 = 16;

#[derive(Parser)]
struct Arguments {
    /// The picture: a PNG, or a DDS file if the name says so
    #[arg(default_value = "mandelbrot.png")]
    output: PathBuf,
    /// A device library that defines `mandelbrot`, such as one from `nvcc -rdc=true -lib`
    #[arg(long)]
    library: Option<PathBuf>,
    #[arg(long, default_value = "nvjitlink", value_parser = ["nvjitlink", "driver"])]
    linker: String,
    #[arg(long, value_name = "FILE")]
    save_ir: Option<PathBuf>,
    #[arg(long, value_name = "FILE")]
    save_ptx: Option<PathBuf>,
    #[arg(long, value_name = "FILE")]
    save_cubin: Option<PathBuf>,
}

fn main() {
    if let Err(error) = run(&Arguments::parse()) {
        eprintln!("error: {error}");
        std::process::exit(1);
    }
}

fn run(arguments: &Arguments) -> Result<(), Box<dyn Error>> {
    let gpus = Engine::global().devices(Vendor::Nvidia);
    let target = gpus.iter().flatten().next().map_or("sm_90".to_owned(), ToString::to_string);
    let part = |source| Program::new().add_module(source).target(&target).relocatable();

    let (source, text) = kernel::build()?;
    let kernel = part(source).emit(Format::Ptx).compile()?;
    let library: Part = match &arguments.library {
        Some(path) => Source::file(path)?.into(),
        None => part(Source::cuda("library.cu", include_str!("library.cu"))).compile()?.into(),
    };
    let module = Linker::new().add(&kernel).add(library).backend(&arguments.linker).link()?;

    for (path, bytes) in [
        (&arguments.save_ir, text.into_bytes()),
        (&arguments.save_ptx, kernel.to_bytes()?),
        (&arguments.save_cubin, module.to_bytes()?),
    ] {
        path.iter().try_for_each(|path| std::fs::write(path, &bytes))?;
    }
    print!("{module}");
    match gpus {
        Ok(_) => {
            picture::save(&arguments.output, &draw(&module)?)?;
            println!("Wrote {}.", arguments.output.display());
        }
        Err(why) => println!("Stopping after the link: {why}."),
    }
    Ok(())
}

#[allow(unsafe_code)]
fn draw(module: &Module) -> Result<Vec<f32>, Box<dyn Error>> {
    let context = CudaContext::new(0)?;
    let (stream, kernel) =
        (context.default_stream(), module.load(&context)?.load_function("draw")?);
    let mut image = stream.alloc_zeros::<f32>((4 * WIDTH * HEIGHT) as usize)?;
    let config = LaunchConfig {
        grid_dim: (WIDTH / BLOCK, HEIGHT / BLOCK, 1),
        block_dim: (BLOCK, BLOCK, 1),
        shared_mem_bytes: 0,
    };
    // SAFETY: the kernel takes one pointer, and writes four floats for each thread.
    unsafe { stream.launch_builder(&kernel).arg(&mut image).launch(config) }?;
    Ok(stream.clone_dtoh(&image)?)
}
