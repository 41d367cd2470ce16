AddOpTestCase(scatter_sum "ascend910B1" "-DDTYPE_X=float")
