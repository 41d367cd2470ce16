// Sort with a SortConfig: plain values of any type, in either order, with or without indices. It is stable.
#pragma once

#include "cuda_kernels/api/cpp/system.h"

namespace gpuasc {

// A heap sort in place. `positions` says where each value came from, which breaks ties, and may be null.
template <class T, class Position> class ValueSorter {
public:
    T* values;
    Position* positions;
    bool descending;

    GPUASC_INLINE void sort(int64_t count) {
        for (int64_t at = count / 2; at > 0; --at) sink(at - 1, count);
        for (int64_t end = count - 1; end > 0; --end) swap(0, end), sink(0, end);
    }

private:
    // The two zeros are equal, and NaNs lie beyond the infinity of their sign.
    GPUASC_INLINE auto key(int64_t at) const {
        const auto order = rank(values[at]);
        if constexpr (is_float<T>) return order + (order < 0);
        else return order;
    }

    GPUASC_INLINE bool is_later(int64_t a, int64_t b) const {
        if (key(a) != key(b)) return (key(a) > key(b)) != descending;
        return positions && positions[a] > positions[b];
    }

    GPUASC_INLINE void swap(int64_t a, int64_t b) {
        Bits<T>* const raw = reinterpret_cast<Bits<T>*>(values);
        const Bits<T> value = raw[a];
        raw[a] = raw[b], raw[b] = value;
        if (!positions) return;
        const Position position = positions[a];
        positions[a] = positions[b], positions[b] = position;
    }

    GPUASC_INLINE void sink(int64_t at, int64_t end) {
        for (int64_t child; (child = 2 * at + 1) < end; at = child) {
            child += child + 1 < end && is_later(child + 1, child);
            if (!is_later(child, at)) return;
            swap(at, child);
        }
    }
};

// The spans that a form lacks are null. Without `labels`, the indices count from 0.
template <class T, class U>
GPUASC_NOINLINE void sort_values(Span dst, const Span* indices, Span src, const Span* labels, int64_t count,
                                 bool descending, Site site) {
    static_assert(is_float<T> || std::is_integral_v<T>, "unsupported: Sort of this element type");
    static_assert(sizeof(U) >= 4, "unsupported: Sort with indices of fewer than 32 bits");
    if (count == 0) return;
    const int64_t bytes = count * sizeof(T), index_bytes = count * sizeof(U);
    dst.require_aligned(ub_block, site), src.require_aligned(ub_block, site);
    const auto* const from = reinterpret_cast<const Bits<T>*>(src.any(0, bytes, site));
    const auto* const given = labels ? reinterpret_cast<const Bits<U>*>(labels->any(0, index_bytes, site)) : nullptr;
    auto* const to = reinterpret_cast<Bits<T>*>(dst.own(0, bytes, site));
    auto* const order = indices ? reinterpret_cast<Bits<U>*>(indices->own(0, index_bytes, site)) : nullptr;
    if (given && given < order + count && order < given + count)
        fail(Fault::misuse, site, "the two index tensors of Sort overlap");

    GPUASC_FOLLOW(define, dst.address(), bytes, site);
    GPUASC_FOLLOW(depend, dst.address(), bytes, src, 0, 8 * bytes, site);
    if (order) GPUASC_FOLLOW(define, indices->address(), index_bytes, site);
    if (order) GPUASC_FOLLOW(depend, indices->address(), index_bytes, src, 0, 8 * bytes, site);
    if (given) GPUASC_FOLLOW(depend, indices->address(), index_bytes, *labels, 0, 8 * index_bytes, site);
    GPUASC_FOLLOW(commit, site);

    for (int64_t i = 0; i < count; ++i) to[i] = from[i];
    for (int64_t i = 0; order && i < count; ++i) order[i] = Bits<U>(i);
    ValueSorter<T, Bits<U>>{reinterpret_cast<T*>(to), order, descending}.sort(count);
    for (int64_t i = 0; given && i < count; ++i) order[i] = given[order[i]];
    changed();

    const Call call(true);
    trace_vector_read(from, bytes, site);
    if (given) trace_vector_read(given, index_bytes, site);
    trace_vector_write(to, bytes, 0, site);
    if (order) trace_vector_write(order, index_bytes, 0, site);
}

}  // namespace gpuasc

namespace AscendC {

// Each form has a twin with a temporary buffer, which is left alone. The bool lets the vendor's code overwrite `src`.
#define GPUASC_SORT(U, indices, labels, ...)                                                       \
    GPUASC_INLINE void Sort(const LocalTensor<T>& dst, __VA_ARGS__, uint32_t count, GPUASC_SITE) { \
        static_assert(GPUASC_CHIP_VECTOR_REGISTERS || sizeof(T) == 0,                              \
                      GPUASC_CHIP_LACKS GPUASC_CHIP_NAME " has no Sort with a SortConfig");        \
        constexpr bool descending = config.isDescend;                                              \
        gpuasc::sort_values<T, U>(dst.span, indices, src.span, labels, count, descending, site);   \
    }
#define GPUASC_SORTS(Types, ...)                                                               \
    template <GPUASC_LIST Types, bool = false, const SortConfig& config = DEFAULT_SORT_CONFIG> \
    GPUASC_SORT(__VA_ARGS__)                                                                   \
    template <GPUASC_LIST Types, bool = false, const SortConfig& config = DEFAULT_SORT_CONFIG> \
    GPUASC_SORT(__VA_ARGS__, const LocalTensor<uint8_t>&)
#define GPUASC_LIST(...) __VA_ARGS__

GPUASC_SORTS((class T), uint32_t, nullptr, nullptr, const LocalTensor<T>& src)
GPUASC_SORTS((class T), uint32_t, &indices.span, nullptr, const LocalTensor<uint32_t>& indices,
             const LocalTensor<T>& src)
GPUASC_SORTS((class T, class U), U, &indices.span, &labels.span, const LocalTensor<U>& indices,
             const LocalTensor<T>& src, const LocalTensor<U>& labels)

}  // namespace AscendC
