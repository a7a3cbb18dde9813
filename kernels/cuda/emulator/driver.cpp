// A stand-in for libcuda.so.1, for tests only: the calls that Sulcus makes, on emulated cards.
// It is stricter than the real driver about contexts and handles. These variables set it up:
//
//   EMULATED_CARDS   each card's compute capability, multiprocessors and MiB, as in "8.6:4:1024 7.5:40:512", or "none"
//   EMULATED_DRIVER  the CUDA version that it reports, as in 12010
//   EMULATED_FAULT   if set, the tensor cores give wrong products
//   EMULATED_LOG     a file that gets a line for each module load, large upload and refused allocation
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>
#include <mutex>
#include <print>
#include <string>
#include <string_view>
#include <vector>

#include "card.h"

using namespace emulator;

struct CUctx_st {
  int ordinal, major, minor, processors;
  size_t bytes, used = 0;
  std::map<CUdeviceptr, size_t> allocations;
  CUresult lost = CUDA_SUCCESS;  // a trap spoils a context for good
};

struct CUstream_st {
  CUcontext context;
};

struct CUfunc_st {
  CUcontext context;
  const Kernel* kernel;
  unsigned mostThreads;
};

struct CUmod_st {
  CUcontext context;
  std::string ptx;
  bool tensorCores;
  std::map<std::string, CUfunc_st> functions;
};

struct CUgraphNode_st {
  CUDA_KERNEL_NODE_PARAMS launch;
  std::vector<char> arguments;
};

struct CUgraph_st {
  std::deque<CUgraphNode_st> nodes;
};

struct CUgraphExec_st : CUgraph_st {};

namespace {

std::mutex oneAtATime;
std::deque<CUctx_st> cards;
thread_local CUcontext context;

std::deque<Kernel>& kernels() {
  static std::deque<Kernel> all;
  return all;
}

const char* setting(const char* name, const char* otherwise) { return getenv(name) ? getenv(name) : otherwise; }

int driverVersion() { return atoi(setting("EMULATED_DRIVER", "12010")); }

void note(const char* what, size_t number) {
  if (FILE* log = fopen(setting("EMULATED_LOG", ""), "a")) {
    std::println(log, "card {}: {} {}", context->ordinal, what, number);
    fclose(log);
  }
}

// A Call holds the one lock, and insists on a current context and on handles that belong to it.
struct Call : std::lock_guard<std::mutex> {
  Call() : lock_guard(oneAtATime) {
    if (!context) fail("a thread with no context called the driver");
  }
  explicit Call(const auto* handle) : Call() {
    if (!handle || handle->context != context) fail("a handle is null or belongs to another context");
  }
};

void* onCard(CUdeviceptr at, size_t bytes) {
  auto after = context->allocations.upper_bound(at);
  if (after == context->allocations.begin() || at + bytes > std::prev(after)->first + std::prev(after)->second) fail("a copy is outside this card's allocations");
  return reinterpret_cast<void*>(at);
}

// numberAfter reads the number that follows a label in the PTX.
int numberAfter(const std::string& ptx, std::string_view label, size_t from = 0) {
  const size_t at = ptx.find(label, from);
  if (at == std::string::npos) fail("the PTX lacks a directive");
  return atoi(ptx.c_str() + at + label.size());
}

}  // namespace

Registration::Registration(Kernel kernel) { kernels().push_back(kernel); }

CUresult cuInit(unsigned) {
  const char* list = setting("EMULATED_CARDS", "8.6:4:1024");
  int major, minor, processors, mebibytes, length;
  for (; sscanf(list, "%d.%d:%d:%d%n", &major, &minor, &processors, &mebibytes, &length) == 4; list += length) {
    cards.emplace_back(cards.size(), major, minor, processors, size_t(mebibytes) << 20);
  }
  wrongProducts = getenv("EMULATED_FAULT");
  return cards.empty() ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) { return *version = driverVersion(), CUDA_SUCCESS; }
