// As much of CUDA C as the kernels use, so that g++ compiles them unchanged. Blocks have one axis,
// and warp functions take the whole warp.
#pragma once
#include <math.h>

#include <tuple>

#include "fibres.h"

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ thread_local  // implies static in a function, and also fits `extern __shared__`

#define __syncthreads() emulator::wait(emulator::AT_BLOCK, __LINE__)
#define __syncwarp() emulator::exchange(0, __LINE__)
#define __shfl_sync(mask, value, lane) emulator::shuffle(value, (lane) & 31, __LINE__)
#define __shfl_xor_sync(mask, value, bits) __shfl_sync(mask, value, threadIdx.x ^ (bits))
#define __shfl_up_sync(mask, value, step) \
  __shfl_sync(mask, value, threadIdx.x - (int(threadIdx.x % 32) >= (step) ? (step) : 0))
#define __ballot_sync(mask, vote) emulator::ballot(vote, __LINE__)

#define __sinf sinf
#define __popc __builtin_popcount
#define __ffs __builtin_ffs

inline int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
inline float __fdividef(float a, float b) { return a / b; }

template <class T>
T min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
T max(T a, T b) {
  return a < b ? b : a;
}

template <class T>
void atomicAdd(T* address, T value) {
  *address += value;
}

namespace emulator {

template <class T>
T shuffle(T value, unsigned lane, int line) {
  memcpy(&value, &exchange(value, line)[lane].seen, sizeof value);
  return value;
}

inline unsigned ballot(bool vote, int line) {
  const Fibre* warp = exchange(unsigned(vote), line);
  unsigned votes = 0;
  for (int lane = 0; lane < 32; lane++) votes |= warp[lane].seen << lane;
  return votes;
}

// Read the kernel's arguments from one buffer, each at its own alignment, as the driver does.
template <auto Kernel, class... Parameters>
Error launch(void (*)(Parameters...), dim3 grid, unsigned threads, unsigned shared_bytes,
             unsigned seed, const char* buffer, size_t size) {
  static std::tuple<Parameters...> arguments;
  size_t offset = 0;
  const auto read = [&](auto& argument) {
    constexpr size_t alignment = alignof(decltype(argument));
    offset = (offset + alignment - 1) / alignment * alignment + sizeof argument;
    if (offset <= size) memcpy(&argument, buffer + offset - sizeof argument, sizeof argument);
  };
  std::apply([&](auto&... each) { (read(each), ...); }, arguments);
  if (offset != size) return BAD_ARGUMENTS;
  body = [] { std::apply(Kernel, arguments); };
  return run_grid(grid, threads, shared_bytes, seed);
}

}  // namespace emulator

#define EXPORT(kernel)                                                                          \
  extern "C" __attribute__((visibility("default"))) int launch_##kernel(                        \
      unsigned x, unsigned y, unsigned threads, unsigned shared_bytes, unsigned seed,           \
      const char* buffer, size_t size) {                                                        \
    return emulator::launch<kernel>(kernel, {x, y}, threads, shared_bytes, seed, buffer, size); \
  }
