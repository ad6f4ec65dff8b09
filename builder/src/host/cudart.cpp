// The calls of CUDA's runtime API that host launchers may make.
//
// The builder compiles this against the toolkit's own headers, so each signature and struct is that release's, and
// then renames every function, so that a real libcudart in the same program is not disturbed. A call checks its
// arguments as CUDA's documentation says, and hands the work to the `Services` of the launcher that is running on
// this thread. All work goes to that launcher's stream, in order.
//
// Any failure makes the launcher's `launch` an `Err`, and it queues nothing more. Real code ends the process on any
// error that it sees, so a failure is `hidden` from it, unless it needs the call's result to go on: then it is `shown`.

#undef CUDA_API_PER_THREAD_DEFAULT_STREAM

#include <cuda_runtime_api.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <map>

#ifndef KERNELBIND_INTERFACE_H
#include "interface.h"
#endif

namespace kernelbind {
namespace {

// What stands between `<<<` and `>>>`.
struct Configuration {
    uint3 grid;
    uint3 block;
    size_t shared;
    cudaStream_t stream;
};

// A launch's arguments are evaluated after its configuration is pushed, and may launch kernels of their own.
constexpr int deepest_launch = 16;

struct Thread {
    const Call* call;
    cudaError_t last_error;
    int depth;
    Configuration configurations[deepest_launch];
};

thread_local Thread thread;

// Host code names a kernel or a variable by the address of its stand-in on the host. Static initialisers fill this
// before any launcher runs. It is never destroyed, since a static's destructor may still look something up.
struct Registry {
    std::map<const void*, Kernel*> kernels;
    std::map<const void*, const Variable*> variables;
};

Registry& registry() {
    static auto* registry = new Registry;
    return *registry;
}

template <class T>
T* find(const std::map<const void*, T*>& known, const void* address) {
    auto found = known.find(address);
    return found == known.end() ? nullptr : found->second;
}

template <class T>
T* find_registered(List<T> list, const char* name) {
    auto compare = [](const void* key, const void* item) {
        return std::strcmp(static_cast<const char*>(key), static_cast<const T*>(item)->registered);
    };
    return list.count == 0 ? nullptr : static_cast<T*>(std::bsearch(name, list.items, list.count, sizeof(T), compare));
}

cudaError_t shown(int status) {
    if (status != cudaSuccess) {
        thread.last_error = static_cast<cudaError_t>(status);
    }
    return static_cast<cudaError_t>(status);
}

// Outside a launcher there is no `Err` to carry the failure.
cudaError_t hidden(int status) { return thread.call ? cudaSuccess : shown(status); }

int outside(const char* name) {
    static std::atomic<bool> has_told{false};
    if (!has_told.exchange(true)) {
        std::fprintf(stderr,
                     "kernelbind: %s failed, because it was called outside any launcher: from a static initialiser, "
                     "or from a thread that the host code started\n",
                     name);
    }
    return cudaErrorNotPermitted;
}

template <class Service, class... Arguments>
int ask(const char* name, Service Services::* service, Arguments... arguments) {
    const Call* call = thread.call;
    return call ? (call->services->*service)(call->state, arguments...) : outside(name);
}

int refuse(const char* name, const char* reason, cudaError_t status = cudaErrorInvalidValue) {
    const Call* call = thread.call;
    if (!call) {
        return outside(name);
    }
    call->services->refuse(call->state, name, reason);
    return status;
}

int check_stream(const char* name, cudaStream_t stream) {
    const bool is_default = !stream || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
    if (thread.call && (is_default || stream == thread.call->stream)) {
        return cudaSuccess;
    }
    return refuse(name, "its stream is not the launcher's; mark the parameter that it came from with `#[stream]`",
                  cudaErrorInvalidResourceHandle);
}

template <class Service, class... Arguments>
int ask_on(cudaStream_t stream, const char* name, Service Services::* service, Arguments... arguments) {
    const int status = check_stream(name, stream);
    return status != cudaSuccess ? status : ask(name, service, arguments...);
}

int no_kernel(const char* name) {
    return refuse(name, "its function is no kernel of this `Build`", cudaErrorInvalidDeviceFunction);
}

template <class Service, class... Arguments>
int ask_about(const void* function, const char* name, Service Services::* service, Arguments... arguments) {
    Kernel* kernel = find(registry().kernels, function);
    return kernel ? ask(name, service, kernel, arguments...) : no_kernel(name);
}

// Stores the result of a query that needs no service.
template <class T>
cudaError_t answer(const char* name, T* result, T value) {
    if (!thread.call || !result) {
        return shown(refuse(name, "the pointer for its result is null"));
    }
    *result = value;
    return cudaSuccess;
}

Shape shape_of(dim3 grid, dim3 block, size_t shared) {
    return {{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, {0, 0, 0}, false, shared};
}

cudaError_t launch(Kernel* kernel, const Shape& shape, void** arguments, cudaStream_t stream) {
    const char* name = "a kernel's launch";
    return hidden(kernel ? ask_on(stream, name, &Services::launch, kernel, &shape, arguments) : no_kernel(name));
}

// A copy to the host is over on return, as it is for pageable memory in CUDA.
cudaError_t copy(const char* name, void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
    if (kind < cudaMemcpyHostToHost || kind > cudaMemcpyDefault) {
        return shown(refuse(name, "its direction is no `cudaMemcpyKind`", cudaErrorInvalidMemcpyDirection));
    }
    auto side = [kind](cudaMemcpyKind from_or_to_host) {
        if (kind == cudaMemcpyDefault) {
            return Side::Unknown;
        }
        return kind == cudaMemcpyHostToHost || kind == from_or_to_host ? Side::Host : Side::Device;
    };
    const Side target = side(cudaMemcpyDeviceToHost);
    const int status = ask_on(stream, name, &Services::copy, to, target, from, side(cudaMemcpyHostToDevice), bytes);
    return target == Side::Device ? hidden(status) : shown(status);
}

// Finds the address of `bytes` bytes at `offset` in a variable.
int locate(const char* name, const void* symbol, size_t offset, size_t bytes, void** address) {
    const Variable* variable = find(registry().variables, symbol);
    if (!variable) {
        return refuse(name, "its symbol is no variable of this `Build`", cudaErrorInvalidSymbol);
    }
    if (offset > variable->size || bytes > variable->size - offset) {
        return refuse(name, "it goes past the end of its variable");
    }
    const int status = ask(name, &Services::locate, variable, address);
    if (status == cudaSuccess) {
        *address = static_cast<char*>(*address) + offset;
    }
    return status;
}

// A `cudaEvent_t` points to one of these.
struct Event {
    void* recorded;
};

template <class Service, class... Arguments>
int ask_event(cudaEvent_t event, const char* name, Service Services::* service, Arguments... arguments) {
    if (!event) {
        return refuse(name, "its event is null", cudaErrorInvalidResourceHandle);
    }
    // An event that was never recorded is complete.
    void* recorded = reinterpret_cast<Event*>(event)->recorded;
    return recorded ? ask(name, service, recorded, arguments...) : cudaSuccess;
}

struct ErrorText {
    cudaError_t error;
    const char* name;
    const char* text;
};

#define ERROR_TEXT(error, text) {error, #error, text}
const ErrorText error_texts[] = {
    ERROR_TEXT(cudaSuccess, "no error"),
    ERROR_TEXT(cudaErrorInvalidValue, "invalid argument"),
    ERROR_TEXT(cudaErrorMemoryAllocation, "out of memory"),
    ERROR_TEXT(cudaErrorInvalidConfiguration, "invalid launch configuration"),
    ERROR_TEXT(cudaErrorInvalidSymbol, "invalid device symbol"),
    ERROR_TEXT(cudaErrorInvalidMemcpyDirection, "invalid direction for a copy"),
    ERROR_TEXT(cudaErrorInvalidDeviceFunction, "invalid device function"),
    ERROR_TEXT(cudaErrorInvalidDevice, "invalid device ordinal"),
    ERROR_TEXT(cudaErrorInvalidResourceHandle, "invalid resource handle"),
    ERROR_TEXT(cudaErrorNotReady, "device not ready"),
    ERROR_TEXT(cudaErrorNotPermitted, "called outside any kernelbind launcher"),
    ERROR_TEXT(cudaErrorNotSupported, "operation not supported"),
    ERROR_TEXT(cudaErrorStreamCaptureUnsupported, "not permitted in a capture"),
    ERROR_TEXT(cudaErrorUnknown, "failed for a reason that the kernelbind launcher's `Err` gives"),
};
#undef ERROR_TEXT

ErrorText text_of(cudaError_t error) {
    for (const ErrorText& known : error_texts) {
        if (known.error == error) {
            return known;
        }
    }
    return {error, "unrecognized error code", "unrecognized error code"};
}

}  // namespace

void enter(const Call* call, void (*body)(void**, void*), void** arguments, void* result) {
    // An error that an earlier launcher left unread is not this one's.
    const Call* outer = thread.call;
    const int depth = thread.depth;
    thread.call = call;
    thread.last_error = cudaSuccess;
    try {
        body(arguments, result);
    } catch (const std::exception& exception) {
        call->services->report_exception(call->state, exception.what());
    } catch (...) {
        call->services->report_exception(call->state, "something that is no `std::exception`");
    }
    thread.call = outer;
    thread.depth = depth;
}

}  // namespace kernelbind

using namespace kernelbind;

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-easily-swappable-parameters): the signatures are CUDA's.
extern "C" {

// ---- What nvcc's generated code calls. Each file's `__cudaRegisterFatBinary` returns its `Source`. ----

void __cudaRegisterFunction(void** source, const char* function, char*, const char* name, int, uint3*, uint3*, dim3*,
                            dim3*, int*) {
    // Files that share a template's instance may share its address. The first one's kernel then serves them all.
    if (Kernel* kernel = find_registered(reinterpret_cast<Source*>(source)->kernels, name)) {
        registry().kernels.emplace(function, kernel);
    }
}

void __cudaRegisterVar(void** source, char* symbol, char*, const char* name, int, size_t, int, int) {
    if (const Variable* variable = find_registered(reinterpret_cast<Source*>(source)->variables, name)) {
        registry().variables.emplace(symbol, variable);
    }
}

void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
char __cudaInitModule(void**) { return 1; }

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
    if (thread.depth == deepest_launch) {
        return refuse("a kernel's launch", "too many launches are nested in one another's arguments");
    }
    thread.configurations[thread.depth++] = {grid, block, shared, stream};
    return cudaSuccess;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, void* stream) {
    if (thread.depth == 0) {
        hidden(refuse("a kernel's launch", "it has no `<<<>>>`", cudaErrorMissingConfiguration));
        return cudaErrorMissingConfiguration;
    }
    const Configuration& top = thread.configurations[--thread.depth];
    *grid = top.grid;
    *block = top.block;
    *shared = top.shared;
    *static_cast<cudaStream_t*>(stream) = top.stream;
    return cudaSuccess;
}

