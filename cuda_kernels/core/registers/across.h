// Instructions that move or combine the lanes of registers. All but the reductions serve for masks too.
#pragma once

#include "cuda_kernels/core/registers/register.h"

namespace gpuasc::registers {

// A mask with `count` lanes of `size` bytes, of which every `period`th is on.
GPUASC_APART void make_mask(Register&, int size, int count, int period = 1);
// A mask from packed bits, each of which is repeated `copies` times.
GPUASC_APART void unpack_bits(Register& mask, const Register& bits, int first_byte, int copies);

GPUASC_APART void move(const Vector& dst, const Vector& src, Masking);
GPUASC_APART void duplicate(const Vector& dst, const Vector& src, Masking);  // a scalar, or a register's first lane
GPUASC_APART void select(const Vector& dst, const Vector& if_on, const Vector& if_off, const Register& mask);
GPUASC_APART void interleave(const Vector& low, const Vector& high, const Vector& even, const Vector& odd);
GPUASC_APART void deinterleave(const Vector& even, const Vector& odd, const Vector& low, const Vector& high);
// These convert between integer lanes and those twice as wide. The narrow lanes fill one half of their register, or
// all of it if the wide vector has two parts.
GPUASC_APART void pack(const Vector& narrow, const Vector& wide, bool upper_half);
GPUASC_APART void unpack(const Vector& wide, const Vector& narrow, bool upper_half);
GPUASC_APART void permute(const Vector& dst, const Vector& src, const Vector& indices);
// Moves the lanes that are on to the front, and returns their size in bytes.
GPUASC_APART int squeeze(const Vector& dst, const Vector& src, const Register& mask, bool is_counted);
GPUASC_APART void count_earlier_lanes(const Vector& dst, const Register& mask);
// Adds to 128 counts, for the byte values from `first` on.
GPUASC_APART void histogram(Register& counts, const Register& src, const Register& mask, int first, bool cumulative,
                            Site);
// Gives one result for each `group` of lanes. A whole register's maximum or minimum is followed by its lane's index.
GPUASC_APART void reduce(Operation, const Vector& dst, const Vector& src, const Register& mask, int group, Site);

#ifndef GPUASC_INSTRUMENTED

GPUASC_APART void make_mask(Register& mask, int size, int count, int period) {
    if (period == 1 && count * size == width) return fill(mask, width, repeated(255, size));
    fill(mask, width);
    for (int at = 0; at < count * size; at += period * size) mask.data[at] = char(255);
}

GPUASC_APART void unpack_bits(Register& mask, const Register& bits, int first_byte, int copies) {
    const Bytes from = Bytes(bits) + first_byte;
    for (int i = 0; i < width; ++i) {
        const int bit = i / copies;
        mask.data[i] = -(from.data[bit / 8] >> bit % 8 & 1);
#if GPUASC_TRACES
        const uint32_t tag = from.tag(bit / 8, 1);
        Bytes(mask).set_tag(i, 1, defined_bits(tag) >> bit % 8 & 1 ? 0 : step_of(tag));
#endif
    }
}

GPUASC_APART void move(const Vector& dst, const Vector& src, Masking masking) {
    for (int part = 0; part < dst.parts; ++part) blend(dst.first[part], src.first[part], dst.lane_step(), masking);
}

GPUASC_APART void duplicate(const Vector& dst, const Vector& src, Masking masking) {
    const int size = dst.lane_step();
    for (int part = 0; part < dst.parts; ++part) {
        Register result;
        if (src.first) copy_strided(result, size, src.first[part], 0, size, width / size);
        else fill(result, width, repeated(src.scalar >> 32 * part, size));
        blend(dst.first[part], result, size, masking);
    }
}

GPUASC_APART void select(const Vector& dst, const Vector& if_on, const Vector& if_off, const Register& mask) {
    for (int part = 0; part < dst.parts; ++part) {
        Register result;
        copy(result, if_off.first[part], width);
        blend(result, if_on.first[part], dst.lane_step(), {&mask, true});
        copy(dst.first[part], result, width);
    }
}

GPUASC_APART void interleave(const Vector& low, const Vector& high, const Vector& even, const Vector& odd) {
    const int size = low.lane_step();
    for (int part = 0; part < low.parts; ++part) {
        Pair both;
        copy_strided(both, 2 * size, even.first[part], size, size, width / size);
        copy_strided(Bytes(both) + size, 2 * size, odd.first[part], size, size, width / size);
        copy(low.first[part], both, width), copy(high.first[part], Bytes(both) + width, width);
    }
}

GPUASC_APART void deinterleave(const Vector& even, const Vector& odd, const Vector& low, const Vector& high) {
    const int size = low.lane_step();
    for (int part = 0; part < low.parts; ++part) {
        Pair both;
        copy(both, low.first[part], width), copy(Bytes(both) + width, high.first[part], width);
        copy_strided(odd.first[part], size, Bytes(both) + size, 2 * size, size, width / size);
        copy_strided(even.first[part], size, both, 2 * size, size, width / size);
    }
}

GPUASC_APART void pack(const Vector& narrow, const Vector& wide, bool upper_half) {
    if (wide.parts == 2) return copy(*narrow.first, *wide.first, width);
    const int size = narrow.type.size();
    Register result;
    fill(result, width);
    resize_lanes(Bytes(result) + (upper_half ? width / 2 : 0), size, *wide.first, 2 * size, wide.lanes());
    commit(narrow, result);
}

GPUASC_APART void unpack(const Vector& wide, const Vector& narrow, bool upper_half) {
    const int size = narrow.type.size();
    const Bytes from = Bytes(*narrow.first) + (upper_half && wide.parts == 1 ? width / 2 : 0);
    Pair result;
    resize_lanes(result, 2 * size, from, size, wide.lanes());
    for (int at = 0; narrow.type.is_signed() && at < width * wide.parts; at += 2 * size) {
        write_bits(result.data + at + size, size, result.data[at + size - 1] & 128 ? ~uint64_t(0) : 0);
        Bytes(result).set_tag(at + size, size, Bytes(result).tag(at, size));
    }
    commit(wide, result);
}

GPUASC_APART void permute(const Vector& dst, const Vector& src, const Vector& indices) {
    const int size = dst.type.size();
    const Bytes from = *src.first, chosen = *indices.first;
    Register result;
    for (int at = 0; at < width; at += size) {
        const int source = int(read_bits(chosen.data + at, size) * size % width);
        write_bits(result.data + at, size, read_bits(from.data + source, size));
        Bytes(result).set_tag(at, size, chosen.tag(at, size) ? chosen.tag(at, size) : from.tag(source, size));
    }
    commit(dst, result);
}

GPUASC_APART int squeeze(const Vector& dst, const Vector& src, const Register& chosen, bool is_counted) {
    const int size = dst.type.size();
    const Bytes from = *src.first, mask = chosen;
    Register result;
    fill(result, width);
    int kept = 0;
    uint32_t unknown = 0;  // after an undefined bit of the mask, no lane's place is known
    for (int at = 0; at < width; at += size) {
        if (unknown == 0 && (unknown = mask.tag(at, 1)) != 0) Bytes(result).set_tag(kept, width - kept, unknown);
        if (!mask.is_on(at)) continue;
        write_bits(result.data + kept, size, read_bits(from.data + at, size));
        if (unknown == 0) Bytes(result).set_tag(kept, size, from.tag(at, size));
        kept += size;
    }
    if (is_counted) GPUASC_FOLLOW(steer_store, unknown);
    return commit(dst, result), kept;
}

GPUASC_APART void count_earlier_lanes(const Vector& dst, const Register& chosen) {
    const int size = dst.type.size();
    const Bytes to = *dst.first, mask = chosen;
    uint32_t count = 0, unknown = 0;
    for (int at = 0; at < width; at += size) {
        write_bits(to.data + at, size, count), to.set_tag(at, size, unknown);
        count += mask.is_on(at), unknown = unknown ? unknown : mask.tag(at, 1);
    }
}

GPUASC_APART void histogram(Register& counts, const Register& src, const Register& chosen, int first, bool cumulative,
                            Site site) {
    const Bytes mask = chosen;
    uint16_t seen[256] = {};
    uint32_t tag = 0;
    for (int at = 0; at < width; ++at) {
        seen[uint8_t(src.data[at])] += mask.is_on(at);
        if (tag == 0) tag = mask.is_on(at) && Bytes(src).tag(at, 1) ? Bytes(src).tag(at, 1) : mask.tag(at, 1);
    }
    for (int value = 1; cumulative && value < 256; ++value) seen[value] += seen[value - 1];
    for (int bin = 0; bin < 128; ++bin) reinterpret_cast<uint16_t*>(counts.data)[bin] += seen[first + bin];
    if (tag != 0) Bytes(counts).set_tag(0, width, carried(tag, true, site));
}

// What a lane that is off counts as.
GPUASC_INLINE Number identity(Operation op, Element type) {
    if (op == Operation::add) return whole(0);
    if (type.is_real()) return real(op == Operation::max ? -endless() : endless());
    const uint64_t most = low_bits(8 * type.size() - type.is_signed());
    return whole(op == Operation::min ? most : type.is_signed() ? ~most : 0);
}

// A node of a reduction's tree. It is rounded to the type, as in the engine's reductions.
GPUASC_INLINE Number joined(Operation op, Element type, Number a, Number b, bool saturate) {
    if (!type.is_real()) {
        if (op == Operation::add) return whole(uint64_t(a.whole) + b.whole);
        return compared(Operation::less, type, a, b) == (op == Operation::max) ? b : a;
    }
    const float x = float(a.real), y = float(b.real);
    if (op != Operation::add) return real(op == Operation::max ? extreme<true>(x, y) : extreme<false>(x, y));
    return type.size() == 4 ? real(x + y) : decoded(encoded(real(x + y), type, saturate), type);
}

#ifndef __CUDACC_RTC__
// The commonest reduction, that of a whole register of floats, without tags and in the host's vector code.
template <Operation op> GPUASC_INLINE void reduce_floats(const Vector& dst, const Vector& src, const Register& mask) {
    constexpr int lanes = width / 4;
    const uint32_t *const values = reinterpret_cast<const uint32_t*>(src.first->data),
                          *const on = reinterpret_cast<const uint32_t*>(mask.data);
    const float absent = float(identity(op, src.type).real);
    float tree[2 * lanes];  // node i joins nodes 2i and 2i + 1, and the lanes are the second half
    each_lane(lanes, [&](int i) {
        const float value = bit_cast<float>(values[i]);
        tree[lanes + i] = on[i] & 1 ? value : absent;
    });
#pragma GCC unroll 8
    for (int level = lanes / 2; level > 0; level /= 2) {
        each_lane(level, [&](int i) {
            tree[level + i] = Row<op, true>::of(tree[2 * (level + i)], tree[2 * (level + i) + 1], 0.0f);
        });
    }
    const uint32_t result = bits(quiet(tree[1]));
    int index = 0;
    while (op != Operation::add && index < lanes && !(on[index] & 1 && bits(quiet(tree[lanes + index])) == result))
        ++index;
    fill(*dst.first, width);
    write_bits(Bytes(*dst.first).data, 8, result | uint64_t(index % lanes) << 32);
}
#endif

GPUASC_APART void reduce(Operation op, const Vector& dst, const Vector& src, const Register& chosen, int group,
                         Site site) {
#ifndef __CUDACC_RTC__
    if (src.type.code == type_code<float> && group == src.lanes() && !following()) {
        if (op == Operation::add) return reduce_floats<Operation::add>(dst, src, chosen);
        if (op == Operation::max) return reduce_floats<Operation::max>(dst, src, chosen);
        return reduce_floats<Operation::min>(dst, src, chosen);
    }
#endif
    const Element type = src.type;
    const int size = type.size(), step = src.lane_step(), result_size = dst.type.size();
    const bool saturate = core().registers.saturate;
    Pair room, result;
    const Bytes from = dense(src, room), mask = chosen;
    const Number absent = identity(op, type);
    const auto value = [&](int lane) {
        return mask.is_on(lane * step) ? decoded(read_bits(from.data + lane * size, size), type) : absent;
    };
    fill(result, width * dst.parts);
    for (int first = 0; first < src.lanes(); first += group) {
        Number tree[width];
        uint32_t tag = 0;
        for (int i = 0; i < group; ++i) {
            const int lane = first + i;
            tree[i] = value(lane);
            if (tag == 0) tag = mask.tag(lane * step, 1);
            if (tag == 0 && mask.is_on(lane * step)) tag = from.tag(lane * size, size);
        }
        for (int nodes = group / 2; nodes > 0; nodes /= 2) {
            for (int i = 0; i < nodes; ++i) tree[i] = joined(op, type, tree[2 * i], tree[2 * i + 1], saturate);
        }
        const Bytes to = Bytes(result) + first / group * result_size;
        const bool has_index = op != Operation::add && group == src.lanes();
        const uint64_t raw = encoded(tree[0], dst.type, false);
        write_bits(to.data, result_size, raw);
        for (int lane = 0; has_index && lane < group; ++lane) {
            if (!mask.is_on(lane * step) || encoded(value(lane), type, false) != raw) continue;
            write_bits(to.data + size, size, lane);
            break;
        }
        to.set_tag(0, has_index ? 2 * size : result_size, carried(tag, true, site));
    }
    commit(dst, result);
}

#endif

}  // namespace gpuasc::registers
