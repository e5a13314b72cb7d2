// The streams and float64 draws of cpu/random.py, which explains them. The two must stay in step.
#pragma once
#include "warp.cuh"

using Stream = u64;

constexpr double LARGEST = 1.7976931348623157e308;

DEVICE Stream child(Stream stream, i64 index) {
  u64 z = stream + (u64(index) + 1) * 0x9E3779B97F4A7C15ull;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ull;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EBull;
  return z ^ (z >> 31);
}

// A launch's key and a number of its step. Under a CUDA graph they are `held` in device memory.
struct Key {
  const i64* held;
  i64 value;
};

struct Number {
  const float* held;
  double value;
};

DEVICE i64 value_of(Key key) { return key.held ? *key.held : key.value; }
DEVICE float value_of(Number number) { return number.held ? *number.held : float(number.value); }
DEVICE Stream child(Key key, i64 index) { return child(value_of(key), index); }

DEVICE double uniform(Stream stream, i64 index) {
  return (double(child(stream, index) >> 12) + 0.5) * 0x1p-52;
}

DEVICE double standard_normal(Stream stream) {
  for (int index = 0;; index += 2) {
    const double x = 2 * uniform(stream, index) - 1, y = 2 * uniform(stream, index + 1) - 1;
    const double radius = x * x + y * y;
    if (radius < 1) return x * sqrt(-2 * log(radius) / radius);
  }
}

DEVICE double standard_gamma(Stream stream, double shape) {
  if (!(shape > 0)) return shape * 0;  // 0 for 0, NaN for NaN
  const double boost = shape < 1 ? exp(log(uniform(stream, 0)) / shape) : 1;
  const double d = shape + (shape < 1 ? 2.0 / 3 : -1.0 / 3), c = 1 / sqrt(9 * d);
  for (int index = 1;; index += 2) {
    const double x = standard_normal(child(stream, index)), u = uniform(stream, index + 1);
    const double root = 1 + c * x, v = root * root * root;
    if (v > 0 && (u < 1 - 0.0331 * x * x * x * x || log(u) < 0.5 * x * x + d * (1 - v + log(v)))) {
      return d * v * boost;
    }
  }
}

DEVICE double log_gamma(Stream stream, double shape) {
  return log(standard_gamma(child(stream, 0), shape + 1)) + log(uniform(stream, 1)) / shape;
}

DEVICE i64 invert_poisson(double u, double rate, i64 count, double probability) {
  while (u > probability && probability > 0) {
    u -= probability;
    probability *= rate / double(++count);
  }
  return count;
}

DEVICE i64 poisson(Stream stream, double rate) {
  if (!(10 <= rate && rate <= LARGEST)) {
    return invert_poisson(uniform(stream, 0), rate, 0, exp(-rate));
  }
  const double b = 0.931 + 2.53 * sqrt(rate), a = -0.059 + 0.02483 * b;
  for (int index = 0;; index += 2) {
    const double u = uniform(stream, index) - 0.5, v = uniform(stream, index + 1);
    const double margin = 0.5 - fabs(u), count = floor((2 * a / margin + b) * u + rate + 0.43);
    if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return i64(count);
    if (count < 0 || (margin < 0.013 && v > margin)) continue;
    const double height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
    if (log(height) <= count * log(rate) - rate - lgamma(count + 1)) return i64(count);
  }
}

DEVICE i64 truncated_poisson(Stream stream, double rate) {
  if (!(1 <= rate && rate <= LARGEST)) {
    return invert_poisson(uniform(stream, 0), rate, 1, rate / expm1(rate));
  }
  i64 count = 0;
  for (int attempt = 0; !count; attempt++) count = poisson(child(stream, attempt), rate);
  return count;
}

DEVICE i64 crt(Stream stream, i64 customers, double concentration) {
  i64 tables = min(customers, 1ll);
  for (i64 seated = 1, index = 0; seated < customers; index += 2) {
    const double gap = log(uniform(stream, index)) / -log1p(concentration / seated);
    if (!(seated + gap < customers)) break;
    const i64 candidate = seated + i64(gap);
    tables += uniform(stream, index + 1) * (concentration + candidate) < concentration + seated;
    seated = candidate + 1;
  }
  return tables;
}
