// A CPU-debug test, as the vendor's operator libraries write them.
#include "gtest/gtest.h"
#include "tikicpulib.h"

extern "C" __global__ __aicore__ void scatter_sum(GM_ADDR x, GM_ADDR index, GM_ADDR y, GM_ADDR workspace,
                                                  GM_ADDR tiling);

class ScatterSumTest : public testing::Test {
protected:
    static constexpr uint32_t OUTPUT_ROWS = 2, WIDTH = 8;

    // Sends rows of ones to the two rows of y in turn.
    static void SumOnes(uint32_t rows, uint32_t cores) {
        auto* x = (float*)AscendC::GmAlloc(rows * WIDTH * sizeof(float));
        auto* index = (int32_t*)AscendC::GmAlloc(rows * sizeof(int32_t));
        auto* y = (float*)AscendC::GmAlloc(OUTPUT_ROWS * WIDTH * sizeof(float));
        auto* tiling = (ScatterSumTilingData*)AscendC::GmAlloc(sizeof(ScatterSumTilingData));
        std::fill_n(x, rows * WIDTH, 1.0f);
        for (uint32_t row = 0; row < rows; ++row) index[row] = row % OUTPUT_ROWS;
        *tiling = {rows, OUTPUT_ROWS, WIDTH, (rows + cores - 1) / cores};

        ICPU_SET_TILING_KEY(cores == 1 ? 1 : 2);
        AscendC::SetKernelMode(KernelMode::AIV_MODE);
        ICPU_RUN_KF(scatter_sum, cores, (uint8_t*)x, (uint8_t*)index, (uint8_t*)y, nullptr, (uint8_t*)tiling);

        EXPECT_EQ(std::vector<float>(y, y + OUTPUT_ROWS * WIDTH), std::vector<float>(OUTPUT_ROWS * WIDTH, rows / 2));
        for (void* buffer : {(void*)x, (void*)index, (void*)y, (void*)tiling}) AscendC::GmFree(buffer);
    }
};

TEST_F(ScatterSumTest, last_core_is_idle) { SumOnes(6, 4); }

TEST_F(ScatterSumTest, one_core) { SumOnes(10, 1); }