cudaError_t __cudaGetKernel(Kernel** kernel, const void* function) {
    *kernel = find(registry().kernels, function);
    return *kernel ? cudaSuccess : cudaErrorInvalidDeviceFunction;
}

cudaError_t __cudaLaunchKernel(Kernel* kernel, dim3 grid, dim3 block, void** arguments, size_t shared,
                               cudaStream_t stream) {
    return launch(kernel, shape_of(grid, block, shared), arguments, stream);
}

// ---- Launches and kernels ----

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments, size_t shared,
                             cudaStream_t stream) {
    return launch(find(registry().kernels, function), shape_of(grid, block, shared), arguments, stream);
}

cudaError_t cudaLaunchCooperativeKernel(const void* function, dim3 grid, dim3 block, void** arguments, size_t shared,
                                        cudaStream_t stream) {
    Shape shape = shape_of(grid, block, shared);
    shape.is_cooperative = true;
    return launch(find(registry().kernels, function), shape, arguments, stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function, void** arguments) {
    Shape shape = shape_of(config->gridDim, config->blockDim, config->dynamicSmemBytes);
    for (unsigned index = 0; index < config->numAttrs; index++) {
        const cudaLaunchAttribute& attribute = config->attrs[index];
        switch (attribute.id) {
            case cudaLaunchAttributeCooperative:
                shape.is_cooperative = attribute.val.cooperative != 0;
                break;
            case cudaLaunchAttributeClusterDimension:
                shape.cluster[0] = attribute.val.clusterDim.x;
                shape.cluster[1] = attribute.val.clusterDim.y;
                shape.cluster[2] = attribute.val.clusterDim.z;
                break;
            case cudaLaunchAttributeProgrammaticEvent:
            case cudaLaunchAttributeLaunchCompletionEvent:
            case cudaLaunchAttributeDeviceUpdatableKernelNode:
                return hidden(refuse(__func__, "it asks for an event or a node's handle", cudaErrorNotSupported));
            default:
                // The others are hints, or allow an overlap that need not happen.
                break;
        }
    }
    return launch(find(registry().kernels, function), shape, arguments, config->stream);
}

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
    return hidden(ask_about(function, __func__, &Services::set_kernel_attribute, attribute, value));
}

