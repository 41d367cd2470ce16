// What host code can ask about the chip. The answers are a row of gpuasc/spec/platforms.py, sent with each request.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

enum class NpuArch : uint32_t {
    DAV_1001 = 1001,
    DAV_2002 = 2002,
    DAV_2102 = 2102,
    DAV_2201 = 2201,
    DAV_3002 = 3002,
    DAV_3003 = 3003,
    DAV_3102 = 3102,
    DAV_3113 = 3113,
    DAV_3510 = 3510,
    DAV_5102 = 5102,
    DAV_RESV = 0xffff,
};

namespace gpuasc::host {

struct Platform {
    std::string short_name, full_name;
    uint64_t arch, soc_version, vector_cores, cube_cores, ub, whole_ub, l1, l0c, l2, system_workspace;
};
inline Platform platform;

constexpr uint64_t l0_operand_bytes = 64 << 10;

}  // namespace gpuasc::host

namespace fe {

enum class LocalMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, RESERVED };

class PlatFormInfos {
public:
    uint32_t GetCoreNum() const { return chip.vector_cores; }
    uint32_t GetCoreNumByType(const std::string& type) const {
        return type == "AiCore" ? chip.cube_cores : chip.vector_cores;
    }
    void GetLocalMemSize(LocalMemType memory, uint64_t& size) const {
        switch (memory) {
            case LocalMemType::L0_A:
            case LocalMemType::L0_B: size = gpuasc::host::l0_operand_bytes; break;
            case LocalMemType::L0_C: size = chip.l0c; break;
            case LocalMemType::L1: size = chip.l1; break;
            case LocalMemType::L2: size = chip.l2; break;
            case LocalMemType::UB: size = chip.whole_ub; break;
            default: size = 0;
        }
    }
    // The keys of the vendor's table are unique, so the section is not needed.
    bool GetPlatformRes(const std::string& section, const std::string& key, std::string& value) const;
    bool GetPlatformResWithLock(const std::string& section, const std::string& key, std::string& value) const {
        return GetPlatformRes(section, key, value);
    }

private:
    const gpuasc::host::Platform& chip = gpuasc::host::platform;
};

struct OptionalInfo {
    std::string soc_version;
};
struct PlatformInfo {
    struct {
        std::string short_soc_version;
    } str_info;
    struct {
        uint32_t ai_core_cnt, vector_core_cnt;
    } soc_info;
};
struct PlatformInfoManager {
    static PlatformInfoManager& Instance() {
        static PlatformInfoManager only;
        return only;
    }
    uint32_t GetPlatformInfoWithOutSocVersion(PlatformInfo& info, OptionalInfo& optional) const {
        const gpuasc::host::Platform& chip = gpuasc::host::platform;
        info = {{chip.short_name}, {uint32_t(chip.cube_cores), uint32_t(chip.vector_cores)}};
        optional = {chip.full_name};
        return 0;
    }
};

}  // namespace fe

namespace platform_ascendc {

enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };
enum class SocVersion {
    ASCEND910,
    ASCEND910B,
    ASCEND310P,
    ASCEND310B,
    ASCEND950,
    ASCEND910_55,
    AS31XM1,
    ASCEND031,
    ASCEND035,
    ASCEND310,
    ASCEND610,
    ASCEND610Lite,
    ASCEND910_93,
    BS9SX1A,
    BS9SX2A,
    HI3796CV300CS,
    HI3796CV300ES,
    MC61AM21A,
    MC62,
    SD3403,
    KIRINX90,
    KIRIN9030,
    ASCEND350,
    ASCEND910_95 = ASCEND950,  // its earlier name
    RESERVED_VERSION = 99999,
};

class PlatformAscendC {
public:
    explicit PlatformAscendC(const fe::PlatFormInfos*) {}

    uint32_t GetCoreNum() const { return GetCoreNumAiv(); }  // of the kernel's kind, and only vector kernels run
    uint32_t GetCoreNumAiv() const { return gpuasc::host::platform.vector_cores; }
    uint32_t GetCoreNumAic() const { return gpuasc::host::platform.cube_cores; }
    uint32_t GetCoreNumVector() const { return 0; }  // a further kind of core, which neither chip has
    uint32_t GetLibApiWorkSpaceSize() const { return gpuasc::host::platform.system_workspace; }
    uint32_t GetVecRegLen() const { return 256; }
    SocVersion GetSocVersion() const { return SocVersion(gpuasc::host::platform.soc_version); }
    NpuArch GetCurNpuArch() const { return NpuArch(gpuasc::host::platform.arch); }

    void GetCoreMemSize(CoreMemType memory, uint64_t& size) const {
        fe::PlatFormInfos().GetLocalMemSize(fe::LocalMemType(memory), size);
        if (memory == CoreMemType::UB) size = gpuasc::host::platform.ub;
    }
    uint32_t CalcTschBlockDim(uint32_t slices, uint32_t cube_cores, uint32_t vector_cores) const {
        if (cube_cores == 0 || cube_cores > vector_cores) return slices;
        const uint32_t per_block = vector_cores / cube_cores;
        return (slices + per_block - 1) / per_block;
    }
    uint32_t CalcTschNumBlocks(uint32_t slices, uint32_t cube_cores, uint32_t vector_cores) const {
        return CalcTschBlockDim(slices, cube_cores, vector_cores);
    }
};

struct PlatformAscendCManager {
    static PlatformAscendC* GetInstance(const char* = nullptr) {
        static PlatformAscendC only(nullptr);
        return &only;
    }
};

}  // namespace platform_ascendc
