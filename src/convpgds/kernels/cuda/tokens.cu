// The convolution of the filters with w, only where there is a word. One warp an entry.
#include "floats.cuh"
#include "text.cuh"

// An entry's rate is a sum of terms, one for each layer and covering filter column.
struct Terms {
  i64 t;
  Run columns;
  int n_filters;
  const float* block;    // [F, K]
  const float* centred;  // layer 0 of w, at the position that puts the entry under column 0
  i64 layer_stride;

  DEVICE Terms(const Text& text, const Filters& filters, const float* weights, i64 e) {
    const int centre = centre_of(text, e, filters.width);
    t = owner_of(text.entries, text.n_sentences, e);
    columns = covering_columns(centre, length_of(text, t), filters.width);
    n_filters = filters.n_filters;
    block = block_of(filters, text.words[e]);
    centred = weights + (text.positions[t] + centre) * n_filters;
    layer_stride = text.n_positions * n_filters;
  }

  DEVICE int per_layer() const { return columns.end - columns.begin; }
  DEVICE int layer(int i) const { return i / per_layer(); }
  DEVICE int column(int i) const { return columns.begin + i % per_layer(); }
  DEVICE const float* filters(int i) const { return block + column(i) * n_filters; }
  DEVICE const float* weights(int i) const {
    return centred + layer(i) * layer_stride - column(i) * n_filters;
  }
  DEVICE float operator()(int i) const { return warp_dot(filters(i), weights(i), n_filters); }

  DEVICE float total(int n_layers) const {
    float sum = 0;
    for (int layer = 0; layer < n_layers; layer++) {
      for (int f = columns.begin; f < columns.end; f++) {
        const float* w = centred + layer * layer_stride - f * n_filters;
        for (int k = lane_index(); k < n_filters; k += 32) sum += block[f * n_filters + k] * w[k];
      }
    }
    return warp_sum(sum);
  }
};

extern "C" __global__ void token_rates(Text text, Filters filters, int n_layers,
                                       const float* weights, float* rates) {
  const i64 e = thread_in_grid() / 32;
  if (e >= text.n_entries) return;
  const float rate = Terms(text, filters, weights, e).total(n_layers);
  if (lane_index() == 0) rates[e] = rate;
}

extern "C" __global__ void allocate(Key key, Text text, Filters filters, int n_layers,
                                    const float* weights, Assignment* assignments) {
  const i64 e = thread_in_grid() / 32;
  if (e >= text.n_entries) return;
  const Terms terms(text, filters, weights, e);
  const Stream stream = sentence_stream(child(key, 0), text, document_of(text, terms.t), terms.t);
  const float target = uniform32(stream, e - text.entries[terms.t]) * terms.total(n_layers);
  const Pick term = pick({0, n_layers * terms.per_layer()}, target, terms);
  const int i = max(term.index, 0);
  const int k = Products(terms.filters(i), terms.weights(i), filters.n_filters).at(term.rest);
  if (lane_index() == 0) assignments[e] = {terms.layer(i), terms.column(i), max(k, 0)};
}
