// The bodies of what this folder's headers declare. They are built once, so that each operator's files build quickly.
#include "cuda_kernels/api/op_host/registry.h"

namespace gpuasc::host {

Registry& registry() {
    static Registry only;
    return only;
}

Callbacks& callbacks_of(const char* type) { return registry().callbacks[type]; }

bool add_operator(const char* type, ops::OpDef* (*make)()) {
    registry().operators[type] = make;
    return true;
}

bool add_tiling_class(const char* owner, optiling::TilingDef* (*make)()) {
    registry().tiling_classes[owner] = make;
    return true;
}

Callbacks& Callbacks::InputsDataDependency(std::initializer_list<int32_t> ports) {
    read_on_host.insert(read_on_host.end(), ports);
    return *this;
}

template <> std::string Attribute::text(const bool& value) { return value ? "1" : "0"; }
template <> std::string Attribute::text(const int64_t& value) { return std::to_string(value); }
template <> std::string Attribute::text(const std::string& value) { return value; }
template <> std::string Attribute::text(const std::vector<int64_t>& value) { return Ops::Base::ToString(value); }
template <> std::string Attribute::text(const float& value) {
    char digits[32];
    std::snprintf(digits, sizeof digits, "%.9g", value);
    return digits;
}

void log(int level, const char* file, int line, const char* format, ...) {
    constexpr size_t most_entries = 20;
    if (!CheckLogLevel(OP, level)) return;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    std::list<LogEntry>& entries = registry().log;
    entries.push_back({level, file, line, text});
    if (entries.size() > most_entries) entries.pop_front();
}

// A UINT is stored as its place among the declared values: inclusive ranges first, if any, and then single values.
static uint64_t place_of(uint64_t value, const std::vector<uint64_t>& listed) {
    uint64_t place = 0;
    size_t next = 1;
    if (listed[0] != ASCENDC_TPL_UI_LIST) {
        const uint64_t ranges = listed.at(next++);
        for (uint64_t range = 0; range < ranges; ++range, next += 2) {
            const uint64_t first = listed.at(next), last = listed.at(next + 1);
            if (first <= value && value <= last) return place + value - first;
            place += last - first + 1;
        }
    }
    for (; next < listed.size(); ++next, ++place) {
        if (listed[next] == value) return place;
    }
    return INVALID_TILING_KEY;
}

uint64_t pack_key(const std::vector<TemplateParameter>& parameters, const std::vector<uint64_t>& arguments) {
    uint64_t key = 0;
    unsigned shift = 0;
    for (size_t i = 0; i < std::min(parameters.size(), arguments.size()); ++i) {
        const TemplateParameter& parameter = parameters[i];
        const uint64_t stored = parameter.listed.empty() ? arguments[i] : place_of(arguments[i], parameter.listed);
        if (stored == INVALID_TILING_KEY || shift + parameter.bits > 64) {
            log(DLOG_ERROR, "", 0, "the key has no room for %s = %" PRIu64 "; see its ASCENDC_TPL_UINT_DECL",
                parameter.name, arguments[i]);
            return INVALID_TILING_KEY;
        }
        key |= stored << shift;
        shift += parameter.bits;
    }
    return key;
}

}  // namespace gpuasc::host

namespace ops {

template <class Item> static Item& find_or_add(std::list<Item>& items, const char* name) {
    for (Item& item : items) {
        if (item.name == name) return item;
    }
    items.emplace_back().name = name;
    return items.back();
}

OpParamDef& DeclaredPorts::Input(const char* name) { return find_or_add(declared_inputs, name); }
OpParamDef& DeclaredPorts::Output(const char* name) { return find_or_add(declared_outputs, name); }
OpAttrDef& OpDef::Attr(const char* name) { return find_or_add(declared_attributes, name); }

OpParamDef& OpParamDef::ParamType(Option given) {
    option = given;
    return *this;
}
OpParamDef& OpParamDef::DataType(const std::vector<ge::DataType>& columns) {
    types = columns;
    return *this;
}
OpParamDef& OpParamDef::Format(const std::vector<ge::Format>& columns) {
    formats = columns;
    return *this;
}
OpParamDef& OpParamDef::DataTypeList(const std::vector<ge::DataType>& allowed) {
    any_type = true;
    return DataType(allowed);
}
OpParamDef& OpParamDef::FormatList(const std::vector<ge::Format>& allowed) {
    any_format = true;
    return Format(allowed);
}
OpParamDef& OpParamDef::ValueDepend(Option given, DependScope) {
    read_on_host = given != IGNORE;
    return *this;
}
OpParamDef& OpParamDef::OutputShapeDependOnCompute() {
    shape_from_kernel = true;
    return *this;
}
OpParamDef& OpParamDef::InitValue(uint64_t value) { return InitValue(ScalarVar(ScalarType::UINT64, value)); }
OpParamDef& OpParamDef::InitValue(const ScalarVar& value) {
    initial_values = {value.value};
    return *this;
}

OpParamDef& OpParamDef::InitValue(const std::vector<ScalarVar>& columns) {
    initial_values.clear();
    for (const ScalarVar& column : columns) initial_values.push_back(column.value);
    return *this;
}

OpParamDef& OpParamDef::Follow(const char* input, FollowType what) {
    if (what == FollowType::ALL || what == FollowType::DTYPE) type_follows = input;
    if (what == FollowType::ALL || what == FollowType::SHAPE) shape_follows = input;
    return *this;
}

OpAICoreConfig& OpAICoreConfig::ExtendCfgInfo(const char* key, const char* value) {
    if (std::strcmp(key, "opFile.value") == 0) file = value;
    if (std::strcmp(key, "opInterface.value") == 0) function = value;
    return *this;
}

OpAICoreDef& OpAICoreDef::AddConfig(const char* soc, const OpAICoreConfig& config) {
    configs.push_back(config);
    configs.back().soc = soc;
    return *this;
}

}  // namespace ops

