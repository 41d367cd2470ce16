// The vendor's logging and checking macros. Errors and warnings are kept, to explain a failure. The arguments of the
// lower levels are not evaluated, as at the vendor's default level.
#pragma once

#include <cstddef>
#include <sstream>
#include <string>

constexpr int DLOG_DEBUG = 0, DLOG_INFO = 1, DLOG_WARN = 2, DLOG_ERROR = 3;
constexpr int OP = 63;  // the module of operators' messages
enum aclLogLevel { ACL_DEBUG, ACL_INFO, ACL_WARNING, ACL_ERROR };

namespace gpuasc::host {

void log(int level, const char* file, int line, const char* format, ...);

// For the macros that take the parts of a message: what is wrong, its value, and the right value or the reason.
template <class Subject, class... Details>
void log_invalid(const char* file, int line, const char* aspect, const char* link, const Subject& subject,
                 const Details&... details) {
    std::ostringstream text;
    text << "invalid " << aspect << " of " << subject;
    const char* separator = ": ";
    ((text << separator << details, separator = link), ...);
    log(DLOG_ERROR, file, line, "%s", text.str().c_str());
}

}  // namespace gpuasc::host

inline int CheckLogLevel(int /* module */, int level) { return level >= DLOG_WARN; }

#define GPUASC_LOG(level, ...) ::gpuasc::host::log(level, __FILE__, __LINE__, __VA_ARGS__)
#define GPUASC_INVALID(aspect, ...) ::gpuasc::host::log_invalid(__FILE__, __LINE__, aspect, "; expected ", __VA_ARGS__)
#define GPUASC_INVALID_BECAUSE(aspect, ...) ::gpuasc::host::log_invalid(__FILE__, __LINE__, aspect, "; ", __VA_ARGS__)

#define aclAppLog(level, function, file, line, ...) GPUASC_LOG(level, __VA_ARGS__)
#define DlogSub(module, submodule, level, ...) GPUASC_LOG(level, __VA_ARGS__)
#define DlogRecord(module, level, ...) GPUASC_LOG(level, __VA_ARGS__)
#define OpLogSub(module, level, op, ...) GPUASC_LOG(level, __VA_ARGS__)
#define REPORT_INNER_ERR_MSG(code, ...) GPUASC_LOG(DLOG_ERROR, __VA_ARGS__)

#define OP_LOGD(...) ((void)0)
#define OP_LOGI(...) ((void)0)
#define OP_LOGW(op, ...) GPUASC_LOG(DLOG_WARN, __VA_ARGS__)
#define OP_LOGE(op, ...) GPUASC_LOG(DLOG_ERROR, __VA_ARGS__)
#define OP_LOGE_WITHOUT_REPORT(op, ...) GPUASC_LOG(DLOG_ERROR, __VA_ARGS__)
#define D_OP_LOGD(...) ((void)0)
#define D_OP_LOGI(...) ((void)0)
#define D_OP_LOGW(op, ...) GPUASC_LOG(DLOG_WARN, __VA_ARGS__)
#define D_OP_LOGE(op, ...) GPUASC_LOG(DLOG_ERROR, __VA_ARGS__)

#define OP_LOGE_FOR_INVALID_DTYPE(op, ...) GPUASC_INVALID("type", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE_WITH_REASON(op, ...) GPUASC_INVALID_BECAUSE("type", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPES_WITH_REASON(op, ...) GPUASC_INVALID_BECAUSE("types", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT(op, ...) GPUASC_INVALID("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT_WITH_REASON(op, ...) GPUASC_INVALID_BECAUSE("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMATS_WITH_REASON(op, ...) GPUASC_INVALID_BECAUSE("formats", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE(op, ...) GPUASC_INVALID("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE_WITH_REASON(op, ...) GPUASC_INVALID_BECAUSE("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPES_WITH_REASON(op, ...) GPUASC_INVALID_BECAUSE("shapes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM(op, ...) GPUASC_INVALID("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM_WITH_REASON(op, ...) GPUASC_INVALID_BECAUSE("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIMS_WITH_REASON(op, ...) GPUASC_INVALID_BECAUSE("ranks", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE(op, ...) GPUASC_INVALID("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE_WITH_REASON(op, ...) GPUASC_INVALID_BECAUSE("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZES_WITH_REASON(op, ...) GPUASC_INVALID_BECAUSE("sizes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE(op, ...) GPUASC_INVALID("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE_WITH_REASON(op, ...) GPUASC_INVALID_BECAUSE("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUES_WITH_REASON(op, ...) GPUASC_INVALID_BECAUSE("values", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE(op, ...) GPUASC_INVALID("length", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_STRIDE(op, ...) GPUASC_INVALID("stride", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUM(op, ...) GPUASC_INVALID("number of tensors", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR(op, ...) GPUASC_INVALID("value", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR_SIZE(op, ...) GPUASC_INVALID("length", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT(op, ...) GPUASC_INVALID("value", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_DTYPE(op, ...) GPUASC_INVALID("type", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_FORMAT(op, ...) GPUASC_INVALID("format", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_SHAPE(op, ...) GPUASC_INVALID("shape", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_SHAPESIZE(op, ...) GPUASC_INVALID("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUMS_WITH_REASON(op, ...) GPUASC_INVALID_BECAUSE("numbers of tensors", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_CONFIG_WITH_REASON(op, ...) GPUASC_INVALID_BECAUSE("configuration", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_CONFIGS_WITH_REASON(op, ...) GPUASC_INVALID_BECAUSE("configurations", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_ARGUMENT_WITH_REASON(op, ...) GPUASC_INVALID_BECAUSE("value", __VA_ARGS__)

#define likely(condition) (!!(condition))
#define unlikely(condition) (!!(condition))

#define OP_CHECK_IF(condition, report, leave) \
    do {                                      \
        if (condition) {                      \
            report;                           \
            leave;                            \
        }                                     \
    } while (0)
#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer) \
    OP_CHECK_IF((pointer) == nullptr, GPUASC_LOG(DLOG_ERROR, "%s is null", #pointer), return ::ge::GRAPH_FAILED)
