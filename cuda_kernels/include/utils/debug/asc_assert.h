// In device code, __assert_fail is renamed to a call that faults the core. A message after the condition is dropped.
#include <assert.h>

#undef assert
#ifdef NDEBUG
#define assert(condition, ...) void(0)
#else
#define assert(condition, ...) ((condition) ? void(0) : __assert_fail(#condition, __FILE__, __LINE__, __func__))
#endif
