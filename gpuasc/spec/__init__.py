"""The facts that every layer shares: element types, ops, chips, events, and the ABI between Python and C++."""
