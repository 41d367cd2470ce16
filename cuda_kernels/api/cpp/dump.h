// DumpTensor and DumpAccChkPoint, which print through the log of printf.
#pragma once

#include "cuda_kernels/api/cpp/tensor.h"

namespace gpuasc {
constexpr int most_axes = 8;  // of a ShapeInfo
}

namespace AscendC {

enum class DataFormat : uint8_t { ND, NZ, NCHW, NC1HWC0, NHWC, NCDHW, NDC1HWC0, FRACTAL_Z_3D };

struct ShapeInfo {
    uint8_t shapeDim = 0, originalShapeDim = 0;
    uint32_t shape[gpuasc::most_axes] = {}, originalShape[gpuasc::most_axes] = {};
    DataFormat dataFormat = DataFormat::ND;

    GPUASC_INLINE ShapeInfo() {}

    GPUASC_INLINE ShapeInfo(uint8_t axes, const uint32_t lengths[], DataFormat format = DataFormat::ND, GPUASC_SITE)
        : ShapeInfo(axes, lengths, axes, lengths, format, site) {}

    GPUASC_INLINE ShapeInfo(uint8_t axes, const uint32_t lengths[], uint8_t original_axes,
                            const uint32_t original_lengths[], DataFormat format, GPUASC_SITE)
        : shapeDim(axes), originalShapeDim(original_axes), dataFormat(format) {
        gpuasc::require_range("the number of axes", axes > original_axes ? axes : original_axes, 0, gpuasc::most_axes,
                              site);
        for (int i = 0; i < axes; ++i) shape[i] = lengths[i];
        for (int i = 0; i < original_axes; ++i) originalShape[i] = original_lengths[i];
    }
};

}  // namespace AscendC

namespace gpuasc {

// The elements that one call dumps.
template <class T> class Dump {
    static_assert(is_float<T> || std::is_integral_v<T>, "unsupported: DumpTensor on this element type");

public:
    GPUASC_INLINE Dump(const AscendC::LocalTensor<T>& ub, uint32_t count, Site site)
        : start(ub.span.own(0, count * sizeof(T), site)), position("UB"), count(count), site(site) {}

    GPUASC_INLINE Dump(const AscendC::GlobalTensor<T>& gm, uint32_t count, Site site)
        : start(gm.template ReinterpretCast<uint8_t>().element(0, site).bytes(count * sizeof(T), site)),
          position("GM"),
          count(count),
          site(site) {}

    GPUASC_INLINE void print_flat(uint32_t tag) const {
        begin(tag);
        print("[");
        for (uint32_t i = 0; i < count; ++i) print_element(i ? ", " : "", i);
        print("]\n");
    }

    // One line for each row of the last axis. A dash stands for an element beyond the dumped ones.
    GPUASC_INLINE void print_shaped(uint32_t tag, const AscendC::ShapeInfo& info) const {
        const int axes = info.shapeDim;
        require_range("the number of axes", axes, 1, most_axes, site);
        int64_t sizes[most_axes + 1];  // of the part that starts at each axis
        sizes[axes] = 1;
        for (int axis = axes - 1; axis >= 0; --axis) {
            sizes[axis] = sizes[axis + 1] * info.shape[axis];
            require_range("the number of elements in this shape", sizes[axis], 1, log_bytes, site);
        }
        begin(tag);
        if (sizes[0] != count) print_mismatch(info, sizes[0]);
        for (int64_t i = 0; i < sizes[0]; ++i) {
            for (int axis = 0; axis < axes; ++axis) {
                if (i % sizes[axis] == 0) print("[");
            }
            if (i < count) print_element("", i);
            else print("-");
            for (int axis = 0; axis < axes; ++axis) {
                if ((i + 1) % sizes[axis] == 0) print("]");
            }
            print(i + 1 == sizes[0] ? "\n" : (i + 1) % sizes[axes - 1] == 0 ? ",\n" : ",");
        }
    }

private:
    // Like the vendor's, a dump waits for the core's earlier work.
    GPUASC_INLINE void begin(uint32_t tag) const {
        asc_sync(site);
        print("DumpTensor: desc=%u, position=%s, dump_size=%u\n", tag, position, count);
    }

    // The read is left out of the trace.
    GPUASC_INLINE void print_element(const char* separator, uint32_t i) const {
        const T value = bit_cast<T>(reinterpret_cast<const volatile Bits<T>*>(start)[i]);
        print(is_float<T> ? "%s%f" : std::is_signed_v<T> ? "%s%ld" : "%s%lu", separator, value);
    }

    GPUASC_INLINE void print_mismatch(const AscendC::ShapeInfo& info, int64_t size) const {
        for (int axis = 0; axis < info.shapeDim; ++axis) print(axis ? ", %u" : "shape is [%u", info.shape[axis]);
        print("], dumpSize is %u, %s.\n", count,
              size < count ? "dumpSize is greater than shapeSize" : "data is not enough");
    }

    const char *start, *position;
    uint32_t count;
    Site site;
};

template <class T> GPUASC_NOINLINE void dump(Dump<T> elements, uint32_t tag) { elements.print_flat(tag); }

template <class T> GPUASC_NOINLINE void dump(Dump<T> elements, uint32_t tag, const AscendC::ShapeInfo& shape) {
    elements.print_shaped(tag, shape);
}

}  // namespace gpuasc

namespace AscendC {

// Each takes a LocalTensor or a GlobalTensor.
template <class T, template <class> class Tensor>
GPUASC_INLINE void DumpTensor(const Tensor<T>& tensor, uint32_t tag, uint32_t count, GPUASC_SITE) {
    gpuasc::dump<T>({tensor, count, site}, tag);
}

template <class T, template <class> class Tensor>
GPUASC_INLINE void DumpTensor(const Tensor<T>& tensor, uint32_t tag, uint32_t count, const ShapeInfo& shape,
                              GPUASC_SITE) {
    gpuasc::dump<T>({tensor, count, site}, tag, shape);
}

template <class T, template <class> class Tensor>
GPUASC_INLINE void DumpAccChkPoint(const Tensor<T>& tensor, uint32_t tag, uint32_t offset, uint32_t count,
                                   GPUASC_SITE) {
    gpuasc::dump<T>({tensor[offset], count, site}, tag);
}

}  // namespace AscendC
