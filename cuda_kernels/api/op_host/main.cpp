// The program that an operator's host code is linked into. It answers one request and ends, so that no call sees what
// another left behind. gpuasc/operators/host_program.py writes the request and reads the reply.
//
// The request, on stdin, is 64-bit numbers, and strings of bytes that follow their length. The reply, on the descriptor
// that the first argument names, is one JSON object for each line, so that a crash can add its own.
#include <execinfo.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include "cuda_kernels/api/op_host/json.h"
#include "cuda_kernels/api/op_host/registry.h"

namespace gpuasc::host {
namespace {

constexpr size_t tiling_capacity = 1 << 20;
int reply_descriptor;

int64_t read_number() {
    int64_t number;
    if (std::fread(&number, sizeof number, 1, stdin) != 1) std::abort();
    return number;
}

// With zeros after it, which end a text and let a narrow attribute be read as a wider type. It is never freed.
char* read_bytes() {
    const size_t size = read_number();
    char* const bytes = new char[size + 16]();
    if (std::fread(bytes, 1, size, stdin) != size) std::abort();
    return bytes;
}

void read_side(Side& side) {
    for (int64_t ports = read_number(); ports > 0; --ports) {
        side.ports.push_back({side.tensors.size(), size_t(read_number())});
        for (size_t i = 0; i < side.ports.back().count; ++i) {
            gert::Tensor& tensor = side.tensors.emplace_back();
            tensor.type = ge::DataType(read_number());
            tensor.format = {ge::Format(read_number())};
            for (int64_t rank = read_number(); rank > 0; --rank) shape(&tensor)->AppendDim(read_number());
            tensor.shape.MutableStorageShape() = *shape(&tensor);
            if (read_number()) tensor.data = read_bytes();
        }
    }
}

void read_call() {
    platform.short_name = read_bytes();
    platform.full_name = read_bytes();
    for (uint64_t* field :
         {&platform.arch, &platform.soc_version, &platform.vector_cores, &platform.cube_cores, &platform.ub,
          &platform.whole_ub, &platform.l1, &platform.l0c, &platform.l2, &platform.system_workspace}) {
        *field = read_number();
    }
    call.deterministic = read_number();
    read_side(call.inputs);
    read_side(call.outputs);
    for (int64_t count = read_number(); count > 0; --count) call.attributes.values.push_back(read_bytes());
}

void reply(Json::Members members) { dprintf(reply_descriptor, "%s\n", Json::object(members).text.c_str()); }

Json describe_port(const ops::OpParamDef& port) {
    const auto digits = [](double value) { return (std::ostringstream() << std::hexfloat << value).str(); };
    return Json::object({
        {"name", port.name},
        {"option", port.option},
        {"types", Json::list(port.types, [](int type) { return type; })},
        {"formats", Json::list(port.formats, [](int format) { return format; })},
        {"any_type", port.any_type},
        {"any_format", port.any_format},
        {"read_on_host", port.read_on_host},
        {"shape_from_kernel", port.shape_from_kernel},
        {"type_follows", port.type_follows},
        {"shape_follows", port.shape_follows},
        {"initial_values", Json::list(port.initial_values, digits)},
    });
}

Json describe_attribute(const Attribute& attribute) {
    return Json::object({
        {"name", attribute.name},
        {"kind", attribute.kind},
        {"is_required", attribute.is_required},
        {"has_default", attribute.has_default},
        {"default_items", Json::list(attribute.default_items)},
    });
}

Json describe_config(const ops::OpAICoreConfig& config) {
    return Json::object({
        {"soc", config.soc},
        {"file", config.file},
        {"function", config.function},
        {"inputs", Json::list(config.declared_inputs, describe_port)},
        {"outputs", Json::list(config.declared_outputs, describe_port)},
    });
}

Json describe_struct(const optiling::TilingDef& data) {
    const auto describe_field = [&](const optiling::TilingDef::Field& field) {
        const Json number = field.kind + std::to_string(field.element_bytes);
        return Json::object({
            {"name", field.name},
            {"type", field.kind == 'V' ? describe_struct(data.gpuasc_nested(field)) : number},
            {"count", field.count},
            {"offset", field.offset},
        });
    };
    return Json::object({
        {"name", data.gpuasc_name},
        {"size", data.GetDataSize()},
        {"fields", Json::list(data.gpuasc_fields, describe_field)},
    });
}

void describe(ops::OpDef& definition, const Callbacks& callbacks) {
    const auto describe_class = [](const auto& entry) {
        return Json::object({{"owner", entry.first}, {"struct", describe_struct(*entry.second())}});
    };
    reply({
        {"inputs", Json::list(definition.declared_inputs, describe_port)},
        {"outputs", Json::list(definition.declared_outputs, describe_port)},
        {"attributes", Json::list(definition.declared_attributes, describe_attribute)},
        {"private_attributes", Json::list(callbacks.private_attributes, describe_attribute)},
        {"configs", Json::list(definition.AICore().configs, describe_config)},
        {"read_on_host", Json::list(callbacks.read_on_host)},
        {"has_tiling", callbacks.tiling != nullptr},
        {"infers_shapes", callbacks.infer_shape != nullptr},
        {"infers_types", callbacks.infer_type != nullptr},
        {"tiling_classes", Json::list(registry().tiling_classes, describe_class)},
    });
}

template <class Context> bool succeeds(const char* step, Callback<Context> callback) {
    reply({{"step", step}});
    Context context;
    const ge::graphStatus status = callback(&context);
    const auto describe_entry = [](const LogEntry& entry) {
        return Json::object({{"level", entry.level}, {"file", entry.file}, {"line", entry.line}, {"text", entry.text}});
    };
    reply({{"status", status}, {"log", Json::list(registry().log, describe_entry)}});
    return status == ge::GRAPH_SUCCESS;
}

void infer_types(const Callbacks& callbacks) {
    if (!succeeds("InferDataType", callbacks.infer_type)) return;
    reply({{"types", Json::list(call.outputs.tensors, [](const gert::Tensor& tensor) { return int(tensor.type); })}});
}

void infer_shapes(const Callbacks& callbacks) {
    if (!succeeds("InferShape", callbacks.infer_shape)) return;
    const auto lengths = [](const gert::Tensor& tensor) {
        const gert::Shape& shape = tensor.GetOriginShape();
        return Json::list(std::vector(&shape[0], &shape[0] + std::min(shape.GetDimNum(), shape.kMaxDimNum)));
    };
    reply({{"shapes", Json::list(call.outputs.tensors, lengths)}});
}

void tile(const Callbacks& callbacks) {
    alignas(64) static char bytes[tiling_capacity];
    call.tiling = {bytes, sizeof bytes};
    if (callbacks.parse) {
        call.compile_info = callbacks.new_compile_info();
        if (!succeeds("TilingParse", callbacks.parse)) return;
    }
    if (!succeeds("tiling", callbacks.tiling)) return;
    reply({
        {"key", call.key},
        {"blocks", call.blocks},
        {"workspace", call.workspace_count ? call.workspaces[0] : 0},
        {"tiling", std::string(bytes, std::min(call.tiling.GetDataSize(), sizeof bytes))},
    });
}

// Says where the code was, since the parent could tell only that it died.
void on_signal(int number) {
    void* frames[32];
    const int count = backtrace(frames, std::size(frames));
    char line[1024];
    int length = std::snprintf(line, sizeof line, "{\"signal\":%d,\"frames\":[0", number);
    for (int i = 0; i < count; ++i) length += std::snprintf(line + length, 24, ",%" PRIuPTR, uintptr_t(frames[i]));
    length += std::snprintf(line + length, 4, "]}\n");
    _exit(write(reply_descriptor, line, length) == length ? 1 : 2);
}

void guard_against_runaways(int cpu_seconds, int seconds) {
    static char spare_stack[1 << 16];  // for when the real one has overflowed
    const stack_t stack = {spare_stack, 0, sizeof spare_stack};
    sigaltstack(&stack, nullptr);
    void* frame;
    backtrace(&frame, 1);  // its first call loads a library, which a signal handler must not
    struct sigaction action = {};
    action.sa_handler = on_signal;
    action.sa_flags = SA_ONSTACK | SA_RESETHAND;
    for (int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGALRM, SIGPROF})
        sigaction(number, &action, nullptr);
    const itimerval cpu_limit = {{}, {cpu_seconds, 0}};
    setitimer(ITIMER_PROF, &cpu_limit, nullptr);
    alarm(seconds);

