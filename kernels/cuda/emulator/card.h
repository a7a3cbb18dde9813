// What src/intrinsics.cuh and the CUDA compiler give a kernel, on a CPU.
#pragma once
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstring>

namespace emulator {

struct Dim {
  unsigned x, y;
};

extern Dim threadIdx, blockIdx, blockDim, gridDim;

struct Kernel {
  const char* name;
  bool tensorCores;
  size_t argumentBytes;
  void (*run)(const void* arguments);
};

// A Registration adds a kernel to those that a module may hand out.
struct Registration {
  explicit Registration(Kernel kernel);
};

// runGrid runs every block, and returns false if a thread trapped. Anything that CUDA leaves undefined ends the process.
bool runGrid(const Kernel& kernel, Dim grid, unsigned threads, size_t sharedBytes, const void* arguments);

[[noreturn]] void fail(const char* problem);

// fenced maps memory of NaNs whose end, rounded up to 16 bytes, touches a page that faults.
void* fenced(size_t bytes);
void unfence(void* memory, size_t bytes);

// With wrongProducts set, mma loses half of its terms: a broken card, for tests of what notices one.
extern bool wrongProducts;

void __syncthreads();
[[noreturn]] void __trap();
void exchange(void* to, const void* from, size_t bytes, int lane);
void mma(float (&d)[4], unsigned a0, unsigned a1, unsigned a2, unsigned a3, unsigned b0, unsigned b1);

extern void* shared;
template <class T> T* sharedMemory() { return static_cast<T*>(shared); }

template <class T> T shuffle(T value, int lane) {
  T result;
  exchange(&result, &value, sizeof(T), lane);
  return result;
}

// roundToBfloats is cvt.rn.bf16x2.f32: to nearest, ties to even.
inline unsigned roundToBfloats(float low, float high) {
  const auto round = [](float x) {
    const auto bits = std::bit_cast<unsigned>(x);
    return std::isnan(x) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  };
  return round(low) | round(high) << 16;
}

inline unsigned __byte_perm(unsigned a, unsigned b, unsigned selector) {
  const unsigned long long both = (unsigned long long)b << 32 | a;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= unsigned(both >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline float __fdividef(float a, float b) { return a / b; }
inline float __expf(float x) { return expf(x); }
inline float __powf(float x, float y) { return exp2f(y * log2f(x)); }
using std::max;
using std::min;

}  // namespace emulator

#define DEVICE inline
#define UNROLL
#define ROLLED
#define KERNEL(name, Args)                                                                                            \
  void name(const Args& a);                                                                                           \
  Registration name##Registration({#name, TENSOR_CORES, sizeof(Args), [](const void* a) { name(*(const Args*)a); }}); \
  void name(const Args& a)
