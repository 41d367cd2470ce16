// A vector register, and the few loops over its bytes that all register instructions are made of.
//
// Registers are ordinary variables of the kernel. A mask is a register too: each of its 256 bits is stored as a byte,
// 0 or 255, so that it lines up with the bytes that it governs. A lane obeys the mask's byte at its own first byte.
#pragma once

#include "cuda_kernels/core/vector/rows.h"

#if GPUASC_TRACES && !defined(GPUASC_INSTRUMENTED)
#include "cuda_kernels/engines/cpu/shadow/tags.h"
#endif

namespace gpuasc::registers {

constexpr int width = repeat_bytes;

// In a check, each byte has a tag from the shadow memory, which is 0 if the byte is defined.
template <int size> struct Storage {
    alignas(16) char data[size];
#if GPUASC_TRACES
    uint32_t tags[size];
#endif
};
using Register = Storage<width>;

// An instruction's operand. With two `parts` it has 64 lanes of 64 bits: the first register holds their low words, and
// the next one their high words.
struct Vector {
    const Register* first;  // null for a scalar, which is the same in all lanes
    Element type;
    uint8_t parts;
    uint64_t scalar;

    GPUASC_INLINE int lanes() const { return width * parts / type.size(); }
    GPUASC_INLINE int lane_step() const { return type.size() / parts; }  // in each of its registers, and in a mask
};

struct Masking {
    const Register* mask;  // null for all lanes
    bool merges;           // lanes that are off keep their value, and do not become 0
};

// A register that nothing has written holds poison.
GPUASC_APART void leave_unwritten(Register&, Site);
// `to = from`. Outside a check it leaves out the tags, which are four fifths of a register.
GPUASC_APART void assign(Register& to, const Register& from);

#ifndef GPUASC_INSTRUMENTED

using Pair = Storage<2 * width>;

// A pointer into a Storage, to its data and its tags alike.
struct Bytes {
    char* data = nullptr;
    uint32_t* tags = nullptr;

    Bytes() = default;
    template <int size> GPUASC_INLINE Bytes(const Storage<size>& storage) : data(const_cast<char*>(storage.data)) {
#if GPUASC_TRACES
        tags = const_cast<uint32_t*>(storage.tags);
#endif
    }

    GPUASC_INLINE Bytes operator+(int count) const {
        Bytes moved = *this;
        moved.data += count, moved.tags += GPUASC_TRACES ? count : 0;
        return moved;
    }

    GPUASC_INLINE bool is_on(int at) const { return data[at] & 1; }

    // The tag of the first undefined byte in the range, or 0 if all are defined.
    GPUASC_INLINE uint32_t tag(int at, int count) const {
        for (int i = at; following() && i < at + count; ++i) {
            if (tags[i] != 0) return tags[i];
        }
        return 0;
    }

