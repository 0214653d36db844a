#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "store/keyed/key_table.hpp"
#include "store/logs/log_version.hpp"
#include "store/logs/log_viewer.hpp"

namespace pmgpu::detail {

struct FoundValue {
  std::string_view key;
  KeyEntry entry;
  std::vector<std::byte> in_slab;  ///< its record, which the next look may drop
  std::span<std::byte> target;
};

/// Values of one state of a keyed store, whose space it keeps. It borrows the first two.
struct FoundValues {
  const std::shared_ptr<Store>& store;
  const std::string& name;
  LogView view;
  std::vector<FoundValue> values;  ///< in the order of their records

  [[nodiscard]] LogVersion log() const { return {store, name, *view.object}; }
  [[nodiscard]] const Segment& segment_of(const FoundValue& value) const {
    return view.layout->segment_of(name, value.entry.number);
  }
  /// Into their targets, which are host memory.
  void read() const;
  /// For one who reads them otherwise: where each starts in its segment's data, or in `in_slab`.
  [[nodiscard]] std::vector<std::uint64_t> starts() const;
  /// Throws unless the index has led to the right records.
  void require_their_keys() const;
};

[[noreturn]] void fail_wrong_record(const std::string& name);

}  // namespace pmgpu::detail
