// Thirty-six kernels of six kinds, with the few declarations that they need of ROCm's headers.

#define DEVICE __attribute__((device))
#define KERNEL extern "C" __attribute__((global)) void
#define SHARED __attribute__((shared))
#define THREAD __builtin_amdgcn_workitem_id_x()
#define BLOCK __builtin_amdgcn_workgroup_id_x()
#define INDEX (BLOCK * 256 + THREAD)

extern "C" DEVICE float __ocml_tanh_f32(float), __ocml_exp_f32(float);

DEVICE inline void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

DEVICE inline unsigned long strided(unsigned long index, unsigned rank, const unsigned long *shape) {
  unsigned long offset = 0;
  for (int axis = rank - 1; axis >= 0; axis--) {
    offset += index % shape[axis] * shape[rank + axis];
    index /= shape[axis];
  }
  return offset;
}

template <class T> DEVICE T block_sum(T value) {
  SHARED T partial[256];
  partial[THREAD] = value;
  for (unsigned half = 128; half > 0; half /= 2) {
    barrier();
    if (THREAD < half) partial[THREAD] += partial[THREAD + half];
  }
  barrier();
  return partial[0];
}

template <class T> DEVICE void tiled_product(const T *a, const T *b, T *c, unsigned n) {
  SHARED T left[16][16], right[16][16];
  unsigned x = THREAD % 16, y = THREAD / 16, row = BLOCK / (n / 16) * 16 + y, column = BLOCK % (n / 16) * 16 + x;
  T sum = 0;
  for (unsigned tile = 0; tile < n; tile += 16) {
    left[y][x] = a[row * n + tile + x];
    right[y][x] = b[(tile + y) * n + column];
    barrier();
    for (unsigned k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
    barrier();
  }
  c[row * n + column] = sum;
}

#define KERNELS(T, name)                                                                               \
  KERNEL affine_##name(const T *in, T *out, unsigned rank, const unsigned long *shape, T a, T b) {     \
    out[INDEX] = in[strided(INDEX, rank, shape)] * a + b;                                              \
  }                                                                                                    \
  KERNEL gelu_##name(const T *in, T *out) {                                                            \
    float x = in[INDEX];                                                                               \
    out[INDEX] = 0.5f * x * (1 + __ocml_tanh_f32(0.79788f * (x + 0.044715f * x * x * x)));             \
  }                                                                                                    \
  KERNEL softmax_##name(const T *in, T *out, unsigned n) {                                             \
    float sum = 0;                                                                                     \
    for (unsigned i = THREAD; i < n; i += 256) sum += __ocml_exp_f32(in[BLOCK * n + i]);               \
    sum = block_sum(sum);                                                                              \
    for (unsigned i = THREAD; i < n; i += 256) out[BLOCK * n + i] = __ocml_exp_f32(in[BLOCK * n + i]) / sum; \
  }                                                                                                    \
  KERNEL sum_##name(const T *in, T *out, unsigned n) {                                                 \
    T sum = 0;                                                                                         \
    for (unsigned i = THREAD; i < n; i += 256) sum += in[BLOCK * n + i];                               \
    out[BLOCK] = block_sum(sum);                                                                       \
  }                                                                                                    \
  KERNEL product_##name(const T *a, const T *b, T *c, unsigned n) { tiled_product(a, b, c, n); }       \
  KERNEL stencil_##name(const T *in, const T *weights, T *out, int width, int radius) {                \
    T sum = 0;                                                                                         \
    for (int dy = -radius; dy <= radius; dy++)                                                         \
      for (int dx = -radius; dx <= radius; dx++)                                                       \
        sum += in[INDEX + dy * width + dx] * weights[(dy + radius) * (2 * radius + 1) + dx + radius];  \
    out[INDEX] = sum;                                                                                  \
  }

KERNELS(float, f32)
KERNELS(double, f64)
KERNELS(_Float16, f16)
KERNELS(int, i32)
KERNELS(long, i64)
KERNELS(unsigned char, u8)
