#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "access/processor.hpp"

namespace pmgpu::detail {

/// Several arrays in one allocation, so that a budget that is too small is told the whole need.
class Arena {
 public:
  /// `pointer` is set by allocate(), and must stay where it is until then.
  template <class T>
  void plan(T*& pointer, std::uint64_t count) {
    placers_.emplace_back([&pointer, offset = bytes_](std::byte* base) {
      pointer = reinterpret_cast<T*>(base + offset);
    });
    bytes_ += round_up(count * sizeof(T), 256);
  }

  void allocate(Processor& processor, std::string_view purpose) {
    memory_ = processor.allocate(bytes_, purpose);
    for (const auto& place : placers_) place(memory_.get());
  }

 private:
  std::vector<std::function<void(std::byte*)>> placers_;
  std::uint64_t bytes_ = 0;
  Address memory_;
};

}  // namespace pmgpu::detail
