//! Loading into a cudarc context.

use crate::target::Sm;
use crate::{Error, Format, Module, Result};
use cudarc::driver::{CudaContext, CudaModule, DriverError};
use cudarc::nvrtc::Ptx;
use std::sync::Arc;

impl Module {
    /// Loads the image that suits the context's GPU. As with any cudarc call, the context
    /// becomes this thread's current one.
    ///
    /// ```no_run
    /// # let ir = "";
    /// let context = gpujit::cudarc::driver::CudaContext::new(0)?;
    /// let module = gpujit::Program::new().add_module(ir).compile()?;
    /// let kernel = module.load(&context)?.load_function("saxpy")?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn load(&self, context: &Arc<CudaContext>) -> Result<Arc<CudaModule>> {
        let refused = |error: DriverError| {
            Error::Device(format!("the NVIDIA driver does not load the module: {error}"))
        };
        let (major, minor) = context.compute_capability().map_err(refused)?;
        let image = self.loadable_image(&Sm::device(major as u32, minor as u32).into())?;
        let terminator: &[u8] = if image.format() == Format::Ptx { &[0] } else { &[] };
        context.load_module(Ptx::from_binary([image.bytes(), terminator].concat())).map_err(refused)
    }
}
