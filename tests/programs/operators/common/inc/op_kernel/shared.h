#pragma once
constexpr uint32_t BLOCK_BYTES = 32;
