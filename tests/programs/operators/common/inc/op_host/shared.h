#pragma once
#include <cstdint>
namespace shared {
uint32_t Halved(uint32_t count);  // in common/src, which the operator's folder does not name
uint32_t DefinedNowhere();
}  // namespace shared
