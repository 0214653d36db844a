#pragma once

#include <cstdint>
#include <string_view>

#include "base/os/huge_vector.hpp"
#include "table/storage/layout.hpp"

namespace pmgpu::detail::tables {

/// Strings end to end, 4 GiB of them at most.
class Dictionary {
 public:
  /// That of a segment's string column, whose strings ascend.
  static Dictionary read(const Layout& layout, const Segment& segment, std::size_t column,
                         Verify verify);

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(ends_.size()); }
  [[nodiscard]] std::string_view operator[](std::uint32_t index) const {
    const std::uint32_t start = index == 0 ? 0 : ends_[index - 1];
    return {text_.data() + start, ends_[index] - start};
  }
  void push_back(std::string_view text);

  [[nodiscard]] std::uint64_t stored_bytes() const {
    return (ends_.size() * sizeof ends_[0]) + text_.size();
  }
  void write(const NewArray& data, std::uint64_t offset) const;

 private:
  HugeVector<std::uint32_t> ends_;
  HugeVector<char> text_;
};

/// Numbers strings in the order in which they first come.
class DictionaryBuilder {
 public:
  std::uint32_t number_of(std::string_view text);
  [[nodiscard]] std::uint64_t bytes() const {
    return strings_.stored_bytes() + (slots_.size() * sizeof slots_[0]);
  }

  /// `places` gets the place of each number in the result.
  [[nodiscard]] Dictionary sorted(HugeVector<std::uint32_t>& places) const;

 private:
  std::uint32_t& slot_for(std::string_view text);

  Dictionary strings_;
  HugeVector<std::uint32_t> slots_ = HugeVector<std::uint32_t>(64);  // a number plus 1, or 0
};

}  // namespace pmgpu::detail::tables
