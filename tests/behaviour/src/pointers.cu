// Parameters that point to something other than plain elements.

extern "C" __global__ void sum_rows(const float (*rows)[4], float* out) {
    out[threadIdx.x] = rows[threadIdx.x][0] + rows[threadIdx.x][3];
}

extern "C" __global__ void add_to(const unsigned& amount, unsigned& total) { total += amount; }

class Handle {
   public:
    __host__ __device__ ~Handle() {}  // NOLINT(modernize-use-equals-default): it must not be trivial
    __device__ int id() const { return id_; }

   private:
    int id_;
};

extern "C" __global__ void ids(const Handle* handles, int* out) { out[threadIdx.x] = handles[threadIdx.x].id(); }

using Unary = float (*)(float);

__device__ float twice(float value) { return 2 * value; }

__device__ Unary twice_address = twice;

extern "C" __global__ void apply(Unary function, float* data) { data[threadIdx.x] = function(data[threadIdx.x]); }
