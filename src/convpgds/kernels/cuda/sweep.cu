// The collapsed local sweep, in the order of cpu/sweep.py.
#include "resample.cuh"

constexpr int FORWARD = 0, BACKWARD = 1;
constexpr int TOKENS = 0, TABLES = 2, SUMS = 4;  // a sweep's streams; the last two add the layer

// One block does all of a document's sweeps, with a warp for the neighbours and at least one more
// thread for each filter column. The shapes must be filled.
extern "C" __global__ void __launch_bounds__(MOST_THREADS, 1)
    sweep(i64 key, Text text, Filters filters, Prior prior, State state, const float* rates,
          Record record, int burn_in, int kept) {
  const Document document(text, prior, state, blockIdx.x);
  const i64 first = document.first, stop = document.stop;
  const bool both_ways = prior.n_layers == 2;
  for (int index = 0; index < burn_in + kept; index++) {
    const Stream root = child(key, index);
    const auto pass_counts = [&](int layer, i64 t) {
      const i64 previous = document.predecessor(layer, t);
      if (previous < 0) return;
      const Stream stream = document.stream(child(root, TABLES + layer), t);
      document.seat(stream, filters.width, layer, t);
      document.hand_back(stream, layer, previous, nullptr);
    };
    const auto redraw_sum = [&](int layer, i64 t) {
      document.draw_sum(document.stream(child(root, SUMS + layer), t), rates, layer, t);
    };

    for (int layer = 0; layer < prior.n_layers; layer++) {
      const i64 end = document.row(layer, stop);
      for (i64 i = document.row(layer, first) + threadIdx.x; i < end; i += blockDim.x) {
        state.back[i] = 0;
      }
    }
    __syncthreads();
    for (i64 t = first; both_ways && t < stop; t++) {
      document.count_entries(t);
      pass_counts(BACKWARD, t);
    }
    for (i64 t = stop - 1; t >= first; t--) {
      if (both_ways) document.fill_shapes(BACKWARD, t, document.work.list);
      const Resampler tokens(document, filters, record, rates, t);
      tokens.redraw(document.stream(child(root, TOKENS), t), index < burn_in ? 0 : 1.f / kept);
      pass_counts(FORWARD, t);
      if (both_ways) redraw_sum(BACKWARD, t);
    }
    for (i64 t = first; t < stop; t++) {
      document.fill_shapes(FORWARD, t, document.work.list);
      document.count_entries(t);
      redraw_sum(FORWARD, t);
    }
  }
}