namespace optiling {

static size_t bytes_of(const TilingDef::Field& field) { return field.element_bytes * std::max<size_t>(field.count, 1); }

size_t TilingDef::gpuasc_add(const char* name, char kind, size_t element_bytes, size_t count, const void* member) {
    const size_t offset = Ops::Base::CeilAlign<size_t>(gpuasc_end, kind == 'V' ? 8 : element_bytes);
    gpuasc_fields.push_back({name, kind, element_bytes, count, offset, intptr_t(member) - intptr_t(this)});
    gpuasc_end = offset + bytes_of(gpuasc_fields.back());
    return gpuasc_fields.size() - 1;
}

void* TilingDef::gpuasc_place(size_t number) const {
    const Field& field = gpuasc_fields[number];
    return gpuasc_buffer ? gpuasc_buffer + field.offset : reinterpret_cast<void*>(uintptr_t(this) + field.member);
}

void TilingDef::SaveToBuffer(void* buffer, size_t capacity) const {
    if (capacity < GetDataSize()) {
        gpuasc::host::log(DLOG_ERROR, "", 0, "%s needs %zu bytes, and has %zu", gpuasc_name, GetDataSize(), capacity);
        return;
    }
    for (size_t number = 0; number < gpuasc_fields.size(); ++number) {
        const Field& field = gpuasc_fields[number];
        char* const place = static_cast<char*>(buffer) + field.offset;
        if (field.kind == 'V') gpuasc_nested(field).SaveToBuffer(place, field.element_bytes);
        else std::memmove(place, gpuasc_place(number), bytes_of(field));
    }
}

void TilingDef::SetDataPtr(void* buffer) {
    gpuasc_buffer = static_cast<char*>(buffer);
    for (const Field& field : gpuasc_fields) {
        if (field.kind == 'V') gpuasc_nested(field).SetDataPtr(gpuasc_buffer + field.offset);
    }
}

}  // namespace optiling

bool fe::PlatFormInfos::GetPlatformRes(const std::string&, const std::string& key, std::string& value) const {
    const std::map<std::string, std::string> known = {
        {"Short_SoC_version", chip.short_name},
        {"SoC_version", chip.full_name},
        {"NpuArch", std::to_string(chip.arch)},
        {"ai_core_cnt", std::to_string(chip.cube_cores)},
        {"cube_core_cnt", std::to_string(chip.cube_cores)},
        {"vector_core_cnt", std::to_string(chip.vector_cores)},
        {"ub_size", std::to_string(chip.whole_ub)},
        {"ubblock_size", "32"},
    };
    if (known.count(key)) value = known.at(key);
    return known.count(key);
}

errno_t memcpy_s(void* to, size_t capacity, const void* from, size_t bytes) {
    if (!to || !from || bytes > capacity) return ERANGE;
    std::memmove(to, from, bytes);
    return EOK;
}

errno_t memset_s(void* to, size_t capacity, int value, size_t bytes) {
    if (!to || bytes > capacity) return ERANGE;
    std::memset(to, value, bytes);
    return EOK;
}

void AscendC::GetSortMaxMinTmpSize(const ge::Shape& shape, ge::DataType value_type, ge::DataType index_type,
                                   bool reuses_source, const SortConfig& config, uint32_t& most, uint32_t& least) {
    const uint32_t count = shape.GetShapeSize(), value_bytes = ge::GetSizeByDataType(value_type);
    if (config.type == SortType::MERGE_SORT) {
        most = least = count * gpuasc_sort_entry_bytes;
        return;
    }
    // A radix sort has its buckets, and scratch for each element. Values of several bytes take several rounds, between
    // which the values and their indices need a second home, unless the source may serve.
    const bool makes_indices = config.hasDstIndex && !config.hasSrcIndex;
    uint32_t each = value_bytes == 1 && makes_indices ? 5 : 7;
    if (value_bytes > 1) {
        if (makes_indices) each += sizeof(uint32_t);
        if (!reuses_source) each += value_bytes + (config.hasSrcIndex ? ge::GetSizeByDataType(index_type) : 0);
    }
    most = least = 512 + Ops::Base::CeilAlign(count, 32u) * each;
}

