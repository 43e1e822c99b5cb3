//! Takes IR for nine AMD GPUs to a linked HIP executable.
//!
//! `cargo run --example hip_executable -- FOLDER` needs `clang++-22` and `libamdhip64`.

use gpujit::{Module, Program};
use std::error::Error;
use std::path::PathBuf;
use std::process::Command;

const IR: &str = "define amdgpu_kernel void @k(ptr addrspace(1) %out) {
                    store i32 42, ptr addrspace(1) %out
                    ret void
                  }";
const GPUS: [&str; 9] =
    ["gfx803", "gfx900", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"];

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("name a folder for the output")?);
    std::fs::create_dir_all(&folder)?;

    Program::new().add_module(IR).targets(GPUS).compile()?.save(folder.join("device.o"))?;

    std::fs::write(folder.join("host.hip"), include_str!("host.hip"))?;
    for arguments in [
        "-x hip --cuda-host-only -fuse-cuid=none -nogpuinc -fPIC -c host.hip",
        "host.o device.o -lamdhip64 -o program",
    ] {
        if !Command::new("clang++-22")
            .args(arguments.split(' '))
            .current_dir(&folder)
            .status()?
            .success()
        {
            return Err(format!("clang++-22 {arguments} failed").into());
        }
    }
    print!(
        "{} holds:\n{}",
        folder.join("program").display(),
        Module::open(folder.join("program"))?
    );
    Ok(())
}
