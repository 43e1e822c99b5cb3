//! Small IR that many tests start from.

/// A kernel `k` that stores 42.
pub const STORE: &str =
    "define ptx_kernel void @k(ptr %p) {\n  store i32 42, ptr %p\n  ret void\n}\n";
/// The same for AMD.
pub const AMD_STORE: &str = "define amdgpu_kernel void @k(ptr addrspace(1) %p) {\n  store i32 42, ptr addrspace(1) %p\n  ret void\n}\n";

/// A kernel `k` that widens the negation, the magnitude and the saturated negation of an `i16`.
pub const SHORT_NEGATIONS: &str = "define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load i16, ptr %in
  %negated = sub i16 0, %x
  %magnitude = call i16 @llvm.abs.i16(i16 %x, i1 false)
  %saturated = call i16 @llvm.ssub.sat.i16(i16 0, i16 %x)
  %a = sext i16 %negated to i32
  %b = sext i16 %magnitude to i32
  %c = sext i16 %saturated to i32
  %second = getelementptr i32, ptr %out, i32 1
  %third = getelementptr i32, ptr %out, i32 2
  store i32 %a, ptr %out
  store i32 %b, ptr %second
  store i32 %c, ptr %third
  ret void
}";

/// IR and CUDA C++ that widen one such negation, which forms only once both are optimized as one.
pub const SHORT_NEGATION_ACROSS_LANGUAGES: (&str, &str) = (
    "declare i16 @minus(i16, i16)
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load i16, ptr %in
  %negated = call i16 @minus(i16 0, i16 %x)
  %wide = sext i16 %negated to i32
  store i32 %wide, ptr %out
  ret void
}",
    "extern \"C\" __device__ short minus(short a, short b) { return a - b; }",
);

/// PTX that widens one such magnitude, under a guard.
pub const SHORT_NEGATION_PTX: &str = ".version 8.0
.target sm_90
.address_size 64
.visible .entry k(.param .u64 in, .param .u64 out) {
  .reg .u64 %from, %to; .reg .s16 %x; .reg .s32 %wide; .reg .pred %negative;
  ld.param.u64 %from, [in]; ld.param.u64 %to, [out];
  ld.s16 %x, [%from];
  setp.lt.s16 %negative, %x, 0;
  @%negative abs.s16 %x, %x;
  cvt.s32.s16 %wide, %x;
  st.s32 [%to], %wide;
  ret;
}
";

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
