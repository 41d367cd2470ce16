// How the runtime tells a check's shadow memory what a core is about to do. The shadow follows undefined bytes and
// watches UB buffers; engines/cpu/shadow/ implements it. Outside a check, and on a GPU, nothing is called.
#pragma once

#include "cuda_kernels/core/trace.h"

#if GPUASC_TRACES
// GPUASC_FOLLOW(read, p, 4, site) calls Shadow::read for the running core, if the launch has a shadow.
#define GPUASC_FOLLOW(method, ...)                                                                          \
    (::gpuasc::following()                                                                                  \
         ? static_cast<::gpuasc::Shadow*>(::gpuasc::launch().shadow)->method(::gpuasc::core(), __VA_ARGS__) \
         : void())

namespace gpuasc {

struct Instruction;
struct Lanes;
struct Reduction;
struct Span;

GPUASC_INLINE bool following() { return __builtin_expect(launch().shadow != nullptr, false); }

enum class Unreliable { atomic_result, inactive_lane };

// Each method is called just before the access that it describes, unless it says otherwise.
class Shadow {
public:
    // Scalar code, on UB or GM. A rerun of the launch may change undefined bytes just before they are read.
    virtual void read(Core&, const void* address, int64_t bytes, Site) = 0;
    virtual void write(Core&, const void* address, int64_t bytes, Site) = 0;
    virtual void update(Core&, const void* address, int64_t bytes, Op, Site) = 0;  // an atomic
    virtual void read_reduced(Core&, Site) = 0;                                    // the last reduction's result
    // These bits of UB steer a vector call as a branch would: they decide how many results it has, and their places.
    virtual void steer(Core&, const char* ub, int64_t bits, Site) = 0;
    // A call is about to give a thread a result that the chip does not define. A rerun may change it.
    virtual void unreliable(Core&, void* result, int64_t bytes, Unreliable, Site) = 0;

    // One burst of a copy. An outward one obeys the core's DMA mode.
    virtual void copy_in(Core&, const char* ub, const char* gm, int64_t bytes, Site) = 0;
    virtual void copy_out(Core&, const char* gm, const char* ub, int64_t bytes, Site) = 0;
    // Padding that has no stated value if `undefined`, else repeats the element at `model`, or else is a constant.
    virtual void pad(Core&, const char* ub, int64_t bytes, bool undefined, const char* model, Site) = 0;

    // Whole vector instructions.
    virtual void execute(Core&, const Instruction&, const Lanes&, Site) = 0;
    virtual void reduce(Core&, const Reduction&, const Lanes&, Site) = 0;

    // Any other instruction on UB, piece by piece. The pieces see UB as it was before the first, and take effect in
    // their order at `commit`. Sources are given as an offset from a span, so that a read beyond its buffer shows.
    virtual void move(Core&, const char* to, const Span& from, int64_t offset, int64_t bytes, Site) = 0;
    virtual void define(Core&, const char* to, int64_t bytes, Site) = 0;
    // All of `to` becomes undefined if any of these bits is. Otherwise it stays as earlier pieces leave it.
    virtual void depend(Core&, const char* to, int64_t bytes, const Span& on, int64_t first_bit, int64_t bits,
                        Site) = 0;
    virtual void commit(Core&, Site) = 0;

    // A register holds the tags of its own bytes. `inside` is how many of a load's bytes lie in an array of UB, and is
    // cut down to those in the buffer of the first.
    virtual void new_register(Core&, uint32_t& tag, Site) = 0;
    virtual void load_register(Core&, uint32_t* tags, const char* from, int64_t bytes, int64_t& inside, Site) = 0;
    virtual void store_register(Core&, const char* to, const uint32_t* tags, int64_t bytes, Site) = 0;
    virtual void carry(Core&, uint32_t& result, uint32_t tag, bool is_reduction, Site) = 0;
    // These two matter only to a probe of whether racing bytes are used. A mask with this tag has kept a store from
    // these bytes; and lanes with this tag decide where a store goes, or how much it stores.
    virtual void skip_store(Core&, const char*, int64_t, uint32_t) {}
    virtual void steer_store(Core&, uint32_t) {}

    // Findings name this line for the bytes here that nothing has written.
    virtual void label(Core&, const char* start, int64_t bytes, Site) = 0;
    // The life of a buffer from InitBuffer.
    virtual void declare(Core&, const char* start, int64_t bytes, Site) = 0;
    virtual void undeclare(Core&, const char* start, int64_t bytes) = 0;
    virtual void take(Core&, const char* start, Site) = 0;  // from its queue
    virtual void give_back(Core&, const char* start, bool vector_fills_it, Site) = 0;
    // The kernel has got a plain pointer into this span; and it uses some plain pointer to UB.
    virtual void expose(Core&, const char* start, int64_t bytes, Site) = 0;
    virtual void use_pointer(Core&, const void* address, int64_t bytes, Site) = 0;

    // After a call whose vendor's code overwrites `bytes` of `work`, and then writes its result. If it is not
    // `certain` to, the size is not enforced, and what is lost gives only warnings.
    virtual void work_area(Core&, const Span& work, int64_t bytes, bool certain, const char* result,
                           int64_t result_bytes, Site) = 0;

protected:
    ~Shadow() = default;
};

}  // namespace gpuasc
#else
#define GPUASC_FOLLOW(...) void()
namespace gpuasc {
GPUASC_INLINE constexpr bool following() { return false; }
}  // namespace gpuasc
#endif
