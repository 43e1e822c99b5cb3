//! Times one kernel as it is, and with its run-time values folded in.

use gpujit::cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use gpujit::{Engine, Module, Program, Vendor};
use std::error::Error;
use std::time::{Duration, Instant};

/// Each thread steps a random-number generator `rounds` times, modulo `modulus`.
const IR: &str = r#"
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()

define ptx_kernel void @scramble(ptr %out, i32 %rounds, i64 %modulus) {
entry:
  %lane = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %start = mul i32 %block, %size
  %thread = add i32 %start, %lane
  %seed = zext i32 %thread to i64
  br label %step
step:
  %round = phi i32 [ 0, %entry ], [ %next.round, %step ]
  %state = phi i64 [ %seed, %entry ], [ %next.state, %step ]
  %product = mul i64 %state, 48271
  %next.state = urem i64 %product, %modulus
  %next.round = add i32 %round, 1
  %again = icmp slt i32 %next.round, %rounds
  br i1 %again, label %step, label %done
done:
  %place = getelementptr i64, ptr %out, i32 %thread
  store i64 %next.state, ptr %place
  ret void
}"#;
const THREADS: u32 = 1 << 24;

fn main() -> Result<(), Box<dyn Error>> {
    let (rounds, modulus) = (16_i32, 2_147_483_647_u64);

    let jit = Program::new().add_module(IR).jit()?;
    let general = jit.kernel("scramble").compile()?;
    let special = jit
        .kernel("scramble")
        .arg("rounds", rounds)
        .arg("modulus", modulus)
        .block_size([256, 1, 1])
        .compile()?;

    special
        .foldings()
        .iter()
        .for_each(|folding| println!("{}: {} uses folded", folding.subject, folding.folded));
    if let Err(why) = Engine::global().devices(Vendor::Nvidia) {
        println!("Nothing is timed: {why}.");
        return Ok(());
    }
    let ((before, expected), (after, result)) =
        (run(&general, rounds, modulus)?, run(&special, rounds, modulus)?);
    assert!(result == expected, "the results differ");
    println!(
        "general {before:.1?}, specialized {after:.1?}: {:.1} times as fast",
        before.div_duration_f64(after)
    );
    Ok(())
}

/// Both modules are launched in the same way.
#[allow(unsafe_code)]
fn run(module: &Module, rounds: i32, modulus: u64) -> Result<(Duration, Vec<u64>), Box<dyn Error>> {
    let context = CudaContext::new(0)?;
    let (stream, kernel) =
        (context.default_stream(), module.load(&context)?.load_function("scramble")?);
    let mut out = stream.alloc_zeros::<u64>(THREADS as usize)?;
    let config = LaunchConfig {
        grid_dim: (THREADS / 256, 1, 1),
        block_dim: (256, 1, 1),
        shared_mem_bytes: 0,
    };
    let mut best = Duration::MAX;
    for _ in 0..10 {
        let start = Instant::now();
        // SAFETY: the arguments are the kernel's, and `out` has an element for each thread.
        unsafe {
            stream.launch_builder(&kernel).arg(&mut out).arg(&rounds).arg(&modulus).launch(config)
        }?;
        stream.synchronize()?;
        best = best.min(start.elapsed());
    }
    Ok((best, stream.clone_dtoh(&out)?))
}
