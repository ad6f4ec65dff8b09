// Launchers that make each kind of runtime call, in the ways that real code does.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <thread>
#include <vector>

#define CHECK(call)                                         \
    do {                                                    \
        const cudaError_t status = (call);                  \
        if (status != cudaSuccess) {                        \
            std::fputs(cudaGetErrorString(status), stderr); \
            std::exit(1);                                   \
        }                                                   \
    } while (false)

extern "C" void scale(const int* x, int* y, int n, cudaStream_t stream);

__constant__ int offsets[2];
__device__ int launches;

extern "C" __global__ void add_offset(int* x, int which) {
    x[threadIdx.x] += offsets[which];
    if (threadIdx.x == 0) atomicAdd(&launches, 1);
}

namespace {
__global__ void add(int* x, int value) { x[threadIdx.x] += value; }
}  // namespace

template <class Function>
__global__ void apply(Function function) {
    function(threadIdx.x);
}

// Adds 1 on the default stream, 10 on the caller's, and 100 on the default stream again.
extern "C" void on_default_stream(int* x, int n, int64_t stream) {
    add<<<1, n>>>(x, 1);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): real launchers take their streams so.
    add<<<1, n, 0, reinterpret_cast<cudaStream_t>(stream)>>>(x, 10);
    add<<<1, n, 0, cudaStreamPerThread>>>(x, 100);
}

// Adds 1, then 10 with a block of `threads`, then 100.
extern "C" void exits_on_error(int* x, int threads, cudaStream_t stream) {
    add<<<1, 1, 0, stream>>>(x, 1);
    add<<<1, threads, 0, stream>>>(x, 10);
    CHECK(cudaGetLastError());
    add<<<1, 1, 0, stream>>>(x, 100);
    CHECK(cudaMemsetAsync(x + 1, 0, sizeof(int), stream));
    CHECK(cudaStreamSynchronize(stream));
}

// Adds 1 to `first`, and then writes `second` in the way that `how` chooses.
extern "C" void writes_both(int* first, int* second, int how) {
    add<<<1, 1>>>(first, 1);
    if (how == 0) add<<<1, 1>>>(second + 1, 1);
    if (how == 1) cudaMemset(second, 0, sizeof(int));
    if (how == 2) cudaMemcpy(second, first, sizeof(int), cudaMemcpyDefault);
    if (how == 3) cudaMemset(first, 0, 1000);
}

extern "C" void copy_second(const int* /* first */, const int* second, int* out, int n) {
    cudaMemcpy(out, second, n * sizeof(int), cudaMemcpyDeviceToDevice);
}

// Sets each byte of a word. The tests do not say whose memory that is.
extern "C" void fill_word(int* word, int byte) { cudaMemset(word, byte, sizeof(int)); }

// Returns twice the sum of `x`. It calls a launcher of another file.
extern "C" long long sum_on_host(const int* x, int n, cudaStream_t stream) {
    int* doubled = nullptr;
    std::vector<int> host(n);
    cudaMalloc(&doubled, n * sizeof(int));
    scale(x, doubled, n, stream);
    cudaMemcpyAsync(host.data(), doubled, n * sizeof(int), cudaMemcpyDeviceToHost, stream);
    cudaStreamSynchronize(stream);
    cudaFree(doubled);
    long long sum = 0;
    for (const int value : host) sum += value;
    return sum;
}

// Sets `y` to twice `values`, through a temporary. The host's copy is gone when it returns.
extern "C" void upload_and_scale(const int* values, int* y, int n, cudaStream_t stream) {
    std::vector<int> host(values, values + n);
    int* temporary = nullptr;
    CHECK(cudaMallocAsync(&temporary, n * sizeof(int), stream));
    CHECK(cudaMemcpyAsync(temporary, host.data(), n * sizeof(int), cudaMemcpyHostToDevice, stream));
    host.assign(n, -1);
    scale(temporary, y, n, stream);
    CHECK(cudaFreeAsync(temporary, stream));
}

// Sets `y` to twice `x`, through a workspace that all calls share.
extern "C" void with_workspace(const int* x, int* y, int n, cudaStream_t stream) {
    static int* workspace = nullptr;
    if (!workspace) CHECK(cudaMalloc(&workspace, 256 * sizeof(int)));
    CHECK(cudaMemcpyAsync(workspace, x, n * sizeof(int), cudaMemcpyDeviceToDevice, stream));
    scale(workspace, y, n, stream);
}

extern "C" void with_symbols(int* x, int n, int offset, int* count) {
    CHECK(cudaMemcpyToSymbol(offsets, &offset, sizeof offset, sizeof(int)));
    add_offset<<<1, n>>>(x, 1);
    CHECK(cudaMemcpyFromSymbol(count, launches, sizeof(int)));
}

extern "C" void with_lambda(int* x, int n) {
    apply<<<1, n>>>([x] __device__(unsigned i) { x[i] += 7; });
}

