//! Runs and times launches through cudarc.

#![allow(unsafe_code)]

use crate::launch::{Arg, Launch};
use cudarc::driver::sys::CUevent_flags;
use cudarc::driver::{
    CudaContext, CudaFunction, CudaModule, CudaSlice, CudaStream, DevicePtr, DriverError,
    LaunchConfig, PushKernelArg,
};
use std::sync::Arc;

/// The first GPU.
pub fn context() -> Arc<CudaContext> {
    CudaContext::new(0).expect("an NVIDIA GPU")
}

/// Loads a cubin that another compiler made.
pub fn load(cubin: Vec<u8>) -> Arc<CudaModule> {
    context().load_module(cudarc::nvrtc::Ptx::from_binary(cubin)).expect("a loadable cubin")
}

/// A launch with its buffers on the GPU.
pub struct Staged<'a> {
    launch: &'a Launch,
    stream: Arc<CudaStream>,
    /// What the kernel is passed for each argument.
    values: Vec<Vec<u8>>,
    outputs: Vec<CudaSlice<u8>>,
    _inputs: Vec<CudaSlice<u8>>,
}

impl<'a> Staged<'a> {
    /// Uploads the arguments.
    pub fn new(launch: &'a Launch) -> Self {
        let stream = context().default_stream();
        let (mut values, mut outputs, mut inputs) = (Vec::new(), Vec::new(), Vec::new());
        for (seed, arg) in (1..).zip(&launch.args) {
            if arg.is_buffer() {
                let buffer = stream.clone_htod(&arg.bytes(seed)).expect("GPU memory");
                values.push(buffer.device_ptr(&stream).0.to_le_bytes().to_vec());
                if matches!(arg, Arg::Output(_)) { &mut outputs } else { &mut inputs }.push(buffer);
            } else {
                values.push(arg.bytes(seed));
            }
        }
        Self { launch, stream, values, outputs, _inputs: inputs }
    }

    /// Starts the kernel, and does not wait for it.
    pub fn start(&self, function: &CudaFunction) -> Result<(), DriverError> {
        let Launch { grid, block, shared, .. } = *self.launch;
        let mut builder = self.stream.launch_builder(function);
        // The driver reads as many bytes from each address as the kernel's parameter has.
        self.values.iter().for_each(|value| _ = builder.arg(&value[0]));
        // SAFETY: each launch is written for its kernel's signature and sizes.
        unsafe {
            builder.launch(LaunchConfig {
                grid_dim: grid.into(),
                block_dim: block.into(),
                shared_mem_bytes: shared,
            })
        }
        .map(drop)
    }

    /// Runs the kernel of `module` on cleared outputs, and returns them joined.
    #[track_caller]
    pub fn run(&mut self, module: &Arc<CudaModule>) -> Vec<u8> {
        self.outputs
            .iter_mut()
            .for_each(|output| self.stream.memset_zeros(output).expect("a cleared buffer"));
        self.start(&module.load_function(&self.launch.kernel).expect("the kernel"))
            .expect("a launch");
        self.stream
            .synchronize()
            .unwrap_or_else(|error| panic!("{} failed: {error}", self.launch.kernel));
        self.outputs
            .iter()
            .flat_map(|output| self.stream.clone_dtoh(output).expect("a result"))
            .collect()
    }

    /// The median time of each module's kernel in microseconds. They take turns, so that a drift
    /// of the clocks falls on all alike.
    pub fn time(&self, modules: &[&Arc<CudaModule>]) -> Vec<f64> {
        const ROUNDS: usize = 15;
        const LAUNCHES: u16 = 4;
        let functions: Vec<_> = modules
            .iter()
            .map(|module| module.load_function(&self.launch.kernel).expect("the kernel"))
            .collect();
        let event =
            || self.stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT)).expect("an event");
        let mut samples = vec![Vec::new(); modules.len()];
        for _ in 0..ROUNDS {
            for (function, samples) in functions.iter().zip(&mut samples) {
                self.start(function).expect("a launch");
                let start = event();
                (0..LAUNCHES).for_each(|_| self.start(function).expect("a launch"));
                samples.push(
                    f64::from(start.elapsed_ms(&event()).expect("a time")) * 1e3
                        / f64::from(LAUNCHES),
                );
            }
        }
        samples.into_iter().map(crate::median).collect()
    }
}

/// Stages and runs one launch.
#[track_caller]
pub fn run(module: &Arc<CudaModule>, launch: &Launch) -> Vec<u8> {
    Staged::new(launch).run(module)
}

/// Panics unless two outputs are equal, or are floats that differ by rounding.
#[track_caller]
pub fn assert_close(kernel: &str, ours: &[u8], theirs: &[u8]) {
    assert!(theirs.iter().any(|byte| *byte != 0), "{kernel} wrote nothing");
    if ours == theirs {
        return;
    }
    let floats = |bytes| {
        crate::launch::words(bytes)
            .into_iter()
            .map(|word| f64::from(f32::from_bits(word)))
            .collect::<Vec<_>>()
    };
    let (ours, theirs) = (floats(ours), floats(theirs));
    let scale = theirs.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
    let worst = ours
        .iter()
        .zip(&theirs)
        .map(|(our, their)| (our - their).abs())
        .max_by(f64::total_cmp)
        .unwrap_or(f64::NAN);
    assert!(
        ours.len() == theirs.len() && worst <= scale * 1e-5,
        "{kernel} is off by {worst} in values up to {scale}"
    );
}
