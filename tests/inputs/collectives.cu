// 64 kernels on CUB's block algorithms: deep templates and unrolled loops, unlike candle's.

#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

struct Less {
  template <class T> __device__ bool operator()(T left, T right) const { return left < right; }
};

template <class Algorithm, int Items, class T, class Step> __device__ void apply(T *data, Step step) {
  __shared__ typename Algorithm::TempStorage storage;
  T items[Items], *own = data + (blockIdx.x * blockDim.x + threadIdx.x) * Items;
  for (int i = 0; i < Items; i++) items[i] = own[i];
  Algorithm algorithm(storage);
  step(algorithm, items);
  for (int i = 0; i < Items; i++) own[i] = items[i];
}

#define KERNEL(name, T, threads, items, step, ...)                      \
  extern "C" __global__ void name##_##T##_##threads(T *data) {          \
    apply<__VA_ARGS__, items>(data, [](auto &block, auto &v) { step; }); \
  }

#define KERNELS(T, threads, items)                                                         \
  KERNEL(radix, T, threads, items, block.Sort(v), cub::BlockRadixSort<T, threads, items>)  \
  KERNEL(merge, T, threads, items, block.Sort(v, Less()), cub::BlockMergeSort<T, threads, items>) \
  KERNEL(scan, T, threads, items, block.InclusiveSum(v, v), cub::BlockScan<T, threads>)    \
  KERNEL(sum, T, threads, items, v[0] = block.Sum(v), cub::BlockReduce<T, threads>)

#define SHAPES(T) KERNELS(T, 64, 2) KERNELS(T, 128, 4) KERNELS(T, 256, 6) KERNELS(T, 512, 8)

SHAPES(int)
SHAPES(long)
SHAPES(float)
SHAPES(double)
