#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <pmgpu/log.hpp>

#include "base/sizes.hpp"

namespace pmgpu::detail {

/// Each record starts at a multiple of this.
inline constexpr std::uint64_t kRecordAlignment = 8;

constexpr std::uint64_t padded_record(std::uint64_t bytes) {
  return round_up(bytes, kRecordAlignment);
}

/// A row of a segment's index.
struct RecordPlace {
  static constexpr std::uint64_t kLost = UINT64_MAX;

  std::uint64_t start = kLost;
  std::uint64_t bytes = 0;

  [[nodiscard]] bool is_lost() const { return start == kLost; }
};

/// What a record takes of a segment.
constexpr std::uint64_t room_for(std::uint64_t record_bytes) {
  return padded_record(record_bytes) + sizeof(RecordPlace);
}

/// A record in two parts, so that nobody has to copy a long value to put a head before it.
struct NewRecord {
  RecordView head;
  RecordView body;

  [[nodiscard]] std::uint64_t size() const { return head.size() + body.size(); }
};

/// Consecutive records in memory, laid out as in a segment.
struct RecordBuffer {
  std::vector<RecordPlace> index;
  std::vector<std::byte> data;

  void add(const NewRecord& record) {
    index.push_back({data.size(), record.size()});
    for (const RecordView part : {record.head, record.body})
      data.insert(data.end(), part.begin(), part.end());
    data.resize(padded_record(data.size()));
  }
  [[nodiscard]] RecordView at(std::size_t number) const {
    return std::span(data).subspan(index[number].start, index[number].bytes);
  }
};

/// So many of these make one read: those before a lost one, and within about 4 MiB.
inline std::size_t records_to_read(std::span<const RecordPlace> places) {
  std::size_t count = 0;
  for (; count < places.size() && !places[count].is_lost(); ++count) {
    if (count > 0 && places[count].start + places[count].bytes - places[0].start > 4_MiB) break;
  }
  return count;
}

}  // namespace pmgpu::detail