// CUDA may ignore this preference.
cudaError_t cudaFuncSetCacheConfig(const void* function, cudaFuncCache) {
    return hidden(find(registry().kernels, function) ? cudaSuccess : no_kernel(__func__));
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
    if (const cudaError_t status = answer(__func__, attributes, {})) {
        return status;
    }
    // These are the driver's `CUfunction_attribute`s 0 to 9, which every device has.
    int values[10];
    for (int attribute = 0; attribute < 10; attribute++) {
        if (int status = ask_about(function, __func__, &Services::kernel_attribute, attribute, &values[attribute])) {
            return shown(status);
        }
    }
    attributes->maxThreadsPerBlock = values[0];
    attributes->sharedSizeBytes = values[1];
    attributes->constSizeBytes = values[2];
    attributes->localSizeBytes = values[3];
    attributes->numRegs = values[4];
    attributes->ptxVersion = values[5];
    attributes->binaryVersion = values[6];
    attributes->cacheModeCA = values[7];
    attributes->maxDynamicSharedSizeBytes = values[8];
    attributes->preferredShmemCarveout = values[9];
    return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function, int threads,
                                                          size_t shared) {
    if (const cudaError_t status = answer(__func__, blocks, 0)) {
        return status;
    }
    return shown(ask_about(function, __func__, &Services::occupancy, threads, shared, blocks));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* function, int threads,
                                                                   size_t shared, unsigned) {
    return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared);
}

