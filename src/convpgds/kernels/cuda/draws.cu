// Scalar draws applied to flat arrays, one thread an element.
#include "random.cuh"

extern "C" __global__ void draw_log_gamma(i64 key, i64 n, const double* shapes, double* out) {
  const i64 i = thread_in_grid();
  if (i < n) out[i] = log_gamma(child(key, i), shapes[i]);
}

extern "C" __global__ void draw_crt(i64 key, i64 n, const i64* customers,
                                    const double* concentrations, i64* out) {
  const i64 i = thread_in_grid();
  if (i < n) out[i] = crt(child(key, i), customers[i], concentrations[i]);
}

extern "C" __global__ void draw_truncated_poisson(i64 key, i64 n, const double* rates, i64* out) {
  const i64 i = thread_in_grid();
  if (i < n) out[i] = truncated_poisson(child(key, i), rates[i]);
}
