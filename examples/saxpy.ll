declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define ptx_kernel void @saxpy(float %a, ptr %x, ptr %y) {
  %i = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %xi = getelementptr float, ptr %x, i32 %i
  %yi = getelementptr float, ptr %y, i32 %i
  %xv = load float, ptr %xi
  %yv = load float, ptr %yi
  %sum = call float @llvm.fma.f32(float %a, float %xv, float %yv)
  store float %sum, ptr %yi
  ret void
}