// ---- Errors ----

cudaError_t cudaPeekAtLastError() { return thread.last_error; }

cudaError_t cudaGetLastError() {
    const cudaError_t error = thread.last_error;
    thread.last_error = cudaSuccess;
    return error;
}

const char* cudaGetErrorName(cudaError_t error) { return text_of(error).name; }
const char* cudaGetErrorString(cudaError_t error) { return text_of(error).text; }

// ---- Devices. The current one is that of the launcher's stream. ----

cudaError_t cudaRuntimeGetVersion(int* version) { return answer(__func__, version, CUDART_VERSION); }

cudaError_t cudaGetDevice(int* device) { return answer(__func__, device, thread.call ? thread.call->device : 0); }

cudaError_t cudaSetDevice(int device) {
    if (thread.call && thread.call->device == device) {
        return cudaSuccess;
    }
    return hidden(refuse(__func__, "a launcher stays on its stream's device", cudaErrorInvalidDevice));
}

cudaError_t cudaGetDeviceCount(int* count) {
    const cudaError_t status = answer(__func__, count, 0);
    return status != cudaSuccess ? status : shown(ask(__func__, &Services::count_devices, count));
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
    if (const cudaError_t status = answer(__func__, value, 0)) {
        return status;
    }
    if (const int status = ask(__func__, &Services::device_attribute, device, attribute, value)) {
        return shown(refuse(__func__, "the driver has no such device or attribute", static_cast<cudaError_t>(status)));
    }
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
    DeviceInfo info{};
    if (const int status = ask(__func__, &Services::device_info, thread.call ? thread.call->device : 0, &info)) {
        return shown(status);
    }
    const cudaError_t status = answer(__func__, free_bytes, info.free_bytes);
    return status != cudaSuccess ? status : answer(__func__, total_bytes, info.total_bytes);
}

