// torch.nn.GRU's recurrence, with one block for each document and direction. Gates are in its
// order: reset, update, candidate. Arrays are [T, directions, ...], and H is `size`.
#include "floats.cuh"

struct Walk {
  const i64 first, n_steps;

  DEVICE Walk(const i64* sentences)
      : first(sentences[blockIdx.x]), n_steps(sentences[blockIdx.x + 1] - first) {}

  // The row of the sentence that this direction reaches after `step` steps.
  DEVICE i64 row(i64 step) const {
    return (first + (blockIdx.y ? n_steps - 1 - step : step)) * gridDim.y + blockIdx.y;
  }
};

DEVICE float strided_dot(const float* __restrict__ weights, int stride, const float* x, int n) {
  float total = 0;
#pragma unroll 16
  for (int i = 0; i < n; i++) total += weights[i * stride] * x[i];
  return total;
}

// Takes weights [directions, H, 3 H] and 4 H + 3 words of shared memory. `saved` [.., 5, H] gets
// the three gates, the candidate's recurrent part and the state before.
extern "C" __global__ void recur_forward(const i64* sentences, int size, const float* inputs,
                                         const float* weights,
                                         const float* biases, float* states, float* saved) {
  const Walk walk(sentences);
  // The compiler may read `state` four words at a time, so `parts` starts clear of the last four.
  float *state = shared_memory, *parts = shared_memory + (size + 3) / 4 * 4;
  weights += blockIdx.y * 3 * size * size;
  biases += blockIdx.y * 3 * size;
  for (int i = threadIdx.x; i < size; i += blockDim.x) state[i] = 0;
  for (i64 step = 0; step < walk.n_steps; step++) {
    __syncthreads();
    for (int g = threadIdx.x; g < 3 * size; g += blockDim.x) {
      parts[g] = biases[g] + strided_dot(weights + g, 3 * size, state, size);
    }
    __syncthreads();
    const i64 row = walk.row(step) * size;
    for (int i = threadIdx.x; i < size; i += blockDim.x) {
      const float* input = inputs + 3 * row + i;
      const float reset = sigmoid(input[0] + parts[i]);
      const float update = sigmoid(input[size] + parts[size + i]);
      const float part = parts[2 * size + i], candidate = tanhf(input[2 * size] + reset * part);
      const float kept[] = {reset, update, candidate, part, state[i]};
      for (int n = 0; n < 5; n++) saved[5 * row + n * size + i] = kept[n];
      states[row + i] = state[i] = candidate + update * (state[i] - candidate);
    }
  }
}

// Takes weights [directions, 3 H, H] and 7 H words of shared memory. `of_x` is the gradient of x.
extern "C" __global__ void recur_backward(const i64* sentences, int size, const float* saved,
                                          const float* weights,
                                          const float* of_states, float* of_inputs,
                                          float* of_parts) {
  const Walk walk(sentences);
  // What reaches the earlier state: through each gate's weights, and then directly.
  float *carried = shared_memory, *own = shared_memory + 4 * size;
  weights += blockIdx.y * 3 * size * size;
  for (int i = threadIdx.x; i < 4 * size; i += blockDim.x) carried[i] = 0;
  for (i64 step = walk.n_steps - 1; step >= 0; step--) {
    __syncthreads();
    const i64 row = walk.row(step) * size;
    for (int i = threadIdx.x; i < size; i += blockDim.x) {
      const auto kept = [&](int n) { return saved[5 * row + n * size + i]; };
      const float reset = kept(0), update = kept(1), candidate = kept(2);
      float total = of_states[row + i];
      for (int n = 0; n < 4; n++) total += carried[n * size + i];
      carried[3 * size + i] = total * update;
      const float of_candidate = total * (1 - update) * (1 - candidate * candidate);
      const float gates[] = {of_candidate * kept(3) * reset * (1 - reset),
                             total * (kept(4) - candidate) * update * (1 - update), of_candidate};
      for (int n = 0; n < 3; n++) {
        of_inputs[3 * row + n * size + i] = gates[n];
        of_parts[3 * row + n * size + i] = own[n * size + i] = gates[n] * (n == 2 ? reset : 1);
      }
    }
    __syncthreads();
    for (int g = threadIdx.x; g < 3 * size; g += blockDim.x) {
      const int start = g / size * size;
      carried[g] = strided_dot(weights + start * size + g % size, size, own + start, size);
    }
  }
}
