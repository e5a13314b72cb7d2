// The collapsed local sweep, in the order of cpu/sweep.py.
#include "resample.cuh"

constexpr int FORWARD = 0, BACKWARD = 1;
// A sweep's streams; the last two add the layer.
constexpr int TOKENS = 0, THETAS = 1, TABLES = 2, SUMS = 4;

// `Tables`, zero at first, for sweeps that end with them; the counts handed back are the state's.
// If they are not wanted, `own` is scratch for theta, and without themes both are null.
struct Collected {
  int* pairs;
  int* own;
  i64 wanted;
};

// One block does a document's sweeps, with a warp for the neighbours and at least one more thread
// for each filter column. The shapes must be filled.
//
// A sweep is PASSES passes over the document, in each of which an entry takes one turn. A launch
// does only the sentences that start in the turns from `begin` up to `end`, and the next goes on
// from there: all that outlasts a sentence is in global memory.
extern "C" __global__ void __launch_bounds__(MOST_THREADS, 1)
    sweep(Key key, Text text, Filters filters, Prior prior, Grouping themes, State state,
          const float* rates, Record record, Collected collected, int burn_in, int kept,
          i64 begin, i64 end) {
  // Each phase finds its document anew, through shared memory. Otherwise the compiler keeps every
  // phase's addresses in registers through the loop over tokens, and spills.
  __shared__ i64 j, first, stop, seed, n_entries;
  if (threadIdx.x == 0) {
    j = blockIdx.x, seed = value_of(key);
    first = text.sentences[j], stop = text.sentences[j + 1];
    n_entries = text.entries[stop] - text.entries[first];
  }
  __syncthreads();
  const auto document = [&] { return Document(text, prior, state, j); };
  const bool both_ways = prior.n_layers == 2, moves_thetas = themes.n_themes && burn_in + kept > 1;
  const auto own = [&](int layer) {
    const i64 row = layer * text.n_documents + j;
    return collected.own ? collected.own + row * prior.n_filters : nullptr;
  };
  const auto pass_counts = [&](Stream root, int layer, i64 t, bool for_good) {
    const i64 previous = document().predecessor(layer, t);
    if (previous < 0 && !moves_thetas && !for_good) return;
    const Stream stream = document().stream(child(root, TABLES + layer), t);
    document().seat(stream, filters.width, layer, t);
    document().hand_back(stream, layer, previous, own(layer), for_good ? collected.pairs : nullptr);
  };
  const auto redraw_sum = [&](Stream root, int layer, i64 t) {
    document().draw_sum(document().stream(child(root, SUMS + layer), t), rates, layer, t);
  };
  const auto clear = [&](int* counts, i64 n) {
    for (i64 i = threadIdx.x; i < n; i += blockDim.x) counts[i] = 0;
    __syncthreads();
  };
  const auto forget_tables = [&](int layer) {
    if (collected.own) clear(own(layer), prior.n_filters);
    clear(state.back + document().row(layer, first), (stop - first) * prior.n_filters);
  };

  __shared__ int index;  // of the sweep; in a register it would spill too
  const auto go_to = [&](int next) {
    __syncthreads();
    if (threadIdx.x == 0) index = next;
    __syncthreads();
  };
  for (go_to(0); index <= burn_in + kept; go_to(index + 1)) {
    const auto turn = [&](int pass) { return (i64(PASSES) * index + pass) * n_entries; };
    const auto due = [&](int pass, i64 entries_done = 0) {
      return begin <= turn(pass) + entries_done && turn(pass) + entries_done < end;
    };
    if (turn(0) >= end) return;
    if (turn(PASSES) < begin) continue;
    const auto root = [&] { return child(seed, index); };
    const bool finished = index == burn_in + kept;
    if (both_ways && (collected.wanted || !finished)) {
      if (due(0)) forget_tables(BACKWARD);
      for (i64 t = first; t < stop; t++) {
        if (!due(0, text.entries[t] - text.entries[first])) continue;
        document().count_entries(t);
        pass_counts(root(), BACKWARD, t, finished);
      }
    }
    if (finished && collected.wanted) return;
    if (index && moves_thetas && !finished && due(1)) {
      const Stream stream = child(child(root(), THETAS), text.keys[j]);
      document().draw_thetas(stream, themes, own(FORWARD), both_ways ? own(BACKWARD) : nullptr);
    }
    for (i64 t = first; index && t < stop; t++) {  // end the sweep before
      if (!due(1, text.entries[t] - text.entries[first])) continue;
      document().fill_shapes(FORWARD, t, document().work.list);
      document().count_entries(t);
      redraw_sum(child(seed, index - 1), FORWARD, t);
    }
    if (finished) return;
    if (due(2)) forget_tables(FORWARD);
    for (i64 t = stop - 1; t >= first; t--) {
      if (!due(2, text.entries[stop] - text.entries[t + 1])) continue;
      if (both_ways) document().fill_shapes(BACKWARD, t, document().work.list);
      const Document current = document();
      const Resampler tokens(current, filters, record, rates, t);
      const Stream stream = document().stream(child(root(), TOKENS), t);
      const bool resting = uniform32(stream, ~0u) > themes.background_rate;
      const float share = index < burn_in ? 0 : 1.f / kept;
      tokens.redraw(stream, share, resting, themes.background_words);
      pass_counts(root(), FORWARD, t, collected.wanted && index + 1 == burn_in + kept);
      if (both_ways && (prior.n_chains || !collected.wanted)) redraw_sum(root(), BACKWARD, t);
    }
  }
}
