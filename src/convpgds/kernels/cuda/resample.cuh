// Redrawing a sentence's tokens in turn, with the weights that cpu/resample.py derives.
//
// Tokens depend on each other, so the time of one is what counts. Each thread holds a short run of
// the token's weights: warp 0 those of joining a neighbour, the others those of D's [F, K] block,
// in memory order. A token then takes one warp scan and two barriers. Only the thread in whose run
// the draw falls goes on, and the next token's block is fetched meanwhile.
#pragma once
#include "document.cuh"

// What inference hides and accumulates. All are null in training.
struct Record {
  const float* column_mass;
  const bool* hidden;
  float* mean_sums;
  float* mean_counts;
  float* probabilities;
};

class Resampler {
  struct Token {
    int index;  // within the sentence
    int centre;
    bool hidden;
    const float* truth;  // [F, K] the word's block
    const float* block;  // the same, or the column masses if the word is hidden
    float lead;          // the block's first value in this thread's run
    Assignment old;
  };

  const Document& document;
  const Filters& filters;
  const Record& record;
  const Workspace& work;
  const i64 t, start;
  const int n_entries, length, n_layers, n_filters;
  const float* const shapes;  // this sentence's, in layer 0
  const int* const back;
  const i64 layer_stride;
  Assignment* const assignments;  // this sentence's
  const i64* const columns;
  float forward_scale, backward_scale;  // 1 / rate
  int column;                           // of the filters, that this thread serves outside warp 0
  Run run;

 public:
  DEVICE Resampler(const Document& document, const Filters& filters, const Record& record,
                   const float* rates, i64 t)
      : document(document), filters(filters), record(record), work(document.work), t(t),
        start(document.text.entries[t]), n_entries(int(document.text.entries[t + 1] - start)),
        length(length_of(document.text, t)), n_layers(document.prior.n_layers),
        n_filters(document.n_filters), shapes(document.state.shapes + document.row(0, t)),
        back(document.state.back + document.row(0, t)), layer_stride(document.row(1, 0)),
        assignments(document.state.assignments + start), columns(document.text.columns + start) {
    forward_scale = 1 / rates[t];
    backward_scale = 1 / rates[(n_layers - 1) * document.text.n_sentences + t];
    const int rank = int(threadIdx.x) - 32, per_column = (int(blockDim.x) - 32) / filters.width;
    column = joins() ? 0 : rank / per_column;
    run = joins() ? run_of(lane_index(), 32, n_entries)
                  : run_of(rank % per_column, per_column, column < filters.width ? n_filters : 0);
  }

  // Redraw each token, adding `share` of its expectations to the record. Leaves the counts current.
  // While `resting`, the `background_words` [V] stay where they are.
  DEVICE void redraw(Stream stream, float share, bool resting, const bool* background_words) const {
    __shared__ float warp_masses[32], warp_truths[32];
    const auto warp_mass = [&](int warp) { return warp_masses[warp]; };
    Token next = n_entries ? fetch(0) : Token{-1, 0, false, nullptr, nullptr, 0, {-1, 0, 0}};
    prepare(share, next.old);
    for (int index = 0; index < n_entries; index++) {
      const Token token = next;
      if (index + 1 < n_entries) next = fetch(index + 1);
      if (resting && !token.hidden && token.old.layer >= 0 &&
          background_words[document.text.words[start + index]]) {
        if (threadIdx.x == 0) {
          credit(token.old, share);
          change_count(token.old, 1);
          if (index + 1 < n_entries) change_count(next.old, -1);
        }
        __syncthreads();
        continue;
      }
      const Run own = run_for(token);
      const auto weight = [&](int i) { return weight_of(token, token.block, i); };
      const Scan scan = warp_scan(
          joins() || own.begin == own.end
              ? sum_over(own, weight)
              : token.lead * work.fresh[own.begin] + sum_over({own.begin + 1, own.end}, weight));
      if (lane_index() == 0) warp_masses[warp_index()] = scan.total;
      if (share && token.hidden) {
        const auto truth = [&](int i) { return weight_of(token, token.truth, i); };
        const float mass = warp_sum(sum_over(own, truth));
        if (lane_index() == 0) warp_truths[warp_index()] = mass;
      }
      __syncthreads();

      const float total = sum_over({0, n_warps()}, warp_mass);
      if (share) expect(token, scan, warp_truths, share / total);
      const Pick warp = pick({0, n_warps()}, uniform32(stream, 2 * index) * total, warp_mass);
      if (warp_index() == max(warp.index, 0) &&
          lane_index() == max(lane_holding(scan, warp.rest), 0)) {
        const int i = pick(own, warp.rest - scan.before, weight).index;
        const Assignment given = outcome(token, i, uniform32(stream, 2 * index + 1));
        assignments[index] = given;
        change_count(given, 1);
        if (index + 1 < n_entries) change_count(next.old, -1);
      }
      __syncthreads();
    }
    if (!share) return;
    for (int k = threadIdx.x; k < n_filters; k += blockDim.x) {
      record.mean_sums[t * n_filters + k] += work.means[k] + work.joined[k];
      const int second = n_filters + k;
      record.mean_counts[t * n_filters + k] += work.means[second] + work.joined[second];
    }
  }