namespace Ops::Base {

static std::vector<int64_t> lengths_of(const gert::Shape& shape) { return {&shape[0], &shape[0] + shape.GetDimNum()}; }

std::string ToString(const std::vector<int64_t>& lengths) {
    std::string text;
    for (int64_t length : lengths) text += (text.empty() ? "" : ", ") + std::to_string(length);
    return "[" + text + "]";
}

std::string ToString(const gert::Shape& shape) { return ToString(lengths_of(shape)); }

bool IsUnknownShape(const gert::Shape& shape) {
    const std::vector<int64_t> lengths = lengths_of(shape);
    return std::count(lengths.begin(), lengths.end(), ge::UNKNOWN_DIM) > 0;
}

void SetUnknownShape(int64_t rank, gert::Shape& shape) {
    shape.SetScalar();
    for (int64_t axis = 0; axis < rank; ++axis) shape.AppendDim(ge::UNKNOWN_DIM);
}

const gert::Shape& EnsureNotScalar(const gert::Shape& shape) {
    static const gert::Shape one = {1};
    return shape.IsScalar() ? one : shape;
}

bool GetConstIntToShape(const gert::ExtendedKernelContext* context, int64_t index, gert::Shape& values) {
    const gert::Tensor* tensor = context->GetInputTensor(index);
    if (!tensor || !tensor->GetAddr()) return false;
    values.SetScalar();
    for (int64_t i = 0; i < tensor->GetShapeSize(); ++i) {
        switch (tensor->GetDataType()) {
            case ge::DT_INT32: values.AppendDim(tensor->GetData<int32_t>()[i]); break;
            case ge::DT_UINT32: values.AppendDim(tensor->GetData<uint32_t>()[i]); break;
            case ge::DT_INT64:
            case ge::DT_UINT64: values.AppendDim(tensor->GetData<int64_t>()[i]); break;
            default: return false;
        }
    }
    return true;
}

static ge::graphStatus set_outputs(gert::InferShapeContext* context, const gert::Shape& shape) {
    for (size_t index = 0; index < context->GetComputeNodeOutputNum(); ++index) *context->GetOutputShape(index) = shape;
    return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context) {
    return set_outputs(context, *context->GetInputShape(0));
}

ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context) {
    gert::Shape result;
    for (size_t index = 0; index < context->GetComputeNodeInputNum(); ++index) {
        gert::Shape other = *context->GetInputShape(index);
        if (other.GetDimNum() > result.GetDimNum()) std::swap(other, result);
        for (size_t axis = 0; axis < other.GetDimNum(); ++axis) {
            int64_t& length = result[result.GetDimNum() - other.GetDimNum() + axis];
            if (length == 1) length = other[axis];
            if (other[axis] == 1 || other[axis] == length) continue;
            gpuasc::host::log(DLOG_ERROR, "", 0, "the shapes of the inputs do not broadcast");
            return ge::GRAPH_FAILED;
        }
    }
    return set_outputs(context, result);
}

ge::graphStatus InferShape4Reduce(gert::InferShapeContext* context) {
    const gert::Shape& input = *context->GetInputShape(0);
    const bool* keeps_dims = context->GetAttrs()->GetBool(0);
    const int64_t rank = input.GetDimNum();
    gert::Shape axes, result;
    if (!keeps_dims || !GetConstIntToShape(context, 1, axes)) {
        gpuasc::host::log(DLOG_ERROR, "", 0,
                          "InferShape4Reduce needs the axes as input 1, and keep_dims as attribute 0; "
                          "if the operator has neither, give its output's shape with the call");
        return ge::GRAPH_FAILED;
    }
    std::vector<bool> is_reduced(rank, axes.IsScalar());
    for (int64_t axis : lengths_of(axes)) {
        if (axis < -rank || axis >= rank) {
            gpuasc::host::log(DLOG_ERROR, "", 0, "the input has no axis %" PRId64, axis);
            return ge::GRAPH_FAILED;
        }
        is_reduced[(axis + rank) % rank] = true;
    }
    for (int64_t axis = 0; axis < rank; ++axis) {
        if (!is_reduced[axis] || *keeps_dims) result.AppendDim(is_reduced[axis] ? 1 : input[axis]);
    }
    return set_outputs(context, result);
}

}  // namespace Ops::Base
