//! Small IR that many tests start from.

/// A kernel `k` that stores 42.
pub const STORE: &str =
    "define ptx_kernel void @k(ptr %p) {\n  store i32 42, ptr %p\n  ret void\n}\n";
/// The same for AMD.
pub const AMD_STORE: &str = "define amdgpu_kernel void @k(ptr addrspace(1) %p) {\n  store i32 42, ptr addrspace(1) %p\n  ret void\n}\n";

/// A module of `count` kernels that are each heavy enough to be a piece's fair share.
pub fn many_kernels(count: usize, edited: Option<usize>) -> String {
    let kernel = |index: usize| {
        let first = if edited == Some(index) { 9999 } else { index };
        let steps: String = (0..200)
            .map(|step| {
                format!(
                    "  %m{step} = mul i32 %x{step}, %x{step}\n  %x{} = xor i32 %m{step}, {}\n",
                    step + 1,
                    first + step
                )
            })
            .collect();
        format!(
            "define ptx_kernel void @k{index}(ptr %p) {{\n  %x0 = load i32, ptr %p\n{steps}  store i32 %x200, ptr %p\n  ret void\n}}\n"
        )
    };
    (0..count).map(kernel).collect()
}
