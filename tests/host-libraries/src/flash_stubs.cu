// Stands in for the instances of flash attention that are not compiled, each of which takes minutes.
#include <stdexcept>

struct Flash_fwd_params;
namespace cutlass {
struct half_t;
struct bfloat16_t;
}  // namespace cutlass

template <class T, int Head, bool Causal>
void run_mha_fwd_(Flash_fwd_params&, cudaStream_t);
template <class T, int Head, bool Causal>
void run_mha_fwd_splitkv_paged_(Flash_fwd_params&, cudaStream_t);

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types
#define ABSENT(function, T, HEAD, CAUSAL)                                      \
    template <>                                                                \
    void function<cutlass::T, HEAD, CAUSAL>(Flash_fwd_params&, cudaStream_t) { \
        throw std::invalid_argument("only f16 heads of 64 are compiled");      \
    }
// NOLINTEND(bugprone-macro-parentheses)
#define ALL_ABSENT(function, HEAD)            \
    ABSENT(function, half_t, HEAD, false)     \
    ABSENT(function, half_t, HEAD, true)      \
    ABSENT(function, bfloat16_t, HEAD, false) \
    ABSENT(function, bfloat16_t, HEAD, true)

ABSENT(run_mha_fwd_, half_t, 64, true)
ABSENT(run_mha_fwd_, bfloat16_t, 64, false)
ABSENT(run_mha_fwd_, bfloat16_t, 64, true)
ALL_ABSENT(run_mha_fwd_, 32)
ALL_ABSENT(run_mha_fwd_, 96)
ALL_ABSENT(run_mha_fwd_, 128)
ALL_ABSENT(run_mha_fwd_, 160)
ALL_ABSENT(run_mha_fwd_, 192)
ALL_ABSENT(run_mha_fwd_, 224)
ALL_ABSENT(run_mha_fwd_, 256)
ALL_ABSENT(run_mha_fwd_, 512)
ALL_ABSENT(run_mha_fwd_splitkv_paged_, 64)
ALL_ABSENT(run_mha_fwd_splitkv_paged_, 128)
ALL_ABSENT(run_mha_fwd_splitkv_paged_, 256)
ALL_ABSENT(run_mha_fwd_splitkv_paged_, 512)
