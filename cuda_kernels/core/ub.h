// UB arrays in users' C++. A declaration gets its place when a core first reaches it, and keeps it.
#pragma once

#include "cuda_kernels/core/launch.h"

namespace gpuasc {

GPUASC_INLINE constexpr int64_t whole_blocks(int64_t bytes) { return (bytes + ub_block - 1) / ub_block * ub_block; }

// Two loops round each copy of tensors in one direction, the inner first. Steps are in bytes.
struct CopyLoops {
    uint64_t gm_steps[2];
    uint32_t ub_steps[2], counts[2];
    bool on;
};

// For each of the 16 pairs of pipes, a bit for each event id.
struct EventIds {
    uint8_t allocated[16];  // by AllocEventID
    uint8_t in_queues[16];  // taken for the signals of queues
    uint8_t fetched[16];    // ever lent by FetchEventID
};

// The arrays that threads declare belong to their vector function, and those of different functions overlay each other.
struct Overlay {
    const char *running, *owner;  // tags: the function of the latest vf call, and the one whose arrays are in UB
    uint32_t kept;                // how many arrays lie below its own, which come last
};

// What a core keeps for a user's C++, and above all for its tensor calls.
struct TensorState {
    uint64_t mask[2];  // of vector calls
    uint64_t reduced;  // the bits of the last reduction's result
    void* pipe;
    uint8_t* workspace;
    const void* referenced[2];                  // the last elements that tensor(i) gave
    const Region* tables;                       // the source's constant __gm__ arrays, up to an empty one
    CopyLoops loops[2];                         // outward, then inward
    uint64_t merged;                            // 16 bits for what the last MrgSort took from each list
    uint32_t kept;                              // by the last GatherMask
    uint32_t mutexes;                           // the ids that AllocMutexID has handed out
    uint32_t squeezed, last_squeezed;           // AR, and the part of it that the last Squeeze added
    void* vector_function;                      // the VectorFunction that is running, on the host
    uint32_t buffers;                           // how many its queues have had
    uint32_t buffers_end;                       // where the buffers and pools of its TPipe end, in bytes
    uint64_t clock;                             // for builtins::clock
#if !defined(__CUDACC_RTC__) || GPUASC_THREADS  // on a GPU, the state of many cores must fit in shared memory
    Overlay overlay;
#endif
    EventIds event_ids;
    uint8_t changed_settings;  // in a check, a bit for each Setting that is off its default
    uint16_t pair_flags;       // the flag ids that it last set for its group alone
    half scale;                // of SetDeqScale
    uint8_t changed_control;   // of bits 59 and 60 of CTRL, those that are off their defaults
    bool counts;               // the mask is a number of elements
    bool paired;               // each block has two vector cores
};

// The array that starts last at or before an address.
GPUASC_INLINE Region ub_array_near(char* ub, uint32_t count, const void* address) {
    const UbArray* const arrays = reinterpret_cast<const UbArray*>(ub);
    if (count == 0) return {ub, 0};
    while (--count != 0 && ub + arrays[count].offset > address) {
    }
    return {ub + arrays[count].offset, arrays[count].bytes};
}

}  // namespace gpuasc