// Adds 5 and 50 by the two calls that take a kernel's address, and returns the milliseconds between two events.
extern "C" float with_events(int* x, int n, cudaStream_t stream) {
    cudaEvent_t start = nullptr;
    cudaEvent_t end = nullptr;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    CHECK(cudaEventRecord(start, stream));
    int value = 5;
    void* arguments[] = {static_cast<void*>(&x), &value};
    CHECK(cudaLaunchKernel(reinterpret_cast<const void*>(add), 1, n, arguments, 0, stream));
    CHECK(cudaStreamWaitEvent(stream, start));
    const cudaLaunchConfig_t config{dim3(1), dim3(n), 0, stream, nullptr, 0};
    CHECK(cudaLaunchKernelEx(&config, add, x, 50));
    CHECK(cudaEventRecord(end, stream));
    CHECK(cudaEventSynchronize(end));
    CHECK(cudaEventQuery(start));
    float milliseconds = -1;
    CHECK(cudaEventElapsedTime(&milliseconds, start, end));
    CHECK(cudaEventDestroy(start));
    CHECK(cudaEventDestroy(end));
    return milliseconds;
}

struct Facts {
    int device, multiprocessors, major, warp, threads, blocks, capturing;
};

extern "C" Facts ask(int shared, cudaStream_t stream) {
    Facts facts{};
    cudaDeviceProp properties{};
    cudaFuncAttributes attributes{};
    cudaStreamCaptureStatus capture{};
    CHECK(cudaGetDevice(&facts.device));
    CHECK(cudaSetDevice(facts.device));
    CHECK(cudaDeviceGetAttribute(&facts.multiprocessors, cudaDevAttrMultiProcessorCount, facts.device));
    CHECK(cudaGetDeviceProperties(&properties, facts.device));
    CHECK(cudaFuncSetAttribute(add, cudaFuncAttributeMaxDynamicSharedMemorySize, shared));
    CHECK(cudaFuncGetAttributes(&attributes, add));
    CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&facts.blocks, add, 128, 0));
    CHECK(cudaStreamIsCapturing(stream, &capture));
    facts.major = properties.major;
    facts.warp = properties.warpSize;
    facts.threads = attributes.maxThreadsPerBlock;
    facts.capturing = capture == cudaStreamCaptureStatusActive;
    return facts;
}

// Stores the status of a query that must fail, and then what three reads of the last error give.
extern "C" void last_errors(int* statuses) {
    int value = 0;
    statuses[0] = cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 1000);
    statuses[1] = cudaPeekAtLastError();
    statuses[2] = cudaGetLastError();
    statuses[3] = cudaGetLastError();
}

extern "C" void throws(int* x) {
    add<<<1, 1>>>(x, 1);
    throw std::invalid_argument("no such head size");
}

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): the call is what is tested.
static const int status_at_start = std::getenv("CALL_AT_START") ? cudaDeviceSynchronize() : cudaSuccess;

// Stores the statuses of a call from a static initialiser, and of a launch from another thread.
extern "C" void from_outside(int* x, int* statuses) {
    statuses[0] = status_at_start;
    std::thread([x, statuses] {
        add<<<1, 1>>>(x, 1);
        statuses[1] = cudaGetLastError();
    }).join();
}

enum class Sign : int8_t { Minus = -1, Plus = 1 };
struct Mixed {
    float weight;
    double bias;
};
struct Job {
    const int* in;
    int* out;
    int n;
};

// Each of these is passed in registers of its own kind.
extern "C" Mixed combine(Mixed mixed, float2 pair, Sign sign, bool flag, int16_t small, const double& extra) {
    return {mixed.weight * pair.y + pair.x, (mixed.bias + extra) * static_cast<int>(sign) + flag + small};
}

extern "C" void run_job(Job job, cudaStream_t stream) { scale(job.in, job.out, job.n, stream); }
extern "C" void run_job_at(const Job& job, cudaStream_t stream) { run_job(job, stream); }

static __global__ void add_rows(int* const* rows) { *rows[threadIdx.x] += 1; }
extern "C" void through_table(int* const* rows, int n) { add_rows<<<1, n>>>(rows); }

// Each page is one word. The table has the page to read, and then the page to add it to.
static __global__ void add_page(int* pool, const unsigned* table) { pool[table[1]] += pool[table[0]]; }
extern "C" void add_page_twice(int* pool, const unsigned* table) {
    add_page<<<1, 1>>>(pool, table);
    add_page<<<1, 1>>>(pool, table);
}

static __global__ void add_to_either(int* first, int* second, bool to_second) { *(to_second ? second : first) += 1; }

struct Either {
    int* first;
    int* second;
};

// The kernel can write through `second`, but here it never does.
extern "C" void add_to_first(Either either) { add_to_either<<<1, 1>>>(either.first, either.second, false); }
