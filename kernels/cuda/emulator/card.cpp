// Runs a grid one block at a time, with each thread as a fibre that stops at barriers and at a warp's
// joint instructions. A warp runs on to its next barrier before another starts, and the order of blocks,
// warps and lanes turns round at random between launches, so that a race changes the result.
#include "card.h"

#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <print>
#include <random>
#include <span>

namespace emulator {

Dim threadIdx, blockIdx, blockDim, gridDim;
void* shared;
bool wrongProducts;

namespace {

constexpr unsigned warpSize = 32, mostThreads = 1024;
constexpr size_t stackBytes = 64 << 10;

enum class Stop { finished, trapped, barrier, exchange, mma };

struct Fibre {
  jmp_buf resume;
  bool made;
  Stop stop;
  void* to;  // the operands of the joint instruction that it waits at
  const void* from;
  size_t bytes;
  int lane;
};

Fibre fibres[mostThreads], *current;
jmp_buf scheduler;
const Kernel* running;
const void* runningArguments;

void stopAt(Stop stop) {
  current->stop = stop;
  if (!_setjmp(current->resume)) _longjmp(scheduler, 1);
}

void fibreMain() {
  for (;;) {
    running->run(runningArguments);
    stopAt(Stop::finished);
  }
}

// resume switches with _longjmp, which unlike swapcontext makes no system call.
void resume(unsigned thread) {
  current = &fibres[thread];
  threadIdx = {thread, 0};
  if (_setjmp(scheduler)) return;
  if (current->made) _longjmp(current->resume, 1);
  current->made = true;
  static char stacks[mostThreads][stackBytes];
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = stacks[current - fibres];
  context.uc_stack.ss_size = stackBytes;
  makecontext(&context, fibreMain, 0);
  setcontext(&context);
}

float bfloat(const unsigned* registers, int element) {
  return std::bit_cast<float>(element % 2 ? registers[element / 2] & 0xffff0000 : registers[element / 2] << 16);
}

// multiplyFragments is mma.m16n8k16, by the formulae in the PTX ISA's
// "Matrix Fragments for mma.m16n8k16 with floating point type".
void multiplyFragments(Fibre* warp) {
  float a[16][16], b[16][8], product[16][8] = {};
  for (unsigned lane = 0; lane < warpSize; ++lane) {
    const unsigned group = lane >> 2, inGroup = lane % 4, *registers = static_cast<const unsigned*>(warp[lane].from);
    for (int i = 0; i < 8; ++i) a[i < 2 || (i >= 4 && i < 6) ? group : group + 8][inGroup * 2 + (i & 1) + (i >= 4 ? 8 : 0)] = bfloat(registers, i);
    for (int i = 0; i < 4; ++i) b[inGroup * 2 + (i & 1) + (i >= 2 ? 8 : 0)][group] = bfloat(registers + 4, i);
  }
  for (int k = wrongProducts ? 8 : 0; k < 16; ++k) {
    for (int row = 0; row < 16; ++row) {
      for (int column = 0; column < 8; ++column) product[row][column] += a[row][k] * b[k][column];
    }
  }
  for (unsigned lane = 0; lane < warpSize; ++lane) {
    for (int i = 0; i < 4; ++i) static_cast<float*>(warp[lane].to)[i] += product[(lane >> 2) + (i >= 2 ? 8 : 0)][lane % 4 * 2 + (i & 1)];
  }
}

unsigned inOrder(unsigned i, unsigned n, bool reversed) { return reversed ? n - 1 - i : i; }

// runWarp runs a warp until it reaches a barrier or ends.
Stop runWarp(unsigned first, bool reversed) {
  Fibre* warp = fibres + first;
  for (;;) {
    for (unsigned i = 0; i < warpSize; ++i) {
      resume(first + inOrder(i, warpSize, reversed));
      if (current->stop == Stop::trapped) return Stop::trapped;
    }
    for (const Fibre& f : std::span(warp, warpSize)) {
      if (f.stop != warp->stop) fail("only some lanes of a warp reached a barrier or a joint instruction");
      if (f.stop != Stop::exchange) continue;
      if (unsigned(f.lane) >= warpSize || f.bytes != warp->bytes) fail("the lanes of a warp disagree about a shuffle");
      memcpy(f.to, warp[f.lane].from, f.bytes);
    }
    if (warp->stop == Stop::mma) multiplyFragments(warp);
    if (warp->stop == Stop::barrier || warp->stop == Stop::finished) return warp->stop;
  }
}

bool runBlock(bool reversed) {
  const unsigned warps = blockDim.x / warpSize;
  for (unsigned waiting = warps; waiting > 0;) {
    waiting = 0;
    for (unsigned i = 0; i < warps; ++i) {
      const Stop stop = runWarp(inOrder(i, warps, reversed) * warpSize, reversed);
      if (stop == Stop::trapped) return false;
      waiting += stop == Stop::barrier;
    }
    if (waiting > 0 && waiting < warps) fail("only some warps of a block reached a barrier");
  }
  return true;
}

size_t roundUp(size_t n, size_t to) { return (n + to - 1) / to * to; }

const size_t page = sysconf(_SC_PAGESIZE);

}  // namespace

bool runGrid(const Kernel& kernel, Dim grid, unsigned threads, size_t sharedBytes, const void* arguments) {
  running = &kernel, runningArguments = arguments, gridDim = grid, blockDim = {threads, 1};
  if (threads % warpSize) fail("a block is not whole warps");
  static std::minstd_rand random;
  const bool reversed = random() >> 8 & 1;
  shared = fenced(sharedBytes);
  bool sound = true;
  for (unsigned i = 0; sound && i < grid.x * grid.y; ++i) {
    const unsigned block = inOrder(i, grid.x * grid.y, reversed);
    blockIdx = {block % grid.x, block / grid.x};
    memset(shared, 0xff, sharedBytes);
    sound = runBlock(reversed);
  }
  unfence(shared, sharedBytes);
  if (!sound) {
    for (Fibre& f : fibres) f.made = false;
  }
  return sound;
}

void fail(const char* problem) {
  std::println(stderr, "emulated card: {} (last kernel: {})", problem, running ? running->name : "none");
  abort();
}

void* fenced(size_t bytes) {
  const size_t inner = roundUp(bytes, page);
  char* outer = static_cast<char*>(mmap(nullptr, inner + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (outer == MAP_FAILED || mprotect(outer + page, inner, PROT_READ | PROT_WRITE)) fail("the host is out of memory");
  memset(outer + page, 0xff, inner);
  return outer + page + inner - roundUp(bytes, 16);
}

void unfence(void* memory, size_t bytes) {
  const size_t inner = roundUp(bytes, page);
  char *start = static_cast<char*>(memory), *end = start + roundUp(bytes, 16);
  const auto intact = [](char c) { return c == char(0xff); };
  if (!std::all_of(end - inner, start, intact) || !std::all_of(start + bytes, end, intact)) fail("a kernel wrote beside its memory");
  munmap(end - inner - page, inner + 2 * page);
}

void __syncthreads() { stopAt(Stop::barrier); }

void __trap() {
  stopAt(Stop::trapped);
  fail("a trapped thread ran on");
}

void exchange(void* to, const void* from, size_t bytes, int lane) {
  current->to = to, current->from = from, current->bytes = bytes, current->lane = lane;
  stopAt(Stop::exchange);
}

void mma(float (&d)[4], unsigned a0, unsigned a1, unsigned a2, unsigned a3, unsigned b0, unsigned b1) {
  const unsigned registers[] = {a0, a1, a2, a3, b0, b1};
  current->to = d, current->from = registers;
  stopAt(Stop::mma);
}

}  // namespace emulator
