// SIMT threads on a GPU, for core/threads.h.
#pragma once

static_assert(false, "unsupported: SIMT threads on the cuda backend; use the native one");
