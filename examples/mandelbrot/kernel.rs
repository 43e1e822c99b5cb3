//! Builds the kernel with LLVM's IR builder, as a compiler would.

#![allow(unsafe_code)]

use gpujit::Source;
use gpujit::llvm_sys::LLVMCallConv;
use gpujit::llvm_sys::core::*;
use std::ffi::CStr;

/// `void draw(float *image) { mandelbrot(image); }`, as a source and as text.
pub fn build() -> gpujit::Result<(Source, String)> {
    // SAFETY: every handle comes from this context, which no other thread has, and none is used
    // after it is disposed of.
    unsafe {
        let context = LLVMContextCreate();
        let module = LLVMModuleCreateWithNameInContext(c"draw".as_ptr(), context);
        LLVMSetTarget(module, c"nvptx64-nvidia-cuda".as_ptr());
        let mut parameters = [LLVMPointerTypeInContext(context, 0)];
        let signature =
            LLVMFunctionType(LLVMVoidTypeInContext(context), parameters.as_mut_ptr(), 1, 0);
        let mandelbrot = LLVMAddFunction(module, c"mandelbrot".as_ptr(), signature);
        let kernel = LLVMAddFunction(module, c"draw".as_ptr(), signature);
        LLVMSetFunctionCallConv(kernel, LLVMCallConv::LLVMPTXKernelCallConv as u32);

        let builder = LLVMCreateBuilderInContext(context);
        LLVMPositionBuilderAtEnd(
            builder,
            LLVMAppendBasicBlockInContext(context, kernel, c"entry".as_ptr()),
        );
        LLVMBuildCall2(
            builder,
            signature,
            mandelbrot,
            [LLVMGetParam(kernel, 0)].as_mut_ptr(),
            1,
            c"".as_ptr(),
        );
        LLVMBuildRetVoid(builder);

        let source = Source::from_llvm_module(module);
        let printed = LLVMPrintModuleToString(module);
        let text = CStr::from_ptr(printed).to_string_lossy().into_owned();
        LLVMDisposeMessage(printed);
        LLVMDisposeBuilder(builder);
        LLVMContextDispose(context);
        Ok((source?, text))
    }
}