CUresult cuDeviceGetCount(int* count) { return *count = cards.size(), CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return *device = cards.at(ordinal).ordinal, CUDA_SUCCESS; }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) { return *bytes = cards.at(device).bytes, CUDA_SUCCESS; }
CUresult cuDevicePrimaryCtxSetFlags(CUdevice, unsigned) { return CUDA_SUCCESS; }
CUresult cuCtxSetCurrent(CUcontext next) { return context = next, CUDA_SUCCESS; }

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  snprintf(name, length, "Emulated card %d.%d", cards.at(device).major, cards.at(device).minor);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  const CUctx_st& card = cards.at(device);
  const std::map<CUdevice_attribute, int> known = {{CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, card.major},
                                                   {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, card.minor},
                                                   {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, card.processors}};
  *value = known.at(attribute);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* retained, CUdevice device) {
  *retained = &cards.at(device);
  return (*retained)->bytes > 0 ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

// The PTX is not run, but it must suit the card and the driver, and agree with the kernels that are.
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  Call call;
  const std::string ptx = static_cast<const char*>(image);
  const int target = numberAfter(ptx, "\n.target sm_");
  if (target > 10 * context->major + context->minor) return CUDA_ERROR_INVALID_PTX;
  if (12000 + 10 * numberAfter(ptx, "\n.version 8.") > driverVersion()) return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
  note("module for sm", target);
  *module = new CUmod_st{context, ptx, ptx.contains("mma.sync"), {}};
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  Call call(module);
  *function = &module->functions[name];
  if ((*function)->kernel) return CUDA_SUCCESS;
  const size_t entry = module->ptx.find(".entry " + std::string(name) + "(");
  for (const Kernel& kernel : kernels()) {
    if (entry == std::string::npos || kernel.tensorCores != module->tensorCores || strcmp(kernel.name, name)) continue;
    if (size_t(numberAfter(module->ptx, "_param_0[", entry)) != kernel.argumentBytes) fail("a kernel's arguments have another size in the PTX");
    **function = {context, &kernel, unsigned(numberAfter(module->ptx, ".maxntid ", entry))};
    return CUDA_SUCCESS;
  }
  return CUDA_ERROR_NOT_FOUND;
}

CUresult cuMemAlloc(CUdeviceptr* at, size_t bytes) {
  Call call;
  if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
  if (context->used + bytes > context->bytes) return note("refusal of", bytes), CUDA_ERROR_OUT_OF_MEMORY;
  *at = reinterpret_cast<CUdeviceptr>(fenced(bytes));
  context->allocations[*at] = bytes;
  context->used += bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr at) {
  Call call;
  const size_t bytes = context->allocations.at(at);
  unfence(onCard(at, bytes), bytes);
  context->allocations.erase(at);
  context->used -= bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemsetD8Async(CUdeviceptr at, unsigned char value, size_t bytes, CUstream stream) {
  Call call(stream);
  memset(onCard(at, bytes), value, bytes);
  return context->lost;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  Call call(stream);
  if (bytes >= 1 << 16) note("upload of", bytes);
  memcpy(onCard(to, bytes), from, bytes);
  return context->lost;
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  Call call(stream);
  memcpy(to, onCard(from, bytes), bytes);
  return context->lost;
}

CUresult cuStreamCreate(CUstream* stream, unsigned) {
  Call call;
  *stream = new CUstream_st{context};
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  Call call(stream);
  return context->lost;
}

CUresult cuStreamDestroy(CUstream stream) {
  Call call(stream);
  delete stream;
  return CUDA_SUCCESS;
}

CUresult cuGraphCreate(CUgraph* graph, unsigned) { return *graph = new CUgraph_st, CUDA_SUCCESS; }
CUresult cuGraphDestroy(CUgraph graph) { return delete graph, CUDA_SUCCESS; }
CUresult cuGraphExecDestroy(CUgraphExec graph) { return delete graph, CUDA_SUCCESS; }

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count, const CUDA_KERNEL_NODE_PARAMS* l) {
  Call call(l->func);
  if (graph->nodes.empty() ? count != 0 : count != 1 || *after != &graph->nodes.back()) fail("a graph is not one line of launches");
  const bool fits = l->gridDimX >= 1 && l->gridDimX < 1u << 31 && l->gridDimY >= 1 && l->gridDimY < 1 << 16 && l->gridDimZ == 1 && l->blockDimX >= 1 &&
                    l->blockDimX <= l->func->mostThreads && l->blockDimY == 1 && l->blockDimZ == 1 && l->sharedMemBytes <= 48 << 10;
  if (!fits) return CUDA_ERROR_INVALID_VALUE;
  const char* arguments = static_cast<const char*>(l->kernelParams[0]);
  graph->nodes.push_back({*l, {arguments, arguments + l->func->kernel->argumentBytes}});
  *node = &graph->nodes.back();
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* exec, CUgraph graph, unsigned long long) {
  Call call;
  *exec = new CUgraphExec_st{*graph};
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
  Call call(stream);
  for (const CUgraphNode_st& node : graph->nodes) {
    const CUDA_KERNEL_NODE_PARAMS& l = node.launch;
    if (l.func->context != context) fail("a graph was launched on another card");
    if (!context->lost && !runGrid(*l.func->kernel, {l.gridDimX, l.gridDimY}, l.blockDimX, l.sharedMemBytes, node.arguments.data())) {
      context->lost = CUDA_ERROR_LAUNCH_FAILED;
    }
  }
  return CUDA_SUCCESS;
}
