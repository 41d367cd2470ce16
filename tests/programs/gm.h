// Host helpers for the test programs.
#pragma once

#include <iostream>
#include <vector>

#include "acl/acl.h"

static const int device_is_set = (aclInit(nullptr), aclrtSetDevice(0));

template <class T> T* on_device(const std::vector<T>& data) {
    void* p = nullptr;
    aclrtMalloc(&p, data.size() * sizeof(T), ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(p, data.size() * sizeof(T), data.data(), data.size() * sizeof(T), ACL_MEMCPY_HOST_TO_DEVICE);
    return static_cast<T*>(p);
}

template <class T> void show(const char* label, const T* p, size_t count) {
    std::vector<T> data(count);
    aclrtMemcpy(data.data(), count * sizeof(T), p, count * sizeof(T), ACL_MEMCPY_DEVICE_TO_HOST);
    std::cout << label;
    for (T value : data) std::cout << ' ' << +value;
    std::cout << '\n';
}
