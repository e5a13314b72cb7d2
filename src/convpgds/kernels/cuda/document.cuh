// The moves along a document's chains, as in cpu/chains.py and cpu/tables.py, by a whole block.
// Every thread calls each move, and each move ends with a barrier.
#pragma once
#include "floats.cuh"
#include "text.cuh"

// `Dynamics`, with each transition matrix readable along either axis.
struct Prior {
  const float* incoming;  // [chains, next, previous]
  const float* outgoing;  // [chains, previous, next]
  float* bases;           // [C, n_bases, K]; sweeps renew them with theta
  i64 n_bases;            // J, or 1
  float concentration;
  float carried;  // tau0 carry
  float fresh;    // tau0 (1 - carry)
  int n_chains;
  int n_layers;
  int n_filters;
};

// `Themes`, with the v that they multiply. Without themes, M is 0 and all arrays are null.
struct Grouping {
  const i64* of_filter;
  float* thetas;
  const float* shapes;
  const float* rates;
  const float* factor_weights;
  const bool* background_words;
  float background_rate;
  int n_themes;
};

struct State {
  Assignment* assignments;
  float* sums;      // [C, T, K]
  float* shapes;    // [C, T, K] a
  int* back;        // [C, T, K] counts handed back
  float* overflow;  // one workspace a block, or null where shared memory holds it
};

// A block's arrays for the sentence in hand. Their size is WORKSPACE_ROWS K + 1 words.
struct Workspace {
  int* counts;    // [C, K] n
  int* tables;    // [K]
  float* boosts;  // [C, K]; this and the next three serve resample.cuh
  float* fresh;   // [K]
  float* means;   // [2, K] expected w and entries, from new positions
  float* joined;  // [2, K] the same, from joining a neighbour
  int* list;      // [1 + K]

  DEVICE Workspace(float* overflow, int n_filters) {
    static_assert(WORKSPACE_ROWS == 11, "program.py must allow for each array below");
    const i64 block = i64(blockIdx.y) * gridDim.x + blockIdx.x;
    boosts = overflow ? overflow + block * (WORKSPACE_ROWS * n_filters + 1) : shared_memory;
    fresh = boosts + 2 * n_filters;
    means = fresh + n_filters;
    joined = means + 2 * n_filters;
    counts = reinterpret_cast<int*>(joined + 2 * n_filters);
    tables = counts + 2 * n_filters;
    list = tables + n_filters;
  }
};

// list[0] = how many values are not zero, and their indices follow in order.
template <class Value>
DEVICE void list_nonzero(const Value* values, int n, int* list) {
  if (warp_index() == 0) {
    int found = 0;
    for (int start = 0; start < n; start += 32) {
      const int i = start + lane_index();
      const bool listed = i < n && values[i] != 0;
      const unsigned votes = __ballot_sync(ALL_LANES, listed);
      if (listed) list[1 + found + __popc(votes & ((1u << lane_index()) - 1))] = i;
      found += __popc(votes);
    }
    if (lane_index() == 0) list[0] = found;
  }
  __syncthreads();
}

struct Document {
  const Text& text;
  const Prior& prior;
  const State& state;
  const i64 j, first, stop;
  const int n_filters;
  const Workspace work;

  DEVICE Document(const Text& text, const Prior& prior, const State& state, i64 j)
      : text(text), prior(prior), state(state), j(j), first(text.sentences[j]),
        stop(text.sentences[j + 1]), n_filters(prior.n_filters), work(state.overflow, n_filters) {}

  // Where sentence t of the layer starts in a [C, T, K] array.
  DEVICE i64 row(int layer, i64 t) const { return (layer * text.n_sentences + t) * n_filters; }

  DEVICE Stream stream(Stream parent, i64 t) const { return sentence_stream(parent, text, j, t); }

  // The sentence that the layer's chain reaches after `step` steps.
  DEVICE i64 in_chain_order(int layer, i64 step) const {
    return layer == 0 ? first + step : stop - 1 - step;
  }

  // The sentence before t in the layer's chain, or -1.
  DEVICE i64 predecessor(int layer, i64 t) const {
    const i64 previous = layer == 0 ? t - 1 : t + 1;
    return first <= previous && previous < stop && layer < prior.n_chains ? previous : -1;
  }

  // [K] v theta.
  DEVICE float* base(int layer) const {
    return prior.bases + (layer * prior.n_bases + min(j, prior.n_bases - 1)) * n_filters;
  }

  // Fill sentence t's shapes. Most sums are exactly 0, so only the other sources are read.
  DEVICE void fill_shapes(int layer, i64 t, int* list) const {
    const i64 previous = predecessor(layer, t);
    float* shapes = state.shapes + row(layer, t);
    if (previous < 0) {
      for (int k = threadIdx.x; k < n_filters; k += blockDim.x) {
        shapes[k] = at_least(prior.concentration * base(layer)[k], NEGLIGIBLE);
      }
    } else {
      const float* sources = state.sums + row(layer, previous);
      const float* outgoing = prior.outgoing + layer * n_filters * n_filters;
      const float factor = prior.carried / length_of(text, previous);
      list_nonzero(sources, n_filters, list);
      for (int k = threadIdx.x; k < n_filters; k += blockDim.x) {
        float total = 0;
#pragma unroll 8
        for (int i = 1; i <= list[0]; i++) {
          total += sources[list[i]] * outgoing[list[i] * n_filters + k];
        }
        shapes[k] = at_least(factor * total + prior.fresh * base(layer)[k], NEGLIGIBLE);
      }
    }
    __syncthreads();
  }

