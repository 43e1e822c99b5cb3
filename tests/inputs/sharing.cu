// Kernels that splitting could get wrong. The filler makes the module large enough to be split.

extern "C" {
__device__ int counter;
__constant__ int offset = 5;
__device__ int host_only = 77;
}
static __device__ int hidden_total;
static __device__ const int squares[4] = {0, 1, 4, 9};

using Step = int (*)(int);
__device__ Step chosen;
__device__ __noinline__ int twice(int x) { return 2 * x; }
__device__ __noinline__ int thrice(int x) { return 3 * x; }
__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

#define KERNEL extern "C" __global__ void
KERNEL a_count(int *out) { *out = ++counter + (hidden_total += 10); }
KERNEL z_count(int *out) { *out = counter + hidden_total + offset; }
KERNEL a_choose(int *out) { chosen = *out ? twice : thrice; *out = 1; }
KERNEL z_call(int *out) { *out = chosen(7) + 100 * (chosen == thrice); }
KERNEL recurse(int *out) { *out = fibonacci(10 + *out) + squares[*out + 3]; }
KERNEL allocate(int *out) {
  volatile int *cell = (int *)malloc(4);
  *cell = 41;
  *out = *cell + printf("from the GPU: %d\n", *cell);
  free((void *)cell);
}

template <int N> __device__ __forceinline__ float churn(float x) { return churn<N - 1>(x * x + N) / (x + 3); }
template <> __device__ __forceinline__ float churn<0>(float x) { return x; }
#define FILLER(name) KERNEL name(float *p) { *p = churn<40>(*p) + offset + squares[threadIdx.x]; }
FILLER(b) FILLER(d) FILLER(f) FILLER(h) FILLER(m) FILLER(p) FILLER(t) FILLER(w)
