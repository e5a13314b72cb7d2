// Scalar draws applied to flat arrays, one thread an element.
#include "floats.cuh"

extern "C" __global__ void draw_log_gamma(Key key, i64 n, const double* shapes, double* out) {
  const i64 i = thread_in_grid();
  if (i < n) out[i] = log_gamma(child(key, i), shapes[i]);
}

// Rows of `n_columns`, each from the stream of its document's key.
extern "C" __global__ void document_gammas(Key key, i64 n, const float* shapes, const i64* keys,
                                           i64 n_columns, float* out) {
  const i64 i = thread_in_grid();
  if (i < n) out[i] = gamma32(child(key, keys[i / n_columns]), i % n_columns, shapes[i]);
}

extern "C" __global__ void draw_crt(Key key, i64 n, const i64* customers,
                                    const double* concentrations, i64* out) {
  const i64 i = thread_in_grid();
  if (i < n) out[i] = crt(child(key, i), customers[i], concentrations[i]);
}

extern "C" __global__ void draw_truncated_poisson(Key key, i64 n, const double* rates, i64* out) {
  const i64 i = thread_in_grid();
  if (i < n) out[i] = truncated_poisson(child(key, i), rates[i]);
}
