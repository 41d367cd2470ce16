#include "op_host/shared.h"
namespace shared {
uint32_t Halved(uint32_t count) { return count / 2; }
}  // namespace shared
