// Updates of the global variables, which stream over a matrix whose columns are simplices.
//
// A thread keeps to `pack` adjacent columns and to one stripe: every n_stripes-th row. Neighbouring
// threads so read neighbouring addresses whatever K is, and column sums need no atomics.
#include "floats.cuh"

struct Simplex {
  float* values;  // [R, K]
  i64 n_rows;
  i64 n_stripes;
  int n_columns;
  int pack;  // 4 where every row starts on a 16-byte boundary, else 1
};

// g = rho counts + prior.
struct Posterior {
  const i64* slots;
  const float* counts;
  const float* prior;
  i64 prior_stride;  // 0 where all rows share one prior
  Number rho;
};

template <int N>
struct alignas(4 * N) Pack {
  float at[N];
};

template <int N>
struct Stripe {
  const Simplex& simplex;
  const i64 index;
  const int k;

  DEVICE Stripe(const Simplex& simplex)
      : simplex(simplex), index(thread_in_grid() / (simplex.n_columns / N)),
        k(int(thread_in_grid() % (simplex.n_columns / N)) * N) {}

  DEVICE bool exists() const { return index < simplex.n_stripes; }

  DEVICE Pack<N> read(const float* matrix, i64 r) const {
    return *reinterpret_cast<const Pack<N>*>(matrix + r * simplex.n_columns + k);
  }

  DEVICE void write(float* matrix, i64 r, Pack<N> values) const {
    *reinterpret_cast<Pack<N>*>(matrix + r * simplex.n_columns + k) = values;
  }

  DEVICE Pack<N> read(const Posterior& posterior, float rho, i64 r) const {
    const Pack<N> seen = read(posterior.counts, posterior.slots[r]);
    Pack<N> g = read(posterior.prior, posterior.prior_stride * r);
    for (int i = 0; i < N; i++) g.at[i] += rho * seen.at[i];
    return g;
  }
};

template <int N>
DEVICE void tlasgr_stripe(i64 key, const Simplex& simplex, const Posterior& posterior,
                          const float* gains, const float* totals, float temperature,
                          float* stripe_sums) {
  const Stripe<N> stripe(simplex);
  if (!stripe.exists()) return;
  const Pack<N> gain = stripe.read(gains, 0), total = stripe.read(totals, 0);
  const float rho = value_of(posterior.rho);
  Pack<N> sums = {};
  for (i64 r = stripe.index; r < simplex.n_rows; r += simplex.n_stripes) {
    Pack<N> row = stripe.read(simplex.values, r);
    const Pack<N> g = stripe.read(posterior, rho, r);
#pragma unroll
    for (int i = 0; i < N; i++) {
      float moved = (1 - gain.at[i] * total.at[i]) * row.at[i] + gain.at[i] * g.at[i];
      if (temperature != 0) {
        const float spread = sqrtf(2 * temperature * gain.at[i] * row.at[i]);
        moved += spread * normal32(child(key, r), stripe.k + i);
      }
      sums.at[i] += row.at[i] = at_least(moved, SIMPLEX_FLOOR);
    }
    stripe.write(simplex.values, r, row);
  }
  if (stripe_sums) stripe.write(stripe_sums, stripe.index, sums);
}

// `stripe_sums` [n_stripes, K] may be null.
extern "C" __global__ void tlasgr_step(Key key, Simplex simplex, Posterior posterior,
                                       const float* gains, const float* totals, float temperature,
                                       float* stripe_sums) {
  if (simplex.pack == 4) {
    tlasgr_stripe<4>(value_of(key), simplex, posterior, gains, totals, temperature, stripe_sums);
  } else {
    tlasgr_stripe<1>(value_of(key), simplex, posterior, gains, totals, temperature, stripe_sums);
  }
}

// Each entry becomes Gam(g + Poisson(odds scale entry), 1); the caller rescales. The draws, not
// memory, set the pace here, so `pack` must be 1.
extern "C" __global__ void cir_step(Key key, Simplex simplex, Posterior posterior,
                                    const float* scales, Number odds, float* stripe_sums) {
  const Stripe<1> stripe(simplex);
  if (!stripe.exists()) return;
  const float survival = scales[stripe.k] * value_of(odds), rho = value_of(posterior.rho);
  float sum = 0;
  for (i64 r = stripe.index; r < simplex.n_rows; r += simplex.n_stripes) {
    float& entry = simplex.values[r * simplex.n_columns + stripe.k];
    const Stream stream = child(key, r);
    float shape = stripe.read(posterior, rho, r).at[0];
    if (survival > 0) shape += float(poisson(child(child(stream, 0), stripe.k), survival * entry));
    sum += entry = gamma32(child(stream, 1), stripe.k, shape);
  }
  stripe.write(stripe_sums, stripe.index, {sum});
}

template <int N>
DEVICE void normalise_stripe(const Simplex& simplex, const float* sums) {
  const Stripe<N> stripe(simplex);
  if (!stripe.exists()) return;
  Pack<N> inverse = stripe.read(sums, 0);
  for (int i = 0; i < N; i++) inverse.at[i] = 1 / inverse.at[i];
  for (i64 r = stripe.index; r < simplex.n_rows; r += simplex.n_stripes) {
    Pack<N> row = stripe.read(simplex.values, r);
    for (int i = 0; i < N; i++) row.at[i] = at_least(row.at[i] * inverse.at[i], SIMPLEX_FLOOR);
    stripe.write(simplex.values, r, row);
  }
}

extern "C" __global__ void normalise(Simplex simplex, const float* sums) {
  if (simplex.pack == 4) {
    normalise_stripe<4>(simplex, sums);
  } else {
    normalise_stripe<1>(simplex, sums);
  }
}

// One thread a layer, in O(K): the later filters' part of each rate is summed first, from the end.
extern "C" __global__ void scan_factor_weights(
    int n_filters, const double* __restrict__ old, const double* __restrict__ draws,
    const double* __restrict__ base_rates, const double* __restrict__ exposures,
    double* __restrict__ updated) {
  const int first = blockIdx.x * n_filters, stop = first + n_filters;
  double weights = 0, exposed = 0;
  for (int k = stop - 1; k >= first; k--) {
    updated[k] = base_rates[k] + exposures[k] * weights + exposed;
    weights += old[k];
    exposed += exposures[k] * old[k];
  }
  weights = exposed = 0;
  for (int k = first; k < stop; k++) {
    updated[k] = draws[k] / (updated[k] + exposures[k] * weights + exposed);
    weights += updated[k];
    exposed += exposures[k] * updated[k];
  }
}
