#pragma once

// A keyed store is a log of puts and erasures, whose `first` is where its saved index ends. It
// keeps those segments before that which still have values.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <pmgpu/detail/kernel_index.hpp>
#include <pmgpu/keyed_store.hpp>

#include "store/logs/log_layout.hpp"
#include "store/logs/record_buffer.hpp"

namespace pmgpu::detail {

inline constexpr std::string_view kSavedIndex = "keys";

struct RecordHead;

struct KeyedSettings {
  static KeyedSettings of(const std::string& name, const ObjectRecord& object);
  void store_in(ObjectRecord& object) const;
  [[nodiscard]] Hash128 hash(std::string_view key) const;
  /// Of the key that it is about.
  [[nodiscard]] Hash128 hash_of(const RecordHead& head) const;

  std::uint64_t capacity = 0;
  bool is_cache = false;
  std::uint64_t seed = 0;
};

void require_valid_key(std::string_view key);

using keyed::Operation;
static_assert(keyed::kLongestKey == KeyedStore::kLongestKey);

/// What comes before a record's value.
struct RecordHead {
  static constexpr std::uint64_t kMostBytes = keyed::Head::bytes_for(keyed::kLongestKey);
  static constexpr std::uint64_t bytes_for(std::string_view key) {
    return keyed::Head::bytes_for(key.size());
  }
  /// `start` has the record's first kMostBytes, or all. The result borrows it.
  static RecordHead decode(const std::string& name, RecordView start);

  Operation operation{};
  std::string_view key;
};

/// Records for a keyed store, whose values it borrows.
class KeyedRecords {
 public:
  void add(RecordHead head, RecordView value);
  void add_erasure(const Hash128& hash);
  /// They are good until the next call.
  [[nodiscard]] std::vector<NewRecord> records() const;

 private:
  RecordBuffer heads_;
  std::vector<RecordView> values_;
};

}  // namespace pmgpu::detail
