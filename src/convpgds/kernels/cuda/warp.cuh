// Sums and weighted picks over a warp. Each adds in a fixed order, so scheduling changes no result.
#pragma once

#define DEVICE __device__ __forceinline__

using i64 = long long;
using u64 = unsigned long long;

constexpr unsigned ALL_LANES = 0xffffffffu;

extern __shared__ float shared_memory[];

DEVICE int lane_index() { return threadIdx.x % 32; }
DEVICE int warp_index() { return threadIdx.x / 32; }
DEVICE int n_warps() { return blockDim.x / 32; }
DEVICE i64 thread_in_grid() { return i64(blockIdx.x) * blockDim.x + threadIdx.x; }

// Every lane gets the same sum.
DEVICE float warp_sum(float value) {
  for (int step = 16; step; step /= 2) value += __shfl_xor_sync(ALL_LANES, value, step);
  return value;
}

DEVICE float warp_dot(const float* a, const float* b, int n) {
  float total = 0;
  for (int k = lane_index(); k < n; k += 32) total += a[k] * b[k];
  return warp_sum(total);
}

// The indices from `begin` up to `end`.
struct Run {
  int begin;
  int end;
};

// One of `parts` consecutive runs that together cover n indices.
DEVICE Run run_of(int part, int parts, int n) {
  const int size = (n + parts - 1) / parts;
  return {min(part * size, n), min((part + 1) * size, n)};
}

template <class Weight>
DEVICE float sum_over(Run run, Weight weight) {
  float total = 0;
  for (int i = run.begin; i < run.end; i++) total += weight(i);
  return total;
}

struct Pick {
  int index;   // -1 if nothing has weight
  float rest;  // what is left of the target inside that weight
};

// Where the running sum passes `target`; if rounding leaves it short, the last index with weight.
template <class Weight>
DEVICE Pick pick(Run run, float target, Weight weight) {
  Pick chosen = {-1, 0};
  for (int i = run.begin; i < run.end; i++) {  // no early exit, so that the loads overlap
    const float mass = weight(i);
    if (mass > 0 && target >= 0) chosen = {i, target};
    target -= mass;
  }
  return chosen;
}

struct Scan {
  float own;
  float before;  // summed over the lower lanes
  float total;
};

DEVICE Scan warp_scan(float own) {
  float through = own;
  for (int step = 1; step < 32; step *= 2) {
    const float lower = __shfl_up_sync(ALL_LANES, through, step);
    if (lane_index() >= step) through += lower;
  }
  const float before = __shfl_up_sync(ALL_LANES, through, 1);
  return {own, lane_index() ? before : 0, __shfl_sync(ALL_LANES, through, 31)};
}

// The lane in whose weight `target` falls, or -1 if no lane has weight.
DEVICE int lane_holding(Scan scan, float target) {
  return 31 - __clz(__ballot_sync(ALL_LANES, scan.own > 0 && scan.before <= target));
}

// The weights a[k] b[k], scanned once for any number of picks. The whole warp calls each method.
struct Products {
  const float* a;
  const float* b;
  Run run;
  Scan scan;

  DEVICE Products(const float* a, const float* b, int n)
      : a(a), b(b), run(run_of(lane_index(), 32, n)) {
    scan = warp_scan(sum_over(run, [&](int k) { return a[k] * b[k]; }));
  }

  // The k in whose weight `target` falls, or -1 if none has weight.
  DEVICE int at(float target) const {
    const int holder = lane_holding(scan, target);
    if (holder < 0) return -1;
    const Pick own = pick(run, target - scan.before, [&](int k) { return a[k] * b[k]; });
    return __shfl_sync(ALL_LANES, own.index, holder);
  }
};
