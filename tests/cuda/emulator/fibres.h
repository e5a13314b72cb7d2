// Runs a grid on the CPU: one fibre for each CUDA thread, and blocks one after another.
#pragma once
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

struct dim3 {
  unsigned x = 1, y = 1, z = 1;
};
static dim3 threadIdx, blockIdx, blockDim, gridDim;

constexpr unsigned SHARED_BYTES = 48 * 1024;
thread_local float shared_memory[SHARED_BYTES / 4];  // behind `extern __shared__`

namespace emulator {

enum State { READY, AT_BLOCK, AT_WARP, DONE };
enum Error { OK, DIVERGENT_BARRIER, BAD_LAUNCH, BAD_ARGUMENTS, SHARED_OVERRUN };

constexpr unsigned MOST_FIBRES = 1024;
constexpr size_t STACK = 64 * 1024 + 320;  // not a power of two: stacks would share cache sets

#if defined(__x86_64__)  // swapcontext costs a system call a switch
using Context = void*;

__attribute__((naked, noipa)) static void jump(Context*, Context*) {
  asm("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15; mov %rsp,(%rdi);"
      "mov (%rsi),%rsp; pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp;"
      "pop %rax; jmp *%rax");
}

static void start(Context* context, char* stack, void (*function)()) {
  void** top = (void**)((uintptr_t)(stack + STACK) & ~uintptr_t(15));
  top[-1] = nullptr;
  top[-2] = (void*)function;
  *context = top - 8;
}
#else
using Context = ucontext_t;

static void jump(Context* from, Context* to) { swapcontext(from, to); }

static void start(Context* context, char* stack, void (*function)()) {
  getcontext(context);
  context->uc_stack.ss_sp = stack;
  context->uc_stack.ss_size = STACK;
  context->uc_link = nullptr;
  makecontext(context, function, 0);
}
#endif

struct Fibre {
  Context context;
  State state;
  int line;  // of the barrier at which it waits
  uint32_t sent, seen;
};

static Fibre fibres[MOST_FIBRES];
static char stacks[MOST_FIBRES][STACK];
static Context scheduler;
static void (*body)();

static void wait(State state, int line) {
  Fibre& self = fibres[threadIdx.x];
  self.state = state;
  self.line = line;
  jump(&self.context, &scheduler);
}

static void enter() {
  body();
  wait(DONE, 0);
}

// Wait for the whole warp, and return its fibres, each of which holds the value that it sent.
template <class T>
const Fibre* exchange(T value, int line) {
  static_assert(sizeof value == 4);
  memcpy(&fibres[threadIdx.x].sent, &value, 4);
  wait(AT_WARP, line);
  return fibres + threadIdx.x / 32 * 32;
}

// The i-th of n to run. Seed 0 ascends, 1 descends, and others step by a large prime.
static unsigned in_turn(uint64_t i, uint64_t n, unsigned seed) {
  return seed == 0 ? i : seed == 1 ? n - 1 - i : (i + seed) * 2654435761ull % n;
}

// Wake n fibres, if all wait at one barrier.
static bool release(Fibre* group, unsigned n) {
  for (unsigned i = 0; i < n; i++) {
    if (group[i].state != group[0].state || group[i].line != group[0].line) return false;
  }
  for (unsigned i = 0; i < n; i++) {
    group[i].seen = group[i].sent;
    group[i].state = READY;
  }
  return true;
}

static bool any(const Fibre* group, unsigned n, State state) {
  for (unsigned i = 0; i < n; i++) {
    if (group[i].state == state) return true;
  }
  return false;
}

// Each warp runs alone up to its next __syncthreads, and each lane up to its next shuffle, so a
// missing barrier gives wrong results under one order or another.
static Error run_block(unsigned seed) {
  const unsigned count = blockDim.x, n_warps = (count + 31) / 32;
  for (unsigned t = 0; t < count; t++) {
    start(&fibres[t].context, stacks[t], enter);
    fibres[t].state = READY;
  }
  while (true) {
    for (unsigned w = 0; w < n_warps; w++) {
      const unsigned base = 32 * in_turn(w, n_warps, seed);
      const unsigned n_lanes = count - base < 32 ? count - base : 32;
      while (true) {
        for (unsigned lane = 0; lane < n_lanes; lane++) {
          threadIdx.x = base + in_turn(lane, n_lanes, seed);
          jump(&scheduler, &fibres[threadIdx.x].context);
        }
        if (!any(fibres + base, n_lanes, AT_WARP)) break;
        if (n_lanes < 32 || !release(fibres + base, 32)) return DIVERGENT_BARRIER;
      }
    }
    if (!any(fibres, count, AT_BLOCK)) return OK;
    if (!release(fibres, count)) return DIVERGENT_BARRIER;
  }
}

// Dynamic shared memory starts as NaN or -1, and what lies just past it must stay so.
static Error run_grid(dim3 grid, unsigned threads, unsigned shared_bytes, unsigned seed) {
  if (!threads || threads > MOST_FIBRES || !grid.x || !grid.y || grid.y > 65535) return BAD_LAUNCH;
  if (shared_bytes > SHARED_BYTES) return BAD_LAUNCH;
  gridDim = grid;
  blockDim.x = threads;
  unsigned char* shared = (unsigned char*)shared_memory;
  const unsigned watched = shared_bytes + 256 < SHARED_BYTES ? shared_bytes + 256 : SHARED_BYTES;
  for (uint64_t i = 0, n = uint64_t(grid.x) * grid.y; i < n; i++) {
    blockIdx = {in_turn(i, n, seed) % grid.x, in_turn(i, n, seed) / grid.x, 0};
    memset(shared, 0xff, watched);
    if (const Error error = run_block(seed)) return error;
    for (unsigned byte = shared_bytes; byte < watched; byte++) {
      if (shared[byte] != 0xff) return SHARED_OVERRUN;
    }
  }
  return OK;
}

}  // namespace emulator
