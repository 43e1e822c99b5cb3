// A device library, as someone else's build would ship it.

extern "C" __device__ int triple(int x) { return 3 * x; }
extern "C" __global__ void library_kernel(int *out) { *out = triple(*out); }
