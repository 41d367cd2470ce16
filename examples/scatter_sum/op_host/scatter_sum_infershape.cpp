#include "log/log.h"
#include "register/op_impl_registry.h"

namespace ops {

static ge::graphStatus InferShapeForScatterSum(gert::InferShapeContext* context) {
    const gert::Shape* x = context->GetInputShape(0);
    const int64_t rows = *context->GetAttrs()->GetInt(0);
    OP_CHECK_IF(x->GetDimNum() != 2, OP_LOGE(context, "x must have 2 axes, not %zu", x->GetDimNum()),
                return ge::GRAPH_FAILED);
    OP_CHECK_IF(rows < 1, OP_LOGE(context, "rows must be positive, not %ld", rows), return ge::GRAPH_FAILED);
    *context->GetOutputShape(0) = {rows, x->GetDim(1)};
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_INFERSHAPE(ScatterSum).InferShape(InferShapeForScatterSum);

}  // namespace ops
