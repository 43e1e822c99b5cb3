//! A host that links LLVM 19, and so builds gpujit without LLVM.

use gpujit::{Engine, Format, Program};
use llvm_sys::core::*;
use std::error::Error;
use std::ffi::CStr;
use std::ptr::null_mut;

const KERNEL: &str = "define CONVENTION void @scale(ptr addrspace(1) %p, i32 %n) {
  %m = mul i32 %n, 3
  store i32 %m, ptr addrspace(1) %p
  ret void
}";

const TYPED: &str = r#"target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"
define void @typed(i32* %p) {
  store i32 42, i32* %p
  ret void
}
!nvvm.annotations = !{!0}
!0 = !{void (i32*)* @typed, !"kernel", i32 1}
"#;

/// Bitcode from the host's own LLVM.
fn bitcode(convention: &str) -> Vec<u8> {
    let text = KERNEL.replace("CONVENTION", convention);
    let (mut module, mut message) = (null_mut(), null_mut());
    // SAFETY: each pointer is live for its call, and nothing is freed.
    unsafe {
        let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(
            text.as_ptr().cast(),
            text.len(),
            c"k".as_ptr(),
        );
        let failed = llvm_sys::ir_reader::LLVMParseIRInContext(
            LLVMContextCreate(),
            buffer,
            &mut module,
            &mut message,
        );
        assert!(failed == 0, "{:?}", CStr::from_ptr(message));
        let written = llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer(module);
        std::slice::from_raw_parts(LLVMGetBufferStart(written).cast(), LLVMGetBufferSize(written))
            .to_vec()
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    // With no worker, IR in libNVVM's own dialect goes to it as it is.
    let alone = Program::new().add_module(TYPED).target("sm_90").compile()?;
    assert_eq!(alone.kernels()[0].name, "typed");
    let refusal = Program::new().add_module(bitcode("amdgpu_kernel")).target("gfx90a").compile();
    assert!(refusal.is_err_and(|error| error.to_string().contains("worker")));

    let worker = std::env::args_os().nth(1).ok_or("name a gpujit executable")?;
    let program = Program::new().engine(&Engine::builder().worker_executable(worker).build());
    let nvidia = program.clone().add_module(bitcode("ptx_kernel")).target("sm_90");
    assert_eq!(nvidia.compile()?.kernels()[0].route.as_ref().ok_or("no route")?.backend, "nvvm");
    let special = nvidia.emit(Format::Ptx).jit()?.kernel("scale").arg("n", 1000).compile()?;
    assert!(String::from_utf8(special.to_bytes()?)?.contains("3000"));
    let amd = program.add_module(bitcode("amdgpu_kernel")).targets(["gfx90a", "gfx1100"]);
    assert_eq!(amd.compile()?.images().len(), 2);

    let (mut major, mut minor, mut patch) = (0, 0, 0);
    // SAFETY: the three pointers are valid.
    unsafe { LLVMGetVersion(&mut major, &mut minor, &mut patch) };
    println!("All this ran beside LLVM {major}.");
    Ok(())
}
