#pragma once

// Adds stored records to a kernel's index, for one kernel or for CPU threads.

#include <cstdint>

#include <pmgpu/detail/kernel_index.hpp>

#include "store/keyed/key_table.hpp"
#include "store/logs/record_buffer.hpp"

namespace pmgpu::detail {

/// A segment or a slab, as the processor addresses it.
struct MappedRecords {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  const RecordPlace* places = nullptr;
  const std::byte* data = nullptr;
  std::uint64_t data_bytes = 0;
};

/// Its items are the rows of the saved index, and then the records from `first` on. Their entries
/// follow each other from `first_entry` on.
struct IndexLoad {
  keyed::Table table;
  const MappedRecords* parts = nullptr;  ///< in order
  std::uint64_t part_count = 0;
  const KeyEntry* saved = nullptr;
  std::uint64_t saved_count = 0;
  std::uint64_t first = 0;
  std::uint64_t first_entry = 0;
  std::uint64_t items = 0;
  std::uint64_t* is_malformed = nullptr;

  PMGPU_CALLS_MACHINE
  template <class Machine>
  PMGPU_HOST_DEVICE void run(std::uint64_t item) const {
    keyed::Entry entry{};
    const bool is_sound = item < saved_count ? restore(saved[item], entry)
                                             : replay(first + item - saved_count, entry);
    if (!is_sound) return Machine::store(*is_malformed, 1);
    keyed::Index<Machine>(table).add(first_entry + item, entry);
  }

 private:
  /// Of the record, with no data if it is gone or lost.
  [[nodiscard]] PMGPU_HOST_DEVICE ByteView bytes_of(std::uint64_t number) const {
    std::uint64_t low = 0;
    for (std::uint64_t high = part_count; low < high;) {
      const std::uint64_t middle = (low + high) / 2;
      parts[middle].first + parts[middle].count <= number ? low = middle + 1 : high = middle;
    }
    if (low == part_count || parts[low].first > number) return {};
    const MappedRecords& part = parts[low];
    const RecordPlace place = part.places[number - part.first];
    if (place.start > part.data_bytes || place.bytes > part.data_bytes - place.start ||
        place.start % kRecordAlignment != 0) {
      return {};
    }
    return {part.data + place.start, place.bytes};
  }

  // A later record replaces one whose segment is gone.
  PMGPU_HOST_DEVICE bool restore(const KeyEntry& row, keyed::Entry& entry) const {
    const ByteView record = bytes_of(row.number);
    entry = {row.hash, reinterpret_cast<std::uintptr_t>(record.data), record.size};
    return !record || record.size == row.bytes;
  }

  PMGPU_HOST_DEVICE bool replay(std::uint64_t number, keyed::Entry& entry) const {
    const ByteView record = bytes_of(number);
    if (record.size < sizeof(keyed::Head)) return false;
    const auto head = keyed::Head::of(word_of(record, 0));
    if (!head.fits(record.size)) return false;
    const ByteView key{static_cast<const std::byte*>(record.data) + sizeof head, head.key_bytes};
    if (head.operation == keyed::Operation::erase) {
      entry.hash = {word_of(key, 0), word_of(key, 1)};
    } else {
      entry = {table.hash(key), reinterpret_cast<std::uintptr_t>(record.data), record.size};
    }
    return true;
  }
};

}  // namespace pmgpu::detail
