#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "access/processor/processor.hpp"
#include "base/os/huge_vector.hpp"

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

  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  void allocate(Processor& processor, std::string_view purpose) {
    memory_ = processor.allocate(bytes_, purpose);
    lay_out(memory_.get());
  }
  /// In memory of the caller's instead.
  void lay_out(std::byte* memory) const {
    for (const auto& placer : placers_) placer(memory);
  }

 private:
  std::vector<std::function<void(std::byte*)>> placers_;
  std::uint64_t bytes_ = 0;
  Address memory_;
};

/// One value in a processor's memory.
template <class T>
T fetch(Processor& processor, const T* source) {
  T value{};
  processor.download(source, std::as_writable_bytes(std::span(&value, 1)));
  return value;
}

template <class T>
void place(Processor& processor, T* target, const T& value) {
  processor.upload(target, std::as_bytes(std::span(&value, 1)));
}

template <class T>
void place_each(Processor& processor, T* target, const std::vector<T>& values) {
  if (!values.empty()) processor.upload(target, std::as_bytes(std::span(values)));
}

template <class T>
std::vector<T> fetch_all(Processor& processor, const T* source, std::uint64_t count) {
  std::vector<T> values = zeros_in_huge_pages<T>(count);
  processor.download(source, std::as_writable_bytes(std::span(values)));
  return values;
}

}  // namespace pmgpu::detail
