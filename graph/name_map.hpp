#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/huge_vector.hpp"
#include "graph/arc.hpp"

namespace pmgpu::detail {

/// Why this cannot name a vertex; empty if it can.
std::string_view fault_in_vertex_name(std::string_view name);

/// Names end to end.
struct NameList {
  std::string text;
  std::vector<std::uint64_t> offsets{0};

  [[nodiscard]] std::uint64_t size() const { return offsets.size() - 1; }
  std::string_view operator[](std::uint64_t index) const {
    return {text.data() + offsets[index], offsets[index + 1] - offsets[index]};
  }
  [[nodiscard]] std::vector<std::string_view> views() const;
  void add(std::string_view name) { offsets.push_back(text.append(name).size()); }
};

/// Numbers names in the order they are first seen, as IdMap does ids.
class NameMap {
 public:
  NameMap();

  std::vector<Vertex> numbers_of(std::span<const std::string_view> names);
  /// By number.
  [[nodiscard]] const NameList& names() const { return names_; }

 private:
  /// With the hash here, a probe reads no name but the one that it finds.
  struct Slot {
    std::uint32_t hash = 0;
    Vertex number = kNoVertex;
  };

  [[nodiscard]] std::uint64_t home_of(std::uint32_t hash) const;
  Slot& slot_of(std::uint32_t hash, std::string_view name);
  Vertex number_of(std::uint32_t hash, std::string_view name);

  std::uint64_t seed_;
  HugeVector<Slot> slots_;
  NameList names_;
};

}  // namespace pmgpu::detail
