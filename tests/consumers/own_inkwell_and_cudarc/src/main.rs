//! An application that has chosen its own inkwell, and its own CUDA version for cudarc.

use cudarc::driver::CudaContext;
use gpujit::{Engine, Program, Source, Vendor};
use inkwell::context::Context;
use std::error::Error;

const PTX_KERNEL: u32 = 71;

fn main() -> Result<(), Box<dyn Error>> {
    let context = Context::create();
    let (ir, builder) = (context.create_module("app"), context.create_builder());
    let kernel = ir.add_function("from_inkwell", context.void_type().fn_type(&[], false), None);
    kernel.set_call_conventions(PTX_KERNEL);
    builder.position_at_end(context.append_basic_block(kernel, ""));
    builder.build_return(None)?;

    // SAFETY: the module is live, and only this thread uses its context.
    let source = unsafe { Source::from_llvm_module(ir.as_mut_ptr()) }?;
    let module = Program::new().add_module(source).compile()?;
    if Engine::global().devices(Vendor::Nvidia).is_ok() {
        module.load(&CudaContext::new(0)?)?.load_function("from_inkwell")?;
    }
    print!("{module}");
    Ok(())
}
