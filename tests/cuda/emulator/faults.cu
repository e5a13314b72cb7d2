// Faults that the emulator must expose.
extern __shared__ float shared_memory[];

extern "C" __global__ void reverse(float* values, int with_barrier) {
  shared_memory[threadIdx.x] = values[threadIdx.x];
  if (with_barrier) __syncthreads();
  values[threadIdx.x] = shared_memory[blockDim.x - 1 - threadIdx.x];
}

extern "C" __global__ void split_block() {
  if (threadIdx.x < 32) {
    __syncthreads();
  } else {
    __syncthreads();
  }
}

extern "C" __global__ void split_warp() {
  if (threadIdx.x % 2) __syncwarp();
}
