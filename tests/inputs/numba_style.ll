; LLVM 7 IR as Numba writes it: typed pointers, and intrinsics that only libNVVM has.
target triple = "nvptx64-nvidia-cuda"

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare { i32, i1 } @llvm.nvvm.shfl.sync.i32(i32, i32, i32, i32, i32)
declare void @llvm.nvvm.barrier0()
declare double @__nv_cos(double)

define void @rotate(i32* %out) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %pair = call { i32, i1 } @llvm.nvvm.shfl.sync.i32(i32 -1, i32 3, i32 %thread, i32 1, i32 31)
  %other = extractvalue { i32, i1 } %pair, 0
  call void @llvm.nvvm.barrier0()
  %zero = sitofp i32 0 to double
  %one = call double @__nv_cos(double %zero)
  %step = fptosi double %one to i32
  %sum = add i32 %other, %step
  %place = getelementptr i32, i32* %out, i32 %thread
  store i32 %sum, i32* %place
  ret void
}

!nvvm.annotations = !{!0}
!0 = !{void (i32*)* @rotate, !"kernel", i1 true}