  // Count the entries of sentence t given to each layer and filter.
  DEVICE void count_entries(i64 t) const {
    for (int i = threadIdx.x; i < prior.n_layers * n_filters; i += blockDim.x) work.counts[i] = 0;
    __syncthreads();
    for (i64 e = text.entries[t] + threadIdx.x; e < text.entries[t + 1]; e += blockDim.x) {
      const Assignment given = state.assignments[e];
      if (given.layer >= 0) atomicAdd(work.counts + given.layer * n_filters + given.filter, 1);
    }
    __syncthreads();
  }

  // Draw the tables: the sum over positions of CRT(entries there, a), plus those of `back`.
  DEVICE void seat(Stream sentence, int width, int layer, i64 t) const {
    const float* shapes = state.shapes + row(layer, t);
    for (int k = threadIdx.x; k < n_filters; k += blockDim.x) {
      const float pooled = length_of(text, t) * shapes[k];
      const float seated = pooled + work.counts[layer * n_filters + k];
      const Stream own = child(child(sentence, 1), k);
      int tables = 0;
      for (int i = 0; i < state.back[row(layer, t) + k]; i++) {
        tables += uniform32(own, i) * (seated + i) <= pooled;
      }
      work.tables[k] = tables;
    }
    __syncthreads();
    const i64 start = text.entries[t];
    for (i64 e = start + threadIdx.x; e < text.entries[t + 1]; e += blockDim.x) {
      const Assignment given = state.assignments[e];
      if (given.layer != layer) continue;
      int seated = 0;
      for (i64 o = e - 1; o >= start && text.columns[e] - text.columns[o] < width; o--) {
        const Assignment other = state.assignments[o];
        seated += other.layer == layer && other.filter == given.filter &&
                  text.columns[o] - other.column == text.columns[e] - given.column;
      }
      const float shape = shapes[given.filter], u = uniform32(child(sentence, 0), e - start);
      if (u * (shape + seated) <= shape) atomicAdd(work.tables + given.filter, 1);
    }
    __syncthreads();
  }

  // Give each table to a source in sentence `previous` or to the document, by their parts of a,
  // one warp a filter. Adds to that sentence's counts, and to `own` [K] and `pairs` [chains, K, K]
  // unless they are null. With no sentence before, the document takes all.
  DEVICE void hand_back(Stream sentence, int layer, i64 previous, int* own, int* pairs) const {
    if (previous < 0) {
      for (int k = threadIdx.x; k < n_filters; k += blockDim.x) own[k] += work.tables[k];
      __syncthreads();
      return;
    }
    const float odds = prior.fresh * length_of(text, previous) / prior.carried;
    list_nonzero(work.tables, n_filters, work.list);
    for (int listed = 1 + warp_index(); listed <= work.list[0]; listed += n_warps()) {
      const int k = work.list[listed], cell = (layer * n_filters + k) * n_filters;
      const Products weights(prior.incoming + cell, state.sums + row(layer, previous), n_filters);
      const float documents_part = odds * base(layer)[k];
      const Stream stream = child(child(sentence, 2), k);
      for (int i = 0; i < work.tables[k]; i++) {
        const float target = uniform32(stream, i) * (weights.scan.total + documents_part);
        if (target < documents_part) {
          if (own && lane_index() == 0) own[k]++;
          continue;
        }
        const int source = weights.at(target - documents_part);
        if (source < 0 || lane_index() != 0) continue;
        atomicAdd(state.back + row(layer, previous) + source, 1);
        if (pairs) atomicAdd(pairs + cell + source, 1);
      }
    }
    __syncthreads();
  }

  // Draw theta from Gam(shape + the document's own tables, rate), and renew its bases. The tables
  // are [K] for each layer, and the second may be null.
  DEVICE void draw_thetas(Stream stream, const Grouping& themes, const int* own,
                          const int* second) const {
    const i64 start = j * themes.n_themes;
    float* thetas = themes.thetas + start;  // at first the tables: whole numbers add in any order
    for (int m = threadIdx.x; m < themes.n_themes; m += blockDim.x) thetas[m] = 0;
    __syncthreads();
    for (int k = threadIdx.x; k < n_filters; k += blockDim.x) {
      const int tables = own[k] + (second ? second[k] : 0);
      if (tables && themes.of_filter[k] >= 0) atomicAdd(thetas + themes.of_filter[k], float(tables));
    }
    __syncthreads();
    for (int m = threadIdx.x; m < themes.n_themes; m += blockDim.x) {
      const float shape = themes.shapes[start + m] + thetas[m];
      thetas[m] = gamma32(stream, m, shape) / themes.rates[start + m];
    }
    __syncthreads();
    for (int k = threadIdx.x; k < n_filters; k += blockDim.x) {
      const i64 m = themes.of_filter[k];
      for (int layer = 0; m >= 0 && layer < prior.n_layers; layer++) {
        base(layer)[k] = themes.factor_weights[layer * n_filters + k] * thetas[m];
      }
    }
    __syncthreads();
  }

  // Draw sentence t's sums from Gam(S a + n + back, rate), for `rates` [C, T].
  DEVICE void draw_sum(Stream sentence, const float* rates, int layer, i64 t) const {
    const float length = length_of(text, t), rate = rates[layer * text.n_sentences + t];
    for (int k = threadIdx.x; k < n_filters; k += blockDim.x) {
      const i64 i = row(layer, t) + k;
      const int count = work.counts[layer * n_filters + k] + state.back[i];
      const float sum = gamma32(sentence, k, length * state.shapes[i] + count) / rate;
      state.sums[i] = sum < NEGLIGIBLE ? 0 : sum;
    }
    __syncthreads();
  }
};
