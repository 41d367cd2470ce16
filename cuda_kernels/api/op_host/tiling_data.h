// BEGIN_TILING_DATA_DEF and its kin. Each class lists its own fields, and the kernel's struct is made from that list.
#pragma once

#include "cuda_kernels/api/op_host/callbacks.h"

namespace optiling {

// Fields are naturally aligned. Unlike in C, a nested struct and the whole are always aligned to 8 bytes.
class TilingDef {
public:
    struct Field {
        const char* name;
        char kind;  // NumPy's letter for it, or 'V' for a nested struct
        size_t element_bytes;
        size_t count;      // 0 unless it is an array
        size_t offset;     // in the tiling data
        ptrdiff_t member;  // in this object
    };

    explicit TilingDef(const char* name) : gpuasc_name(name) {}
    size_t GetDataSize() const { return (gpuasc_end + 7) / 8 * 8; }
    void SaveToBuffer(void* buffer, size_t capacity) const;
    void SetDataPtr(void* buffer);  // from now on, the fields live there

    // Users' classes derive from this one, so the rest has names that their fields cannot have.
    const char* gpuasc_name;
    std::vector<Field> gpuasc_fields;
    TilingDef& gpuasc_nested(const Field& field) const {
        return *reinterpret_cast<TilingDef*>(uintptr_t(this) + field.member);
    }

protected:
    template <class T> size_t gpuasc_add(const char* name, const T* member, size_t count) {
        if constexpr (std::is_base_of_v<TilingDef, T>) {
            return gpuasc_add(name, 'V', member->GetDataSize(), 0, member);
        } else {
            const char integer = std::is_same_v<T, bool> ? 'b' : std::is_signed_v<T> ? 'i' : 'u';
            return gpuasc_add(name, std::is_floating_point_v<T> ? 'f' : integer, sizeof(T), count, member);
        }
    }
    void* gpuasc_place(size_t field) const;

private:
    size_t gpuasc_add(const char* name, char kind, size_t element_bytes, size_t count, const void* member);

    size_t gpuasc_end = 0;
    char* gpuasc_buffer = nullptr;
};

}  // namespace optiling

namespace gpuasc::host {
bool add_tiling_class(const char* owner, optiling::TilingDef* (*make)());
}

#define BEGIN_TILING_DATA_DEF(Class)               \
    class Class : public ::optiling::TilingDef {   \
    public:                                        \
        Class() : ::optiling::TilingDef(#Class) {} \
        explicit Class(void* buffer) : Class() { SetDataPtr(buffer); }

#define TILING_DATA_FIELD_DEF(T, name)                                                          \
    T name##_ = {};                                                                             \
    size_t gpuasc_##name##_field = gpuasc_add(#name, &name##_, 0);                              \
    void set_##name(T value) { *static_cast<T*>(gpuasc_place(gpuasc_##name##_field)) = value; } \
    T get_##name() const { return *static_cast<T*>(gpuasc_place(gpuasc_##name##_field)); }

#define TILING_DATA_FIELD_DEF_ARR(T, count, name)                                            \
    T name##_[count] = {};                                                                   \
    size_t gpuasc_##name##_field = gpuasc_add(#name, name##_, count);                        \
    void set_##name(const T* values) { std::memmove(get_##name(), values, sizeof name##_); } \
    T* get_##name() const { return static_cast<T*>(gpuasc_place(gpuasc_##name##_field)); }

#define TILING_DATA_FIELD_DEF_STRUCT(Class, name) \
    Class name;                                   \
    size_t gpuasc_##name##_field = gpuasc_add(#name, &name, 0);

#define END_TILING_DATA_DEF \
    }                       \
    ;

// `owner` is the operator's type, or `Type_KEY` for the struct of one tiling key.
#define REGISTER_TILING_DATA_CLASS(owner, Class) \
    GPUASC_AT_START ::gpuasc::host::add_tiling_class(#owner, []() -> ::optiling::TilingDef* { return new Class; });
