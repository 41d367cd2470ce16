// The sizes of work areas that the vendor's kernel libraries ask for, which tilings leave room for in UB.
#pragma once

#include "cuda_kernels/api/op_host/graph.h"
#include "cuda_kernels/api/op_host/platform.h"

namespace AscendC {

enum class SortType { RADIX_SORT, MERGE_SORT };

struct SortConfig {
    SortType type = SortType::RADIX_SORT;
    bool isDescend = false, hasSrcIndex = false, hasDstIndex = false;
};

constexpr uint32_t gpuasc_sort_entry_bytes = 8;  // a value and its index

inline uint32_t GetSortTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t count, uint32_t /* element_bytes */) {
    return count * gpuasc_sort_entry_bytes;
}
inline uint32_t GetConcatTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t, uint32_t) { return 0; }

void GetSortMaxMinTmpSize(const ge::Shape& shape, ge::DataType value_type, ge::DataType index_type, bool reuses_source,
                          const SortConfig& config, uint32_t& most, uint32_t& least);

}  // namespace AscendC
