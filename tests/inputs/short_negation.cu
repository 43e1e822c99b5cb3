extern "C" __global__ void k(const short *in, int *out) { *out = short(-*in); }
