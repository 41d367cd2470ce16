// An operator in the style of the vendor's libraries: y[index[r]] += x[r] for every row r, onto a table of zeros.
#include "register/op_def_registry.h"

namespace ops {

class ScatterSum : public OpDef {
public:
    explicit ScatterSum(const char* name) : OpDef(name) {
        this->Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT, ge::DT_FLOAT16}).FormatList({ge::FORMAT_ND});
        this->Input("index").ParamType(REQUIRED).DataType({ge::DT_INT32, ge::DT_INT32}).FormatList({ge::FORMAT_ND});
        this->Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT, ge::DT_FLOAT}).FormatList({ge::FORMAT_ND});
        this->Attr("rows").AttrType(REQUIRED).Int();
        this->AICore().AddConfig("ascend910b");
        this->AICore().AddConfig("ascend950");
    }
};

OP_ADD(ScatterSum);

}  // namespace ops
