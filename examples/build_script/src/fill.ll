declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @fill(ptr addrspace(1) %out, float %value) {
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %cell = getelementptr float, ptr addrspace(1) %out, i32 %i
  store float %value, ptr addrspace(1) %cell
  ret void
}
