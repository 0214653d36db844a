#pragma once

#include <cstdint>
#include <ranges>

#include <pmgpu/detail/siphash.hpp>

#include "base/budget.hpp"
#include "base/os/huge_vector.hpp"

namespace pmgpu::detail {

/// Where a key's value is. It is also a row of the saved index.
struct KeyEntry {
  Hash128 hash{};
  std::uint64_t number = 0;  ///< of its record
  std::uint64_t bytes = 0;   ///< of that; 0 in a free slot
  std::uint64_t used = 0;    ///< higher for a later use
};

/// A hash table with linear probing. It has no keys: their hashes stand for them.
class KeyTable {
 public:
  explicit KeyTable(Budget budget) : budget_(std::move(budget)) {}

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] auto entries() const {
    return std::views::filter(slots_, [](const KeyEntry& slot) { return slot.bytes != 0; });
  }
  /// Null if it has none. It is good until the next change.
  [[nodiscard]] KeyEntry* find(const Hash128& hash);

  /// For a search that will soon follow.
  void expect(const Hash128& hash) const {
    if (!slots_.empty()) __builtin_prefetch(&slots_[home_of(hash)]);
  }

  /// Throws Errc::over_budget.
  void reserve(std::uint64_t keys);
  /// The same test, with nothing taken.
  void require_room_for(std::uint64_t keys) const;
  /// Of a hash that it does not have.
  void insert(const KeyEntry& entry);
  void erase(const KeyEntry& entry);
  void clear();

 private:
  /// Null if it has so many slots already.
  [[nodiscard]] Budget::Charge charge_for(std::uint64_t keys) const;
  [[nodiscard]] std::size_t home_of(const Hash128& hash) const {
    return hash.low & (slots_.size() - 1);
  }
  [[nodiscard]] std::size_t after(std::size_t slot) const {
    return (slot + 1) & (slots_.size() - 1);
  }
  /// The one that has it, or else the free one that would.
  [[nodiscard]] KeyEntry& slot_for(const Hash128& hash);

  Budget budget_;
  Budget::Charge charge_;
  HugeVector<KeyEntry> slots_;
  std::uint64_t size_ = 0;
};

}  // namespace pmgpu::detail
