// What the operator's files have registered before main starts. For framework.cpp and main.cpp alone.
#pragma once

#include "cuda_kernels/api/op_host/op_host.h"

namespace gpuasc::host {

struct LogEntry {
    int level;
    std::string file;
    int line;
    std::string text;
};

struct Registry {
    std::map<std::string, Callbacks> callbacks;
    std::map<std::string, ops::OpDef* (*)()> operators;
    std::map<std::string, optiling::TilingDef* (*)()> tiling_classes;
    std::list<LogEntry> log;  // only the latest
};

Registry& registry();

}  // namespace gpuasc::host
