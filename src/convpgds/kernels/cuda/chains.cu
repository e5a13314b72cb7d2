// Kernels for the chains. The grid's second axis is the layer, so both chains run at once.
#include "document.cuh"

// One thread a document.
extern "C" __global__ void posterior_rates(Text text, int n_chains, double tau0, double carry,
                                           const float* scales, float* rates) {
  const i64 j = thread_in_grid();
  if (j >= text.n_documents) return;
  const int layer = blockIdx.y;
  const i64 first = text.sentences[j], stop = text.sentences[j + 1];
  double carried = 0;
  for (i64 step = 0; step < stop - first; step++) {
    const i64 t = layer == 0 ? stop - 1 - step : first + step;
    const double length = length_of(text, t), excess = scales[t] / tau0 + carried / length;
    rates[layer * text.n_sentences + t] = float(tau0 * (1 + excess));
    if (layer < n_chains) carried = carry * log1p(excess) * length;
  }
}

// One block a sentence, with 1 + K words of shared memory.
extern "C" __global__ void prior_shapes(Text text, Prior prior, State state) {
  const Document document(text, prior, state, document_of(text, blockIdx.x));
  document.fill_shapes(blockIdx.y, blockIdx.x, reinterpret_cast<int*>(shared_memory));
}

// One block a document. The shapes must be filled, and the three kinds of count zero.
extern "C" __global__ void __launch_bounds__(MOST_THREADS, 1)
    draw_tables(Key key, Text text, Prior prior, State state, int width, int* pairs, int* own) {
  const Document document(text, prior, state, blockIdx.x);
  const int layer = blockIdx.y;
  own += (layer * text.n_documents + document.j) * prior.n_filters;
  for (i64 step = document.stop - document.first - 1; step >= 0; step--) {
    const i64 t = document.in_chain_order(layer, step), previous = document.predecessor(layer, t);
    const Stream stream = document.stream(child(key, layer), t);
    document.count_entries(t);
    document.seat(stream, width, layer, t);
    document.hand_back(stream, layer, previous, own, pairs);
  }
}

// One block a document.
extern "C" __global__ void __launch_bounds__(MOST_THREADS, 1)
    draw_sums(Key key, Text text, Prior prior, State state, const float* rates) {
  const Document document(text, prior, state, blockIdx.x);
  const int layer = blockIdx.y;
  for (i64 step = 0; step < document.stop - document.first; step++) {
    const i64 t = document.in_chain_order(layer, step);
    document.fill_shapes(layer, t, document.work.list);
    document.count_entries(t);
    document.draw_sum(document.stream(child(key, layer), t), rates, layer, t);
  }
}

// One block a sentence. The shapes must be filled and `weights` zero; it holds the counts at first.
// A thread then shares a filter's sum by Dir(a + n), in logs since the shapes may be tiny.
extern "C" __global__ void __launch_bounds__(MOST_THREADS, 1)
    draw_weights(Key key, Text text, int n_filters, State state, int width, float* weights) {
  const i64 t = blockIdx.x, layer = blockIdx.y, row = (layer * text.n_sentences + t) * n_filters;
  const i64 length = length_of(text, t);
  float* out = weights + (layer * text.n_positions + text.positions[t]) * n_filters;
  for (i64 e = text.entries[t] + threadIdx.x; e < text.entries[t + 1]; e += blockDim.x) {
    const Assignment given = state.assignments[e];
    const i64 s = centre_of(text, e, width) - given.column;
    if (given.layer == layer) atomicAdd(out + s * n_filters + given.filter, 1.f);
  }
  __syncthreads();
  const Stream stream = sentence_stream(child(key, layer), text, document_of(text, t), t);
  for (int k = threadIdx.x; k < n_filters; k += blockDim.x) {
    const auto share = [&](i64 s) -> float& { return out[s * n_filters + k]; };
    const float sum = state.sums[row + k];
    if (sum == 0) {
      for (i64 s = 0; s < length; s++) share(s) = 0;
      continue;
    }
    const float shape = state.shapes[row + k];
    float largest = -3e38f, total = 0;
    for (i64 s = 0; s < length; s++) {
      share(s) = log_gamma32(child(stream, s), k, shape + share(s));
      largest = fmaxf(largest, share(s));
    }
    for (i64 s = 0; s < length; s++) total += share(s) = expf(at_least(share(s) - largest, -40));
    for (i64 s = 0; s < length; s++) share(s) *= sum / total;
  }
}
