// For a program's host half. Device functions are gone from it, but classes keep their data members.
#pragma once

#include "cuda_kernels/api/cpp/parameters.h"
#include "cuda_kernels/api/registers/constants.h"

namespace AscendC {

template <class> class LocalTensor {};
template <class> class GlobalTensor {};
template <Hardware = Hardware::UB> class LocalMemAllocator {};
template <TPosition, TPosition, int32_t, auto = 0> class TQueBind {};
template <TPosition, int32_t, auto = 0> class TQue {};
template <TPosition = TPosition::LCM> class TBuf {};
template <TPosition, uint32_t = 4> class TBufPool {};
template <pipe_t, pipe_t> class TQueSync {};
template <PipeMode> class GroupBarrier {};
template <class> struct MrgSortSrcList {};
template <class> class TensorDesc {};
class ListTensorDesc {};
class TPipe {};

namespace Reg {
template <class, const RegTrait& = RegTraitNumOne> struct RegTensor {};
struct MaskReg {};
}  // namespace Reg

int64_t GetBlockIdx(), GetBlockNum(), GetSubBlockIdx(), GetSubBlockNum(), GetTaskRatio();

}  // namespace AscendC

AscendC::TPipe* GetTPipePtr();
