// What a `Build`'s host code and kernelbind's runtime know of each other.
//
// `runtime/src/launcher/ffi.rs` has the same structs in Rust, and documents each member. No symbol is shared:
// the runtime hands over its `Services` at each call of a launcher.
#ifndef KERNELBIND_INTERFACE_H
#define KERNELBIND_INTERFACE_H

#include <cstddef>
#include <cstdint>

namespace kernelbind {

template <class T>
struct List {
    T* items;
    size_t count;
};

struct Image {
    const char* arch;
    const char* id;
    List<const unsigned char> ptx;
    List<const unsigned char> cubin;
};

struct Pointer {
    size_t param;
    size_t offset;
    const char* store;
    bool is_written;
};

struct VariableUse {
    const char* name;
    const char* symbol;
    bool is_written;
};

struct Kernel {
    const char* registered;
    const char* name;
    const char* entry;
    List<const Image> images;
    size_t param_count;
    List<const Pointer> pointers;
    List<const VariableUse> variables;
    bool is_opaque;
    void* cache;
};

struct Variable {
    const char* registered;
    const char* name;
    const char* symbol;
    List<const Image> images;
    size_t size;
};

// One host file. Each list is sorted by `registered`.
struct Source {
    List<Kernel> kernels;
    List<const Variable> variables;
};

struct Shape {
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t cluster[3];
    bool is_cooperative;
    size_t shared;
};

enum class Side : uint32_t { Host, Device, Unknown };

struct DeviceInfo {
    char name[256];
    size_t free_bytes;
    size_t total_bytes;
};

struct State;

// Each returns a `cudaError_t`.
struct Services {
    int (*launch)(State*, Kernel*, const Shape*, void** arguments);
    int (*copy)(State*, void* to, Side, const void* from, Side, size_t bytes);
    int (*fill)(State*, void* to, unsigned char value, size_t bytes);
    int (*allocate)(State*, size_t bytes, void** address);
    int (*release)(State*, void* address);
    int (*locate)(State*, const Variable*, void** address);
    int (*synchronize)(State*, bool whole_device);
    int (*record_event)(State*, void** event);
    int (*follow_event)(State*, void* event);
    int (*finish_event)(State*, void* event, bool wait);
    int (*time_events)(State*, void* start, void* end, float* milliseconds);
    int (*destroy_event)(State*, void* event);
    int (*count_devices)(State*, int* count);
    int (*device_attribute)(State*, int device, int attribute, int* value);
    int (*device_info)(State*, int device, DeviceInfo*);
    int (*kernel_attribute)(State*, Kernel*, int attribute, int* value);
    int (*set_kernel_attribute)(State*, Kernel*, int attribute, int value);
    int (*occupancy)(State*, Kernel*, int threads, size_t shared, int* blocks);
    void (*refuse)(State*, const char* call, const char* reason);
    void (*report_exception)(State*, const char* what);
};

struct Call {
    const Services* services;
    State* state;
    void* stream;
    int device;
    bool is_capturing;
};

// Runs `body(arguments, result)` as the launcher of `call`. No exception leaves it.
void enter(const Call* call, void (*body)(void** arguments, void* result), void** arguments, void* result);

}  // namespace kernelbind

#endif