 private:
  DEVICE bool joins() const { return warp_index() == 0; }
  DEVICE float scale(int layer) const { return layer ? backward_scale : forward_scale; }
  DEVICE float shape(int layer, int k) const { return shapes[layer * layer_stride + k]; }
  DEVICE int handed_back(int layer, int k) const { return back[layer * layer_stride + k]; }
  DEVICE float& boost(int layer, int k) const { return work.boosts[layer * n_filters + k]; }

  DEVICE Token fetch(int index) const {
    const bool hidden = record.hidden && record.hidden[start + index];
    const float* truth = block_of(filters, document.text.words[start + index]);
    const float* block = hidden ? record.column_mass : truth;
    const float lead = joins() || run.begin == run.end ? 0 : block[column * n_filters + run.begin];
    const int centre = centre_of(document.text, start + index, filters.width);
    return {index, centre, hidden, truth, block, lead, assignments[index]};
  }

  // Count all tokens but the first, and work out the boosts and the means that no token explains.
  DEVICE void prepare(float share, Assignment first) const {
    document.count_entries(t);
    for (int k = threadIdx.x; k < n_filters; k += blockDim.x) {
      if (first.layer >= 0 && first.filter == k) work.counts[first.layer * n_filters + k]--;
      refresh(k);
      float unseen = 0;
      for (int layer = 0; layer < n_layers; layer++) {
        unseen += (length * shape(layer, k) + handed_back(layer, k)) * scale(layer);
      }
      work.means[k] = share * unseen;
      work.means[n_filters + k] = work.joined[k] = work.joined[n_filters + k] = 0;
    }
    __syncthreads();
  }

  DEVICE void refresh(int k) const {
    float fresh = 0;
    for (int layer = 0; layer < n_layers; layer++) {
      const float pooled = length * shape(layer, k) + work.counts[layer * n_filters + k];
      boost(layer, k) = (1 + __fdividef(handed_back(layer, k), pooled)) * scale(layer);
      fresh += shape(layer, k) * boost(layer, k);
    }
    work.fresh[k] = fresh;
  }

  DEVICE void change_count(Assignment given, int change) const {
    if (given.layer < 0) return;
    work.counts[given.layer * n_filters + given.filter] += change;
    if (handed_back(given.layer, given.filter)) refresh(given.filter);  // else n is in no boost
  }

  // This thread's run, or nothing if its column would put the filter outside the sentence.
  DEVICE Run run_for(const Token& token) const {
    const int position = token.centre - column;
    return joins() || (0 <= position && position < length) ? run : Run{0, 0};
  }

  // What the token would be given if it joined entry `other` at its position.
  DEVICE Assignment joining(const Token& token, int other) const {
    Assignment given = assignments[other];
    given.column += token.centre - left_padding(filters.width) - int(columns[other]);
    return given;
  }

  // In warp 0, i is the entry to join; elsewhere it is the filter.
  DEVICE float weight_of(const Token& token, const float* block, int i) const {
    if (!joins()) return block[column * n_filters + i] * work.fresh[i];
    const auto [layer, f, k] = joining(token, i);
    const bool possible = i != token.index && layer >= 0 && 0 <= f && f < filters.width;
    return possible ? block[f * n_filters + k] * boost(layer, k) : 0;
  }

  DEVICE Assignment outcome(const Token& token, int i, float u) const {
    if (i < 0) return {0, covering_columns(token.centre, length, filters.width).begin, 0};
    if (joins()) return joining(token, i);
    return {n_layers == 2 && u * work.fresh[i] > shape(0, i) * boost(0, i), column, i};
  }

  // Add the token's expected w and count, and a hidden word's probability, times `factor`.
  DEVICE void expect(const Token& token, Scan scan, const float* warp_truths, float factor) const {
    const Run covering = covering_columns(token.centre, length, filters.width);
    for (int k = threadIdx.x; k < n_filters; k += blockDim.x) {
      const auto worth = [&](int c) { return shape(c, k) * boost(c, k) * scale(c); };
      const float mass = sum_over(covering, [&](int f) { return token.block[f * n_filters + k]; });
      work.means[k] += factor * mass * sum_over({0, n_layers}, worth);
      work.means[n_filters + k] += factor * mass * work.fresh[k];
    }
    if (joins()) {  // one lane after another, since neighbours may share a filter
      for (unsigned left = __ballot_sync(ALL_LANES, scan.own > 0); left; left &= left - 1) {
        if (lane_index() == __ffs(left) - 1) credit_neighbours(token, factor);
        __syncwarp();
      }
    }
    if (token.hidden && threadIdx.x == 0) {
      const float mass = sum_over({0, n_warps()}, [&](int warp) { return warp_truths[warp]; });
      record.probabilities[start + token.index] += factor * mass;
    }
    __syncthreads();
  }

  DEVICE void credit_neighbours(const Token& token, float factor) const {
    for (int other = run.begin; other < run.end; other++) {
      const float weight = weight_of(token, token.block, other);
      if (weight > 0) credit(assignments[other], factor * weight);
    }
  }

  DEVICE void credit(Assignment given, float tokens) const {
    work.joined[given.filter] += tokens * scale(given.layer);
    work.joined[n_filters + given.filter] += tokens;
  }
};