    GPUASC_INLINE void set_tag(int at, int count, uint32_t tag) const {
        for (int i = at; following() && i < at + count; ++i) tags[i] = tag;
    }
};

// A GPU's other threads cannot see a register, so there one thread goes through all its lanes.
template <class Body> GPUASC_INLINE void each_lane(int count, Body body) {
#ifdef __CUDACC_RTC__
#pragma unroll 1
#else
#pragma omp simd
#endif
    for (int i = 0; i < count; ++i) body(i);
}

// Calls body with a zero of the unsigned type of this size.
template <class Body> GPUASC_INLINE void with_unsigned(int size, Body body) {
    if (size == 4) body(uint32_t());
    else if (size == 2) body(uint16_t());
    else if (size == 1) body(uint8_t());
    else body(uint64_t());
}

GPUASC_INLINE bool is_defined(Bytes bytes, int count) {
    if (!following()) return true;
    uint32_t any = 0;
    for (int i = 0; i < count / 32 * 32; ++i) any |= bytes.tags[i];
    return any == 0;
}

// Not memcpy, which is hooked in a user's C++.
GPUASC_CALLED void copy_data(char* to, const char* from, int count) {
    int done = 0;
#ifdef __CUDACC_RTC__
    for (; (uintptr_t(to) | uintptr_t(from)) % 16 == 0 && done + 16 <= count; done += 16)
        *reinterpret_cast<Pack<uint64_t, 2>*>(to + done) = *reinterpret_cast<const Pack<uint64_t, 2>*>(from + done);
#else
    done = count / 32 * 32;
    each_lane(done, [=](int i) { to[i] = from[i]; });
#endif
    for (; done < count; ++done) to[done] = from[done];
}

GPUASC_INLINE void copy(Bytes to, Bytes from, int count) {
    copy_data(to.data, from.data, count);
    if (following()) copy_data(reinterpret_cast<char*>(to.tags), reinterpret_cast<char*>(from.tags), 4 * count);
}

GPUASC_INLINE void copy_strided_tags(Bytes to, int to_step, Bytes from, int from_step, int size, int count) {
    for (int i = 0; i < count; ++i) {
        for (int byte = 0; byte < size; ++byte) to.tags[i * to_step + byte] = from.tags[i * from_step + byte];
    }
}

// Copies `count` elements of `size` bytes. The steps are in bytes, and are multiples of the size.
GPUASC_CALLED void copy_strided(Bytes to, int to_step, Bytes from, int from_step, int size, int count) {
    with_unsigned(size, [&](auto zero) {
        using U = decltype(zero);
        const U first = *reinterpret_cast<const U*>(from.data);
        if (from_step == 0 && to_step == size)
            return each_lane(count, [=](int i) { reinterpret_cast<U*>(to.data)[i] = first; });
        for (int i = 0; i < count; ++i)
            *reinterpret_cast<U*>(to.data + i * to_step) = *reinterpret_cast<const U*>(from.data + i * from_step);
    });
    if (following()) copy_strided_tags(to, to_step, from, from_step, size, count);
}

// Sets `count` bytes, a multiple of 32, to copies of `word`.
GPUASC_CALLED void fill(Bytes to, int count, uint64_t word = 0, uint32_t tag = 0) {
    each_lane(count / 32 * 4, [=](int i) { reinterpret_cast<uint64_t*>(to.data)[i] = word; });
    if (following()) each_lane(count, [=](int i) { to.tags[i] = tag; });
}

// Copies `count` lanes, a multiple of 32, into lanes of another size. The narrow lane is the part of the wide one from
// byte `start` on. If it is the wide one that is written, its other bytes become 0.
GPUASC_CALLED void resize_lanes(Bytes to, int to_size, Bytes from, int from_size, int count, int start = 0) {
    const bool widens = to_size > from_size;
#ifdef __CUDACC_RTC__
    if (widens) fill(to, count * to_size);
    if (widens) copy_strided(to + start, to_size, from, from_size, from_size, count);
    else copy_strided(to, to_size, from + start, from_size, to_size, count);
#else
    with_unsigned(to_size, [&](auto to_zero) {
        with_unsigned(from_size, [&](auto from_zero) {
            using To = decltype(to_zero);
            using From = decltype(from_zero);
            To* const result = reinterpret_cast<To*>(to.data);
            const From* const lanes = reinterpret_cast<From*>(from.data);
            const int shift = 8 * start;
            each_lane(count / 32 * 32, [=](int i) {
                result[i] = sizeof(To) > sizeof(From) ? To(To(lanes[i]) << shift) : To(lanes[i] >> shift);
            });
        });
    });
    if (!following()) return;
    if (widens) each_lane(count * to_size, [=](int i) { to.tags[i] = 0; });
    if (widens) copy_strided_tags(to + start, to_size, from, from_size, from_size, count);
    else copy_strided_tags(to, to_size, from + start, from_size, to_size, count);
#endif
}

// Eight bytes of copies of a scalar.
GPUASC_INLINE uint64_t repeated(uint64_t scalar, int size) {
    uint64_t word = scalar & low_bits(8 * size);
    for (; size < 8; size *= 2) word |= word << 8 * size;
    return word;
}

// The tag of a result that this line has computed from bytes with `tag`.
GPUASC_INLINE uint32_t carried(uint32_t tag, bool is_reduction, Site site) {
    uint32_t result = 0;
    if (tag != 0) GPUASC_FOLLOW(carry, result, tag, is_reduction, site);
    return result;
}

// Copies one register's lanes of `size` bytes under a mask. Where the mask is undefined, so is the lane.
GPUASC_CALLED void blend(Bytes to, Bytes from, int size, Masking masking) {
    if (!masking.mask) return copy(to, from, width);
    const Bytes mask = *masking.mask;
    if (following() && !(is_defined(to, width) && is_defined(from, width) && is_defined(mask, width))) {
        for (int i = 0; i < width; ++i) {
            const int first = i & -size;
            const uint32_t kept = masking.merges ? to.tags[i] : 0;
            to.tags[i] = mask.tags[first] ? mask.tags[first] : mask.is_on(first) ? from.tags[i] : kept;
        }
    }
    with_unsigned(size, [&](auto zero) {
        using U = decltype(zero);
        U* const result = reinterpret_cast<U*>(to.data);
        const U *const fresh = reinterpret_cast<U*>(from.data), *const bits = reinterpret_cast<U*>(mask.data);
        const U kept = masking.merges ? U(~zero) : zero;
        each_lane(width / sizeof(U), [=](int i) {
            const U on = U(0 - (bits[i] & 1));
            result[i] = U((fresh[i] & on) | (result[i] & kept & ~on));
        });
    });
}

// Returns a vector's lanes side by side. If it has two parts, they are joined in `room`.
GPUASC_CALLED Bytes dense(const Vector& x, Pair& room) {
    if (x.parts == 1) return *x.first;
    for (int part = 0; part < 2; ++part) copy_strided(Bytes(room) + 4 * part, 8, x.first[part], 4, 4, width / 4);
    return room;
}

// Writes a result, whose lanes lie side by side.
GPUASC_CALLED void commit(const Vector& dst, Bytes result, Masking masking = {}) {
    if (dst.parts == 1) return blend(*dst.first, result, dst.type.size(), masking);
    for (int part = 0; part < 2; ++part) {
        Register words;
        resize_lanes(words, 4, result, 8, width / 4, 4 * part);
        blend(dst.first[part], words, 4, masking);
    }
}

GPUASC_APART void leave_unwritten(Register& target, Site site) {
    uint32_t tag = 0;
    GPUASC_FOLLOW(new_register, tag, site);
    fill(target, width, poison_word, tag);
}

GPUASC_APART void assign(Register& to, const Register& from) { copy(to, from, width); }

#endif

}  // namespace gpuasc::registers
