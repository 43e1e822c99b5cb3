// The host side of a HIP program. It declares the little that it needs of ROCm's headers, and is
// compiled with `--cuda-host-only -fuse-cuid=none`, so that it looks for `__hip_fatbin`.

#include <cstdio>

struct dim3 { unsigned x = 1, y = 1, z = 1; };
extern "C" {
int hipMalloc(void **, unsigned long);
int hipMemcpy(void *, const void *, unsigned long, int kind);
int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *stream);
int __hipPushCallConfiguration(dim3, dim3, unsigned long = 0, void *stream = nullptr);
__attribute__((global)) void k(int *out) {}
}

int main() {
  constexpr int device_to_host = 2;
  int *out, result = 0;
  if (hipMalloc((void **)&out, sizeof result) != 0) return std::puts("There is no AMD GPU to run on."), 0;
  k<<<dim3{}, dim3{}>>>(out);
  hipMemcpy(&result, out, sizeof result, device_to_host);
  std::printf("The kernel says %d.\n", result);
  return result != 42;
}
