// The device library of the Mandelbrot example. Each thread colours one pixel.

extern "C" __device__ void mandelbrot(float *image) {
  constexpr int limit = 256;
  int width = gridDim.x * blockDim.x, height = gridDim.y * blockDim.y;
  int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  float re = fmaf(column, 4.0f / width, -2.5f), im = fmaf(row, 2.0f / height, -1.0f);

  // With the FMAs written out, a CPU gets the same picture to the bit.
  float x = 0, y = 0;
  int steps = 0;
  for (; steps < limit && fmaf(x, x, y * y) <= 4; steps++) {
    float next = fmaf(x, x, fmaf(-y, y, re));
    y = fmaf(2 * x, y, im);
    x = next;
  }
  float heat = steps == limit ? 0 : sqrtf(float(steps) / limit);
  float *pixel = image + 4 * (row * width + column);
  pixel[0] = fminf(2 * heat, 1), pixel[1] = heat * heat, pixel[2] = heat, pixel[3] = 1;
}