    signal(SIGXFSZ, SIG_IGN);  // output past the limit is dropped
    const rlimit output = {16 << 20, 16 << 20}, memory = {rlim_t(4) << 30, rlim_t(4) << 30};
    setrlimit(RLIMIT_FSIZE, &output);
    setrlimit(RLIMIT_DATA, &memory);
}

}  // namespace
}  // namespace gpuasc::host

// The arguments are the reply's descriptor, the limits in CPU seconds and in seconds, the operator, and the task.
int main(int, char** arguments) {
    using namespace gpuasc::host;
    reply_descriptor = std::atoi(arguments[1]);
    guard_against_runaways(std::atoi(arguments[2]), std::atoi(arguments[3]));
    std::setvbuf(stdout, nullptr, _IOLBF, 0);  // so that a crash does not lose what was printed
    call.type = arguments[4];
    const std::string task = arguments[5];
    if (!registry().operators.count(call.type)) {
        reply({{"done", true}});
        return 0;
    }

    ops::OpDef& definition = *registry().operators[call.type]();  // which may register callbacks too
    const Callbacks& callbacks = callbacks_of(call.type.c_str());
    if (task == "describe") {
        describe(definition, callbacks);
    } else {
        read_call();
        if (task == "types") infer_types(callbacks);
        if (task == "shapes") infer_shapes(callbacks);
        if (task == "tiling") tile(callbacks);
    }
    reply({{"done", true}});
}
