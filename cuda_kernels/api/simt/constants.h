// The macros of the SIMT headers. They are expanded before the source is cut into its halves.
#pragma once

#define LAUNCH_BOUND(threads) __launch_bounds__(threads)

#define ASCRT_INF_F (::gpuasc::bit_cast<float>(0x7f800000u))
#define ASCRT_NAN_F (::gpuasc::bit_cast<float>(0x7fffffffu))
#define ASCRT_MIN_DENORM_F 0x1p-149f
#define ASCRT_MAX_NORMAL_F 0x1.fffffep127f
#define ASCRT_NEG_ZERO_F (-0.0f)
#define ASCRT_ZERO_F 0.0f
#define ASCRT_ONE_F 1.0f
#define ASCRT_SQRT_HALF_F 0.707106781f
#define ASCRT_SQRT_TWO_F 1.414213562f
#define ASCRT_PIO4_F 0.785398163f
#define ASCRT_PIO2_F 1.570796327f
#define ASCRT_PI_F 3.141592654f
#define ASCRT_L2E_F 1.442695041f
#define ASCRT_LN2_F 0.693147181f
