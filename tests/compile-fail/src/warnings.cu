struct Step {
    float dt;
    unsigned count;
};

struct Body {
    float mass;
    float charge;
};

struct Probe {
    double time;
    int id;
    float2 at;
};

enum class Blend : int { Add, Multiply, Max };  // NOLINT(performance-enum-size): the usual size is what is tested

enum Level { LEVEL_LOW = 1, LEVEL_HIGH = 2 };  // NOLINT(performance-enum-size): the usual size is what is tested

struct Scene : Body {
    Step steps[6];
    Level level;
    char pad[4];
    float* out;
};

__constant__ Body bodies[2];

extern "C" {

__global__ void subtract(int right, int left, int* out) { *out = left - right; }
__global__ void advance(Step step, float* t) { *t = step.dt * static_cast<float>(step.count); }
__global__ void mass_of(const Body* b, float* m) { *m = b->mass + bodies[0].mass; }
__global__ void mass_through(const Body* const* b, float* m) { *m = (*b)->mass; }
__global__ void x_of(Probe p, float* r) { *r = p.at.x; }
__global__ void blend(Blend how, int* r) { *r = static_cast<int>(how); }
__global__ void draw(Scene scene) { *scene.out = scene.steps[5].dt; }
__global__ void first_row(const float (*rows)[4], float* out) { *out = rows[0][1]; }

__global__ void stage(int* out) {
    extern __shared__ int tile[];
    *out = tile[*out];
}

__global__ void guarded_body(int* out) {
#if __CUDA_ARCH__ >= 800
    *out = 1;
#endif
}

#if __CUDA_ARCH__ >= 800
__global__ void guarded_out(int* out) { *out = 1; }
#endif
}