// The members that describe textures, surfaces and interoperation are zero.
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
    DeviceInfo info{};
    if (const cudaError_t status = answer(__func__, properties, {})) {
        return status;
    }
    if (const int status = ask(__func__, &Services::device_info, device, &info)) {
        return shown(status);
    }
    // An attribute that the driver does not know is a feature that it lacks.
    auto get = [device](cudaDeviceAttr attribute) {
        int value = 0;
        ask("cudaGetDeviceProperties", &Services::device_attribute, device, attribute, &value);
        return value;
    };
    cudaDeviceProp& p = *properties;
    std::memcpy(p.name, info.name, sizeof p.name);
    p.totalGlobalMem = info.total_bytes;
    p.major = get(cudaDevAttrComputeCapabilityMajor);
    p.minor = get(cudaDevAttrComputeCapabilityMinor);
    p.multiProcessorCount = get(cudaDevAttrMultiProcessorCount);
    p.warpSize = get(cudaDevAttrWarpSize);
    p.maxThreadsPerBlock = get(cudaDevAttrMaxThreadsPerBlock);
    p.maxThreadsPerMultiProcessor = get(cudaDevAttrMaxThreadsPerMultiProcessor);
    p.maxBlocksPerMultiProcessor = get(cudaDevAttrMaxBlocksPerMultiprocessor);
    for (int axis = 0; axis < 3; axis++) {
        p.maxThreadsDim[axis] = get(static_cast<cudaDeviceAttr>(cudaDevAttrMaxBlockDimX + axis));
        p.maxGridSize[axis] = get(static_cast<cudaDeviceAttr>(cudaDevAttrMaxGridDimX + axis));
    }
    p.regsPerBlock = get(cudaDevAttrMaxRegistersPerBlock);
    p.regsPerMultiprocessor = get(cudaDevAttrMaxRegistersPerMultiprocessor);
    p.sharedMemPerBlock = get(cudaDevAttrMaxSharedMemoryPerBlock);
    p.sharedMemPerBlockOptin = get(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    p.sharedMemPerMultiprocessor = get(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
    p.reservedSharedMemPerBlock = get(cudaDevAttrReservedSharedMemoryPerBlock);
    p.totalConstMem = get(cudaDevAttrTotalConstantMemory);
    p.memPitch = get(cudaDevAttrMaxPitch);
    p.memoryBusWidth = get(cudaDevAttrGlobalMemoryBusWidth);
    p.l2CacheSize = get(cudaDevAttrL2CacheSize);
    p.persistingL2CacheMaxSize = get(cudaDevAttrMaxPersistingL2CacheSize);
    p.accessPolicyMaxWindowSize = get(cudaDevAttrMaxAccessPolicyWindowSize);
    p.integrated = get(cudaDevAttrIntegrated);
    p.canMapHostMemory = get(cudaDevAttrCanMapHostMemory);
    p.unifiedAddressing = get(cudaDevAttrUnifiedAddressing);
    p.managedMemory = get(cudaDevAttrManagedMemory);
    p.memoryPoolsSupported = get(cudaDevAttrMemoryPoolsSupported);
    p.concurrentKernels = get(cudaDevAttrConcurrentKernels);
    p.asyncEngineCount = get(cudaDevAttrAsyncEngineCount);
    p.cooperativeLaunch = get(cudaDevAttrCooperativeLaunch);
    p.clusterLaunch = get(cudaDevAttrClusterLaunch);
    p.ECCEnabled = get(cudaDevAttrEccEnabled);
    p.pciBusID = get(cudaDevAttrPciBusId);
    p.pciDeviceID = get(cudaDevAttrPciDeviceId);
    p.pciDomainID = get(cudaDevAttrPciDomainId);
#if CUDART_VERSION < 13000
    p.clockRate = get(cudaDevAttrClockRate);
    p.memoryClockRate = get(cudaDevAttrMemoryClockRate);
    p.computeMode = get(cudaDevAttrComputeMode);
#endif
    return cudaSuccess;
}

// ---- Memory ----

cudaError_t cudaMallocAsync(void** address, size_t bytes, cudaStream_t stream) {
    const cudaError_t status = answer<void*>(__func__, address, nullptr);
    return status != cudaSuccess ? status : shown(ask_on(stream, __func__, &Services::allocate, bytes, address));
}

cudaError_t cudaFreeAsync(void* address, cudaStream_t stream) {
    // A static's destructor frees as the process ends, which takes the memory back anyway.
    if (!address || !thread.call) {
        return cudaSuccess;
    }
    return hidden(ask_on(stream, __func__, &Services::release, address));
}

cudaError_t cudaMalloc(void** address, size_t bytes) { return cudaMallocAsync(address, bytes, nullptr); }
cudaError_t cudaFree(void* address) { return cudaFreeAsync(address, nullptr); }

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
    return hidden(ask_on(stream, __func__, &Services::fill, to, static_cast<unsigned char>(value), bytes));
}

