// The float32 functions and draws of cpu/simd.py. The draws must stay in step with it.
#pragma once
#include "random.cuh"

// Unlike fmaxf, this lets NaN through.
DEVICE float at_least(float x, float lowest) { return x < lowest ? lowest : x; }

DEVICE float saturating_exp(float x) { return expf(x > 80 ? 80 : at_least(x, -60)); }

DEVICE float sigmoid(float x) { return 1 / (1 + saturating_exp(-x)); }

// lgamma(1 + x) for x >= 0, by Stirling's series at x + 4.
DEVICE float log_factorial(float x) {
  const float z = x + 4, inverse = 1 / z, half_log_tau = 0.91893853f;
  const float tail = inverse * (1.f / 12 - inverse * inverse * (1.f / 360));
  return (z - 0.5f) * logf(z) - z + half_log_tau + tail - logf((x + 1) * (x + 2) * (x + 3));
}

// digamma(1 + x) for x >= 0.
DEVICE float log_factorial_slope(float x) {
  const float z = x + 4, inverse = 1 / z, a = x + 1, b = x + 2, c = x + 3;
  const float tail = inverse * (0.5f + inverse * (1.f / 12 - inverse * inverse * (1.f / 120)));
  return logf(z) - tail - (a * b + b * c + a * c) / (a * b * c);
}

DEVICE unsigned scramble(unsigned x) {
  x = (x ^ (x >> 16)) * 0x21F0AAADu;
  x = (x ^ (x >> 15)) * 0x735A2D97u;
  return x ^ (x >> 15);
}

DEVICE float uniform32(Stream stream, unsigned index) {
  const unsigned bits = scramble(scramble(unsigned(stream) + index) ^ unsigned(stream >> 32));
  return (float(bits >> 9) + 0.5f) * 0x1p-23f;
}

DEVICE float normal32(Stream stream, unsigned index) {
  const float radius = sqrtf(-2 * logf(uniform32(stream, 2 * index)));
  return radius * __sinf((uniform32(stream, 2 * index + 1) - 0.5f) * 3.14159265f);
}

// The log of a Gam(shape, 1) draw. Below shape 1, one proposal of Ahrens and Dieter's method
// nearly always succeeds.
DEVICE float log_gamma32(Stream stream, unsigned k, float shape) {
  if (shape < 1) {
    const float u = uniform32(stream, 2 * k), v = uniform32(stream, 2 * k + 1);
    const float bound = 1 + shape * 0.36787944f;
    if (u * bound <= 1) {
      const float log_x = logf(u * bound) / shape;
      if (v <= expf(-saturating_exp(log_x))) return log_x;
    } else {  // the proposal's exponential tail
      const float log_x = logf(-logf(bound * (1 - u) / shape));
      if (v <= expf((shape - 1) * log_x)) return log_x;
    }
    return float(log_gamma(child(stream, k), shape));
  }
  return logf(float(standard_gamma(child(stream, k), shape)));
}

DEVICE float gamma32(Stream stream, unsigned k, float shape) {
  return saturating_exp(log_gamma32(stream, k, shape));
}
