// Small kernels of different kinds, whose sizes and modes arrive at run time.

#define KERNEL extern "C" __global__ void
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

KERNEL convolve(const float *in, const float *weights, float *out, int width, int height, int radius) {
  int x = INDEX % width, y = INDEX / width;
  float sum = 0;
  for (int dy = -radius; dy <= radius; dy++)
    for (int dx = -radius; dx <= radius; dx++) {
      int column = min(max(x + dx, 0), width - 1), row = min(max(y + dy, 0), height - 1);
      sum += in[row * width + column] * weights[(dy + radius) * (2 * radius + 1) + dx + radius];
    }
  out[INDEX] = sum;
}

KERNEL permute(const float *in, float *out, int rank, const unsigned long *shape) {
  unsigned rest = INDEX, source = 0;
  for (int axis = rank - 1; axis >= 0; axis--) {
    source += rest % shape[axis] * shape[rank + axis];
    rest /= shape[axis];
  }
  out[INDEX] = in[source];
}

KERNEL matrix_power(const float *in, float *out, int n, int power) {
  float base[16], result[16], next[16];
  for (int i = 0; i < n * n; i++) base[i] = result[i] = in[INDEX * n * n + i];
  for (int step = 1; step < power; step++) {
    for (int row = 0; row < n; row++)
      for (int column = 0; column < n; column++) {
        float sum = 0;
        for (int k = 0; k < n; k++) sum += result[row * n + k] * base[k * n + column];
        next[row * n + column] = sum;
      }
    for (int i = 0; i < n * n; i++) result[i] = next[i];
  }
  for (int i = 0; i < n * n; i++) out[INDEX * n * n + i] = result[i];
}

KERNEL polynomial(const float *in, const float *coefficients, float *out, int degree) {
  float x = in[INDEX], value = 0;
  for (int i = degree; i >= 0; i--) value = value * x + coefficients[i];
  out[INDEX] = value;
}

KERNEL pool(const float *in, float *out, int width, int window, int mode) {
  int x = INDEX % width, y = INDEX / width;
  float value = mode == 0 ? -1e30f : 0;
  for (int dy = 0; dy < window; dy++)
    for (int dx = 0; dx < window; dx++) {
      float next = in[min(y + dy, width - 1) * width + min(x + dx, width - 1)];
      value = mode == 0 ? fmaxf(value, next) : mode == 1 ? value + next : value + next * next;
    }
  out[INDEX] = mode == 0 ? value : value / (window * window);
}

KERNEL saxpy(const float *x, const float *y, float *out, float a, int n) {
  if (INDEX < n) out[INDEX] = a * x[INDEX] + y[INDEX];
}

KERNEL hash_rounds(unsigned *out, int rounds, unsigned modulus) {
  unsigned state = INDEX;
  for (int round = 0; round < rounds; round++) state = (state * 747796405u + round) % modulus ^ state >> 7;
  out[INDEX] = state;
}

KERNEL row_sums(const float *in, float *out, int columns) {
  __shared__ float partial[1024];
  float sum = 0;
  for (int column = threadIdx.x; column < columns; column += blockDim.x) sum += in[blockIdx.x * columns + column];
  partial[threadIdx.x] = sum;
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) out[blockIdx.x] = partial[0];
}
