// Loads and stores between registers and UB. They are work of the vector pipe, through plain pointers.
#pragma once

#include "cuda_kernels/core/registers/across.h"
#include "cuda_kernels/core/vector_function.h"

namespace gpuasc::registers {

// A load reads `bytes`, takes an element of `size` from each `step` of those, and gives it `spacing` bytes of the
// register. It fills those with copies of the element, or else with zeros.
struct Distribution {
    int16_t bytes, size, step, spacing;
    bool repeats;
};

// The vendor's staging register for unaligned accesses. For stores it holds the bytes of an unfinished block.
struct Staging {
    Storage<ub_block> held;
    char* address;  // of the first of them
    int count;
    bool primed;  // for loads
};

GPUASC_APART void load(const Vector& dst, const void* address, Distribution, Site);
GPUASC_APART void load_alternating(const Vector& even, const Vector& odd, const void* address, Site);
GPUASC_APART void load_unaligned(const Vector& dst, const void* address, const Staging*, Site);
// Loads only the blocks with a lane that is on. They are at `offsets` in bytes, or if that is null, `stride` blocks
// apart.
GPUASC_APART void load_blocks(const Vector& dst, const void* address, const Register* offsets, int64_t stride,
                              const Register& mask, Site);
GPUASC_APART void load_mask(Register& mask, const void* address, int bytes, Site);
GPUASC_APART void gather(const Vector& dst, const void* base, int size, const Vector& indices, const Register& mask,
                         Site);

// Stores the low `size` bytes of each lane that is on.
GPUASC_APART void store(void* address, const Vector& src, int size, const Register& mask, Site);
GPUASC_APART void store_first_bytes(void* address, const Vector& src, int64_t bytes, Staging*, Site);
GPUASC_APART void store_alternating(void* address, const Vector& even, const Vector& odd, Site);
GPUASC_APART void store_blocks(void* address, const Vector& src, int64_t stride, const Register& mask, Site);
// Stores every `step`th bit of the mask.
GPUASC_APART void store_mask(void* address, const Register& mask, int step, Staging*, Site);
GPUASC_APART void scatter(void* base, const Vector& src, const Vector& indices, const Register& mask, Site);
GPUASC_APART void flush(Staging&, Site);

#ifndef GPUASC_INSTRUMENTED

GPUASC_INLINE int64_t offset_in_ub(const void* address) {
    return int64_t(uintptr_t(address) - uintptr_t(ub_near(address).base));
}

GPUASC_INLINE void require_aligned(const void* address, int bytes, Site site) {
    const int unit = bytes < ub_block ? bytes : ub_block;
    if (offset_in_ub(address) & (unit - 1)) require_multiple("the UB address", offset_in_ub(address), unit, site);
}

// A load takes a whole register however few lanes are wanted, so only its first byte must be inside an array. What
// lies beyond that byte's buffer is undefined, and is no part of the access. Returns the access's length.
GPUASC_CALLED int read_untraced(Bytes to, const void* address, int bytes, Site site) {
    const Pointer<char, Space::ub> place = bound<Space::ub>(static_cast<const char*>(address), site);
    place.bytes(1, site);
    const int64_t in_array = place.size - place.at < bytes ? place.size - place.at : bytes;
    const char* const from = place.bytes(in_array, site);
    int64_t in_buffer = in_array;
    GPUASC_FOLLOW(load_register, to.tags, from, bytes, in_buffer, site);
    copy_data(to.data, from, int(in_array));
    for (int64_t i = in_array; i < bytes; ++i) to.data[i] = char(poison_word >> (place.at + i) % 8 * 8);
    return int(in_buffer);
}

GPUASC_CALLED void write_untraced(void* address, Bytes from, int bytes, Site site) {
    char* const to = bound<Space::ub>(static_cast<char*>(address), site).bytes(bytes, site);
    GPUASC_FOLLOW(store_register, to, from.tags, bytes, site);
    copy_data(to, from.data, bytes);
    if (watching()) changed();
}

// `owner` is the kernel's register that is loaded or stored. Accesses through one register keep their order.
GPUASC_INLINE void read(Bytes to, const void* address, int bytes, const void* owner, Site site) {
    const int inside = read_untraced(to, address, bytes, site);
    if (!tracing()) return;
    trace_vector_read(address, inside, site);
    VectorFunction::will_load(address, owner, site);
}

GPUASC_INLINE void write(void* address, Bytes from, int bytes, const void* owner, Site site) {
    if (bytes == 0) return;
    write_untraced(address, from, bytes, site);
    if (!tracing()) return;
    trace_vector_write(address, bytes, 0, site);
    VectorFunction::stored(address, bytes, owner);
}

GPUASC_APART void load(const Vector& dst, const void* address, Distribution d, Site site) {
    require_aligned(address, d.bytes, site);
    if (d.bytes == width && dst.parts == 1) return read(*dst.first, address, width, dst.first, site);
    Pair room;
    const Bytes from = room, to = *dst.first;
    read(from, address, d.bytes * dst.parts, dst.first, site);
    if (d.bytes == width) return commit(dst, from);
    if (d.size == ub_block) {
        for (int at = 0; at < width; at += ub_block) copy(to + at, from, ub_block);
    } else if (d.repeats && d.spacing >= ub_block) {
        for (int i = 0; i < width / d.spacing; ++i)
            copy_strided(to + i * d.spacing, d.size, from + i * d.step, 0, d.size, d.spacing / d.size);
    } else if (d.repeats) {
        for (int at = 0; at < d.spacing; at += d.size)
            copy_strided(to + at, d.spacing, from, d.step, d.size, width / d.spacing);
    } else {
        resize_lanes(to, d.spacing, from, d.step, width / d.spacing);
    }
}

GPUASC_APART void load_alternating(const Vector& even, const Vector& odd, const void* address, Site site) {
    const int size = even.type.size();
    Pair both;
    require_aligned(address, ub_block, site);
    read(both, address, 2 * width, even.first, site);
    resize_lanes(*even.first, size, both, 2 * size, width / size);
    resize_lanes(*odd.first, size, both, 2 * size, width / size, size);
}

GPUASC_APART void load_unaligned(const Vector& dst, const void* address, const Staging* staging, Site site) {
    if (staging && !staging->primed && offset_in_ub(address) % ub_block != 0)
        fail(Fault::misuse, site, "LoadUnAlign needs LoadUnAlignPre on its staging register first");
    Pair room;
    read(room, address, width * dst.parts, dst.first, site);
    commit(dst, room);
}

GPUASC_APART void load_blocks(const Vector& dst, const void* address, const Register* offsets, int64_t stride,
                              const Register& chosen, Site site) {
    const Bytes mask = chosen;
    Register result;
    fill(result, width);
    for (int block = 0; block < width / ub_block; ++block) {
        const int first = block * ub_block;
        // For offsets, the mask is that of their eight lanes of 32 bits.
        bool wanted = offsets && mask.is_on(4 * block);
        for (int at = first; !offsets && at < first + ub_block; at += dst.type.size()) wanted |= mask.is_on(at);
        if (!wanted) continue;
        const char* const from =
            static_cast<const char*>(address) + (offsets ? read_bits(offsets->data + 4 * block, 4) : first * stride);
        require_aligned(from, ub_block, site);
        read(Bytes(result) + first, from, ub_block, dst.first, site);
        if (const uint32_t tag = offsets ? Bytes(*offsets).tag(4 * block, 4) : 0)
            Bytes(result).set_tag(first, ub_block, tag);
    }
    commit(dst, result);
}

// A mask has 256 bits. So if 16 bytes are loaded each bit is used twice, and if 64 are, every other bit is used.
GPUASC_APART void load_mask(Register& mask, const void* address, int bytes, Site site) {
    Register bits, half;
    require_aligned(address, bytes, site);
    read(bits, address, bytes, &mask, site);
    if (bytes <= ub_block) return unpack_bits(mask, bits, 0, ub_block / bytes);
    for (int part = 0; part < 2; ++part) {
        unpack_bits(half, bits, part * ub_block, 1);
        copy_strided(Bytes(mask) + part * width / 2, 1, half, 2, 1, width / 2);
    }
}

// The elements of a gather or scatter. They are traced as one access, from the lowest to the highest.
class Scattered {
public:
    const int count;