cudaError_t cudaMemset(void* to, int value, size_t bytes) { return cudaMemsetAsync(to, value, bytes, nullptr); }

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
    return copy(__func__, to, from, bytes, kind, stream);
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
    return copy(__func__, to, from, bytes, kind, nullptr);
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t stream) {
    void* to = nullptr;
    const int status = locate(__func__, symbol, offset, bytes, &to);
    return status != cudaSuccess ? hidden(status) : copy(__func__, to, from, bytes, kind, stream);
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind) {
    return cudaMemcpyToSymbolAsync(symbol, from, bytes, offset, kind, nullptr);
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind,
                                      cudaStream_t stream) {
    void* from = nullptr;
    const int status = locate(__func__, symbol, offset, bytes, &from);
    return status != cudaSuccess ? shown(status) : copy(__func__, to, from, bytes, kind, stream);
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
    return cudaMemcpyFromSymbolAsync(to, symbol, bytes, offset, kind, nullptr);
}

cudaError_t cudaGetSymbolAddress(void** address, const void* symbol) {
    const cudaError_t status = answer<void*>(__func__, address, nullptr);
    return status != cudaSuccess ? status : shown(locate(__func__, symbol, 0, 0, address));
}

// ---- Waits and events ----

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return hidden(ask_on(stream, __func__, &Services::synchronize, false));
}

cudaError_t cudaDeviceSynchronize() { return hidden(ask(__func__, &Services::synchronize, true)); }

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
    if (const int refusal = check_stream(__func__, stream)) {
        return shown(refusal);
    }
    return answer(__func__, status,
                  thread.call->is_capturing ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
    if (!event) {
        return shown(refuse(__func__, "the pointer for its result is null"));
    }
    *event = reinterpret_cast<cudaEvent_t>(new Event{nullptr});
    return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, cudaEventDefault); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    if (thread.call) {
        ask_event(event, __func__, &Services::destroy_event);
    }
    delete reinterpret_cast<Event*>(event);
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    if (!event) {
        return hidden(refuse(__func__, "its event is null", cudaErrorInvalidResourceHandle));
    }
    return hidden(ask_on(stream, __func__, &Services::record_event, &reinterpret_cast<Event*>(event)->recorded));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
    const int status = check_stream(__func__, stream);
    return hidden(status != cudaSuccess ? status : ask_event(event, __func__, &Services::follow_event));
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return hidden(ask_event(event, __func__, &Services::finish_event, true));
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    // "Not ready" is an answer, and `cudaGetLastError` does not report it.
    const int status = ask_event(event, __func__, &Services::finish_event, false);
    return status == cudaErrorNotReady ? cudaErrorNotReady : hidden(status);
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
    if (const cudaError_t status = answer(__func__, milliseconds, 0.0F)) {
        return status;
    }
    void* first = start ? reinterpret_cast<Event*>(start)->recorded : nullptr;
    void* last = end ? reinterpret_cast<Event*>(end)->recorded : nullptr;
    if (!first || !last) {
        return hidden(refuse(__func__, "one of its events was not recorded", cudaErrorInvalidResourceHandle));
    }
    const int status = ask(__func__, &Services::time_events, first, last, milliseconds);
    return status == cudaErrorNotReady ? cudaErrorNotReady : hidden(status);
}

// ---- The names that `--default-stream per-thread` gives to the same calls ----

#define ALIAS(name, suffix) decltype(name) name##suffix __attribute__((alias(#name)))
ALIAS(__cudaLaunchKernel, _ptsz);
ALIAS(cudaLaunchKernel, _ptsz);
ALIAS(cudaLaunchKernelExC, _ptsz);
ALIAS(cudaLaunchCooperativeKernel, _ptsz);
ALIAS(cudaMallocAsync, _ptsz);
ALIAS(cudaFreeAsync, _ptsz);
ALIAS(cudaMemset, _ptds);
ALIAS(cudaMemsetAsync, _ptsz);
ALIAS(cudaMemcpy, _ptds);
ALIAS(cudaMemcpyAsync, _ptsz);
ALIAS(cudaMemcpyToSymbol, _ptds);
ALIAS(cudaMemcpyToSymbolAsync, _ptsz);
ALIAS(cudaMemcpyFromSymbol, _ptds);
ALIAS(cudaMemcpyFromSymbolAsync, _ptsz);
ALIAS(cudaStreamSynchronize, _ptsz);
ALIAS(cudaStreamIsCapturing, _ptsz);
ALIAS(cudaStreamWaitEvent, _ptsz);
ALIAS(cudaEventRecord, _ptsz);
#undef ALIAS

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, bugprone-easily-swappable-parameters)
