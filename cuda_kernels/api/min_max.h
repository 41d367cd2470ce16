// The vendor's compiler has these built in. The pack of one makes them lose to any overload of the user's or CUDA's.
#pragma once

template <class A, class... B> constexpr auto min(A a, B... b) { return ((b < a ? b : a), ...); }
template <class A, class... B> constexpr auto max(A a, B... b) { return ((a < b ? b : a), ...); }
