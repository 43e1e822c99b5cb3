// The most used part of std::numeric_limits.
#pragma once
namespace std {
template <class T> struct numeric_limits {
  static_assert(__is_integral(T) && sizeof(T) <= 8, "this stand-in knows the integers, float and double");
  static constexpr bool is_specialized = true, is_integer = true, is_signed = T(-1) < T(0);
  static constexpr bool has_infinity = false;
  static constexpr int digits = 8 * sizeof(T) - is_signed;
  __host__ __device__ static constexpr T max() { return T(~0ULL >> (64 - digits)); }
  __host__ __device__ static constexpr T min() { return is_signed ? T(-max() - 1) : T(0); }
  __host__ __device__ static constexpr T lowest() { return min(); }
  __host__ __device__ static constexpr T epsilon() { return T(0); }
  __host__ __device__ static constexpr T infinity() { return T(0); }
};
#define GPUJIT_LIMITS(T, P)                                                                       \
  template <> struct numeric_limits<T> {                                                          \
    static constexpr bool is_specialized = true, is_integer = false, is_signed = true;            \
    static constexpr bool has_infinity = true;                                                    \
    static constexpr int digits = __##P##_MANT_DIG__;                                             \
    __host__ __device__ static constexpr T max() { return __##P##_MAX__; }                        \
    __host__ __device__ static constexpr T min() { return __##P##_MIN__; }                        \
    __host__ __device__ static constexpr T lowest() { return -max(); }                            \
    __host__ __device__ static constexpr T epsilon() { return __##P##_EPSILON__; }                \
    __host__ __device__ static constexpr T infinity() { return __builtin_huge_val(); }            \
    __host__ __device__ static constexpr T quiet_NaN() { return __builtin_nan(""); }              \
  };
GPUJIT_LIMITS(float, FLT)
GPUJIT_LIMITS(double, DBL)
#undef GPUJIT_LIMITS
}
