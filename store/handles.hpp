#pragma once

#include <utility>

namespace pmgpu::detail {

/// The one door between the public handles and the state behind them.
struct Handles {
  template <class Handle, class State>
  static Handle wrap(State state) {
    return Handle(std::move(state));
  }

  template <class Handle>
  static const auto& state(const Handle& handle) {
    return handle.state_;
  }

  template <class Handle>
  static auto take_state(Handle& handle) {
    return std::move(handle.state_);
  }
};

}  // namespace pmgpu::detail
