// The half-precision number with which host code reads float16 inputs.
#pragma once

#include <cmath>
#include <cstdint>

namespace Ops::Base {

struct fp16_t {
    uint16_t val = 0;

    fp16_t() = default;
    fp16_t(uint16_t bits) : val(bits) {}

    float toFloat() const {
        const int exponent = val >> 10 & 31, fraction = val & 1023;
        float magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
        if (exponent == 31) magnitude = fraction ? NAN : INFINITY;
        return val >> 15 ? -magnitude : magnitude;
    }
    operator float() const { return toFloat(); }

    // These would be taken for bits, so they are refused.
    fp16_t(float) = delete;
    fp16_t(double) = delete;
};

}  // namespace Ops::Base
