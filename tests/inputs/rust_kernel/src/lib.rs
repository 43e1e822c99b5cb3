//! A kernel that calls into `core`: a bounds check, 128-bit division and a sort.

#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]

use core::arch::nvptx::{_syncthreads, _thread_idx_x};

#[inline(never)]
fn wait() {
    unsafe { _syncthreads() }
}

/// # Safety
///
/// Both pointers lead to `count` numbers.
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn digest(input: *const u64, output: *mut u64, count: usize) {
    let (input, thread) = unsafe { (core::slice::from_raw_parts(input, count), _thread_idx_x() as usize) };
    let mut window = [input[thread], input[(thread + 1) % count], input[(thread + 2) % count]];
    window.sort_unstable();
    wait();
    let quotient = (u128::from(window[2]) << 40) / u128::from(window[0] | 1);
    unsafe { output.add(thread).write(quotient as u64 ^ window[1]) };
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
