// The encoder's Weibull draw and the sums of its KL, forward and backward. See cpu/weibull.py.
#include "floats.cuh"
#include "text.cuh"

constexpr float EULER = 0.57721566f;
constexpr float INVERSE_SHAPE_SPAN = HIGHEST_INVERSE_SHAPE - LOWEST_INVERSE_SHAPE;

// One block a sentence and layer. A thread keeps a filter's sums while it walks the positions.
extern "C" __global__ void weibull_forward(
    Key key, Text text, int n_filters, const float* __restrict__ log_means,
    const float* __restrict__ logits, float* __restrict__ weights, float* __restrict__ noise,
    float* sums, float* log_sums, float* mean_totals, float* log_shape_totals) {
  __shared__ float warp_means[32], warp_log_shapes[32];
  const i64 t = blockIdx.x, layer = blockIdx.y, row = layer * text.n_sentences + t;
  const i64 first = (layer * text.n_positions + text.positions[t]) * n_filters;
  const Stream stream = sentence_stream(child(key, layer), text, document_of(text, t), t);
  const int length = length_of(text, t);
  float mean_total = 0, log_shape_total = 0;
  for (int k = threadIdx.x; k < n_filters; k += blockDim.x) {
    float sum = 0, log_sum = 0;
#pragma unroll 4
    for (int s = 0; s < length; s++) {
      const i64 i = first + i64(s) * n_filters + k;
      const float r = LOWEST_INVERSE_SHAPE + INVERSE_SHAPE_SPAN * sigmoid(logits[i]);
      const float log_scale = log_means[i] - log_factorial(r);
      const float log_exponential = logf(-logf(uniform32(child(stream, s), k)));
      const float weight = saturating_exp(log_scale + r * log_exponential);
      noise[i] = log_exponential;
      weights[i] = weight;
      sum += weight;
      log_sum += log_scale - EULER * r;
      mean_total += saturating_exp(log_means[i]);
      log_shape_total -= logf(r);
    }
    sums[row * n_filters + k] = sum;
    log_sums[row * n_filters + k] = log_sum;
  }
  mean_total = warp_sum(mean_total);
  log_shape_total = warp_sum(log_shape_total);
  if (lane_index() == 0) {
    warp_means[warp_index()] = mean_total;
    warp_log_shapes[warp_index()] = log_shape_total;
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    mean_totals[row] = sum_over({0, n_warps()}, [&](int w) { return warp_means[w]; });
    log_shape_totals[row] = sum_over({0, n_warps()}, [&](int w) { return warp_log_shapes[w]; });
  }
}

// One block a position, which gathers from the entries under it, so that nothing needs an atomic.
// `d_x` is the gradient of the loss with respect to x.
extern "C" __global__ void weibull_backward(
    Text text, Filters filters, int n_layers, const float* log_means, const float* logits,
    const float* weights, const float* noise, const float* d_rates, const float* d_sums,
    const float* d_log_sums, const float* d_mean_totals, const float* d_log_shape_totals,
    float* __restrict__ d_log_means, float* __restrict__ d_logits) {
  const int n_filters = filters.n_filters;
  const i64 n = blockIdx.x, t = owner_of(text.positions, text.n_sentences, n);
  const i64 leftmost = n - text.positions[t] - left_padding(filters.width);
  const i64 low = first_above(text.columns, text.entries[t], text.entries[t + 1], leftmost - 1);
  const i64 high =
      first_above(text.columns, low, text.entries[t + 1], leftmost + filters.width - 1);
  for (int k = threadIdx.x; k < n_filters; k += blockDim.x) {
    float d_weight = 0;  // the same in every layer
    for (i64 e = low; e < high; e++) {
      const i64 f = text.columns[e] - leftmost;
      d_weight += d_rates[e] * block_of(filters, text.words[e])[f * n_filters + k];
    }
    for (int layer = 0; layer < n_layers; layer++) {
      const i64 row = layer * text.n_sentences + t;
      const i64 i = (layer * text.n_positions + n) * n_filters + k;
      const float d_log_draw = (d_weight + d_sums[row * n_filters + k]) * weights[i];
      const float d_log = d_log_sums[row * n_filters + k];
      const float opened = sigmoid(logits[i]);
      const float r = LOWEST_INVERSE_SHAPE + INVERSE_SHAPE_SPAN * opened;
      const float d_r = d_log_draw * noise[i] - EULER * d_log - d_log_shape_totals[row] / r -
                        (d_log_draw + d_log) * log_factorial_slope(r);
      d_log_means[i] = d_log_draw + d_log + d_mean_totals[row] * saturating_exp(log_means[i]);
      d_logits[i] = d_r * INVERSE_SHAPE_SPAN * opened * (1 - opened);
    }
  }
}
