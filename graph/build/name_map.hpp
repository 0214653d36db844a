#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/huge_vector.hpp"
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

/// Numbers names in the order they are first seen, and counts the edge ends at each, as IdMap does
/// for ids. A name lies beside its number and count, so that a look-up misses the cache twice.
class NameMap {
 public:
  /// Its text follows it.
  struct Record {
    Vertex number;
    std::uint32_t ends;
    std::uint32_t length;

    [[nodiscard]] std::string_view name() const {
      return {reinterpret_cast<const char*>(this + 1), length};
    }
  };

  NameMap();

  /// Many at once, so that their cache misses overlap.
  std::vector<Vertex> meet(std::span<const std::string_view> names, unsigned ends);
  Vertex meet(std::string_view name, unsigned ends);
  /// By number. They live as long as the map, which can meet no more names.
  std::vector<const Record*> take_records();

 private:
  /// With part of the hash here, a probe reads no name but the one that it finds.
  struct Slot {
    static constexpr std::uint64_t kWordMask = (std::uint64_t{1} << 44U) - 1;
    std::uint64_t bits = 0;

    static Slot of(std::uint64_t hash, std::uint64_t word) { return {(hash & ~kWordMask) | word}; }
    /// Where its record starts; 0 in a free slot.
    [[nodiscard]] std::uint64_t word() const { return bits & kWordMask; }
    [[nodiscard]] bool may_have(std::uint64_t hash) const { return (bits ^ hash) <= kWordMask; }
  };

  [[nodiscard]] std::uint64_t hash_of(std::string_view name) const;
  /// The first slot from `at` on that is free or may have this hash.
  [[nodiscard]] std::uint64_t probe(std::uint64_t at, std::uint64_t hash) const;
  Slot& slot_of(std::uint64_t hash, std::string_view name);
  Record& record_at(std::uint64_t word);
  Vertex meet(std::uint64_t hash, std::string_view name, unsigned ends);
  void grow();

  std::uint64_t seed_;
  HugeVector<Slot> slots_;
  HugeVector<std::uint32_t> words_;
  std::uint64_t size_ = 0;
};

}  // namespace pmgpu::detail
