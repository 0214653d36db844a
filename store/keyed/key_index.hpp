#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/error.hpp"
#include "store/keyed/key_table.hpp"
#include "store/keyed/keyed_layout.hpp"
#include "store/logs/segments.hpp"

namespace pmgpu::detail {

/// One state of a keyed store, whose space the caller keeps. It borrows its parts.
struct KeyedVersion {
  LogVersion log;
  const LogLayout& layout;
  const RecordBuffer& slab;

  [[nodiscard]] std::uint64_t end() const { return layout.settled_end + slab.index.size(); }
  /// Throws unless its saved index ends within it.
  void require_sound_order() const;
  /// As SegmentReader::for_each(), wherever they lie.
  void for_each(std::span<const std::uint64_t> numbers, std::uint64_t most_bytes,
                const SegmentReader::Use& use) const;
};

/// Whether `work` has met damage.
bool meets_damage(const auto& work) {
  try {
    work();
    return false;
  } catch (const Error& error) {
    if (!is_damage(error.code())) throw;
    return true;
  }
}

/// The saved index of a keyed store, with the records since then applied. Nothing else changes it,
/// so a writer's and a reader's are made alike.
class KeyIndex {
 public:
  KeyIndex(KeyedSettings settings, Budget budget)
      : settings_(settings), table_(std::move(budget)) {}

  /// To a state that is no older than the last.
  void catch_up(const KeyedVersion& version);
  /// From the start, and past what cannot be read. The store has no slab.
  void salvage(const KeyedVersion& version);

  [[nodiscard]] const KeyTable& table() const { return table_; }
  /// What the records that count take of their segments.
  [[nodiscard]] std::uint64_t live_bytes() const { return live_bytes_; }
  [[nodiscard]] const KeyEntry* find(const Hash128& hash) { return table_.find(hash); }
  /// The same, as a use.
  const KeyEntry* touch(const Hash128& hash);
  void reserve(std::uint64_t keys) { table_.reserve(keys); }
  /// Writes it, and makes it that of `next`, which no commit names yet. The store has no slab.
  void save(const LogVersion& log, ObjectRecord& next) const;

 private:
  void clear();
  void load(const KeyedVersion& version);
  /// Up to `end`, or as many as it takes at once.
  void replay(const KeyedVersion& version, std::uint64_t end);
  void erase(const Hash128& hash);
  void apply(Operation operation, KeyEntry entry);

  const KeyedSettings settings_;
  KeyTable table_;
  bool is_loaded_ = false;
  std::uint64_t rewinds_ = 0;
  std::uint64_t next_ = 0;  // the first record that it lacks
  std::uint64_t live_bytes_ = 0;
  std::uint64_t uses_ = 0;
};

/// `named` is as KeyedStore takes it.
Budget index_budget(std::uint64_t named = 0);

}  // namespace pmgpu::detail
