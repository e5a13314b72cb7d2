// A batch, as kernels see it. batch.py explains the fields.
#pragma once
#include "random.cuh"

struct Text {
  const i64* words;
  const i64* columns;
  const i64* entries;
  const i64* positions;
  const i64* sentences;
  const i64* keys;
  i64 n_entries;
  i64 n_positions;
  i64 n_sentences;
  i64 n_documents;
};

// One row of `assignments` [E, 3].
struct Assignment {
  int layer;  // -1 if not yet assigned
  int column;
  int filter;
};

// The first index from `low` up to `high` whose value exceeds `bound`, or `high`.
DEVICE i64 first_above(const i64* ascending, i64 low, i64 high, i64 bound) {
  while (low < high) {
    const i64 middle = (low + high) / 2;
    if (ascending[middle] > bound) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

// The group that holds `item`, for offsets [n_groups + 1].
DEVICE i64 owner_of(const i64* offsets, i64 n_groups, i64 item) {
  return first_above(offsets, 1, n_groups, item) - 1;
}

DEVICE i64 document_of(const Text& text, i64 t) {
  return owner_of(text.sentences, text.n_documents, t);
}

// The stream of sentence t, which lies in document j, wherever j stands in the batch.
DEVICE Stream sentence_stream(Stream stream, const Text& text, i64 j, i64 t) {
  return child(child(stream, text.keys[j]), t - text.sentences[j]);
}

DEVICE int length_of(const Text& text, i64 t) {
  return int(text.positions[t + 1] - text.positions[t]);
}

DEVICE int left_padding(int width) { return (width - 1) / 2; }

// Entry e lies under column f of the filter at position `centre - f` of its sentence.
DEVICE int centre_of(const Text& text, i64 e, int width) {
  return int(text.columns[e]) + left_padding(width);
}

// The filter columns whose positions fall inside the sentence.
DEVICE Run covering_columns(int centre, int length, int width) {
  return {max(0, centre - length + 1), min(width, centre + 1)};
}

// D [V, F, K].
struct Filters {
  const float* values;
  int width;
  int n_filters;
};

// [F, K] the word's entries in every filter.
DEVICE const float* block_of(const Filters& filters, i64 word) {
  return filters.values + word * filters.width * filters.n_filters;
}