    GPUASC_INLINE Scattered(const void* base, int size, const Vector& data, const Vector& indices, Site site)
        : count(data.lanes() < indices.lanes() ? data.lanes() : indices.lanes()),
          base(bound<Space::ub>(static_cast<const char*>(base), site)),
          size(size),
          index_size(indices.type.size()),
          indices(dense(indices, room)) {
        require_aligned(base, size, site);
    }

    // An index that leaves the array of `base` is a fault, even if it lands in another.
    GPUASC_INLINE char* address(int lane, Site site) {
        const uint64_t index = read_bits(indices.data + lane * index_size, index_size);
        const int64_t offset = int64_t(index < 0xffffffff ? index : 0xffffffff) * size;
        char* const at = (base + offset).bytes(size, site);
        if (!lowest || at < lowest) lowest = at;
        if (at + size > end) end = at + size;
        return at;
    }

    GPUASC_INLINE uint32_t tag(int lane) const { return indices.tag(lane * index_size, index_size); }

    char *lowest = nullptr, *end = nullptr;

private:
    const Pointer<char, Space::ub> base;
    const int size, index_size;
    Pair room;
    const Bytes indices;
};

GPUASC_APART void gather(const Vector& dst, const void* base, int size, const Vector& indices, const Register& chosen,
                         Site site) {
    Scattered elements(base, size, dst, indices, site);
    const int step = width / elements.count;
    const Bytes mask = chosen;
    Pair result;
    fill(result, width * dst.parts);
    for (int lane = 0; lane < elements.count; ++lane) {
        const Bytes to = Bytes(result) + lane * step * dst.parts;
        uint32_t tag = mask.tag(lane * step, 1);
        if (mask.is_on(lane * step)) {
            const char* const from = elements.address(lane, site);
            if (following()) read_untraced(to, from, size, site);
            else write_bits(to.data, size, read_bits(from, size));
            if (tracing()) VectorFunction::will_load(from, dst.first, site);
            if (tag == 0) tag = elements.tag(lane);
        }
        if (tag != 0) to.set_tag(0, size, tag);
    }
    trace_vector_read(elements.lowest, elements.end - elements.lowest, site);
    commit(dst, result);
}

GPUASC_APART void scatter(void* base, const Vector& src, const Vector& indices, const Register& chosen, Site site) {
    const int size = src.type.size();
    Scattered elements(base, size, src, indices, site);
    const int step = width / elements.count;
    Pair room;
    const Bytes from = dense(src, room), mask = chosen;
    for (int lane = 0; lane < elements.count; ++lane) {
        GPUASC_FOLLOW(steer_store, mask.tag(lane * step, 1));
        if (!mask.is_on(lane * step)) continue;
        GPUASC_FOLLOW(steer_store, elements.tag(lane));
        Storage<16> element;
        copy(element, from + lane * step * src.parts, size);
        if (const uint32_t tag = elements.tag(lane) ? elements.tag(lane) : mask.tag(lane * step, 1))
            Bytes(element).set_tag(0, size, tag);
        char* const to = elements.address(lane, site);
        write_untraced(to, element, size, site);
        if (tracing()) VectorFunction::stored(to, size, src.first);
    }
    trace_vector_write(elements.lowest, elements.end - elements.lowest, 0, site);
}

// Whether every lane of `step` bytes is on, in this many bytes of a mask.
GPUASC_INLINE bool is_all_on(Bytes mask, int bytes, int step) {
    const uint64_t wanted = repeated(1, step);
    uint64_t found = wanted;
    for (int i = 0; i < bytes / 32 * 4; ++i) found &= reinterpret_cast<const uint64_t*>(mask.data)[i];
    return found == wanted;
}

// Writes each run of lanes that are on. `from` has `count` elements of `size` bytes, and the mask a bit every `step`.
GPUASC_CALLED void write_masked(void* address, Bytes from, int size, int count, Bytes mask, int step, const void* owner,
                                Site site) {
    Pair marked;
    if (!is_defined(mask, count * step)) {
        copy(marked, from, count * size);
        from = marked;
        for (int lane = 0; lane < count; ++lane) {
            const uint32_t tag = mask.tag(lane * step, 1);
            if (tag == 0) continue;
            from.set_tag(lane * size, size, tag);
            if (!mask.is_on(lane * step))
                GPUASC_FOLLOW(skip_store, static_cast<char*>(address) + lane * size, size, tag);
        }
    }
    if (is_all_on(mask, count * step, step)) return write(address, from, count * size, owner, site);
    for (int first = 0, end; first < count; first = end + 1) {
        for (end = first; end < count && mask.is_on(end * step);) ++end;
        write(static_cast<char*>(address) + first * size, from + first * size, (end - first) * size, owner, site);
    }
}

GPUASC_APART void store(void* address, const Vector& src, int size, const Register& mask, Site site) {
    Pair room;
    Register packed;
    Bytes from = dense(src, room);
    require_aligned(address, ub_block, site);
    if (size < src.type.size()) resize_lanes(packed, size, from, src.type.size(), src.lanes()), from = packed;
    write_masked(address, from, size, src.lanes(), mask, src.lane_step(), src.first, site);
}

GPUASC_APART void store_blocks(void* address, const Vector& src, int64_t stride, const Register& mask, Site site) {
    const int size = src.type.size();
    require_aligned(address, ub_block, site);
    for (int first = 0; first < width; first += ub_block) {
        write_masked(static_cast<char*>(address) + first * stride, Bytes(*src.first) + first, size, ub_block / size,
                     Bytes(mask) + first, size, src.first, site);
    }
}

GPUASC_APART void store_alternating(void* address, const Vector& even, const Vector& odd, Site site) {
    const int size = even.type.size();
    Pair both;
    copy_strided(both, 2 * size, *even.first, size, size, width / size);
    copy_strided(Bytes(both) + size, 2 * size, *odd.first, size, size, width / size);
    require_aligned(address, ub_block, site);
    write(address, both, 2 * width, even.first, site);
}

GPUASC_APART void flush(Staging& staging, Site site) {
    write(staging.address, staging.held, staging.count, nullptr, site);
    staging.count = 0;
}

// As on the chip, the bytes after the last block boundary stay in the staging register.
GPUASC_CALLED void write_staged(char* to, Bytes from, int bytes, Staging& staging, const void* owner, Site site) {
    if (staging.count != 0 && staging.address + staging.count != to)
        fail(Fault::misuse, site, "StoreUnAlign changes its place; call StoreUnAlignPost first");
    const int written = bytes - int((offset_in_ub(to) + bytes) & (ub_block - 1));
    if (written > 0) {
        flush(staging, site);
        write(to, from, written, owner, site);
        to += written, from = from + written, bytes -= written;
    }
    if (staging.count == 0) staging.address = to;
    copy(Bytes(staging.held) + staging.count, from, bytes);
    staging.count += bytes;
}

GPUASC_APART void store_first_bytes(void* address, const Vector& src, int64_t bytes, Staging* staging, Site site) {
    Pair room;
    require_range("the number of bytes to store", bytes, 0, width * src.parts, site);
    require_aligned(address, src.lane_step(), site);
    if (staging) write_staged(static_cast<char*>(address), dense(src, room), int(bytes), *staging, src.first, site);
    else write(address, dense(src, room), int(bytes), src.first, site);
}

GPUASC_APART void store_mask(void* address, const Register& chosen, int step, Staging* staging, Site site) {
    const Bytes mask = chosen;
    const int bytes = ub_block / step;
    Storage<ub_block> bits;
    fill(bits, ub_block);
    for (int bit = 0; bit < 8 * bytes; ++bit) {
        bits.data[bit / 8] |= mask.is_on(bit * step) << bit % 8;
#if GPUASC_TRACES
        if (const uint32_t tag = mask.tag(bit * step, 1))
            bits.tags[bit / 8] = with_defined_bits(tag, defined_bits(bits.tags[bit / 8]) & ~(1 << bit % 8));
#endif
    }
    require_aligned(address, bytes, site);
    if (staging) write_staged(static_cast<char*>(address), bits, bytes, *staging, &chosen, site);
    else write(address, bits, bytes, &chosen, site);
}

#endif

}  // namespace gpuasc::registers
