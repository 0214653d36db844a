#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "base/os/spool.hpp"
#include "graph/build/arc_records.hpp"

namespace pmgpu::detail {

inline constexpr SortKey kPastAllKeys = ~SortKey{0};

template <class Record>
std::span<const Record> records_below(std::span<const Record> sorted, SortKey limit) {
  return {sorted.begin(), std::ranges::partition_point(sorted, [limit](const Record& record) {
            return key_of(record) < limit;
          })};
}

/// Reads one sorted run through a buffer.
template <class Record>
class RunCursor {
 public:
  RunCursor(const Spool& spool, Extent run, std::uint64_t buffer_bytes)
      : spool_(spool), start_(run.offset), rest_(run), capacity_(buffer_bytes / sizeof(Record)) {}

  /// Returns the key of the buffer's last record, or kPastAllKeys if the run ends there.
  SortKey top_up() {
    if (rest_.bytes > 0 && 2 * unread_.size() <= capacity_) {
      const std::size_t kept = unread_.size();
      buffer_.erase(buffer_.begin(), buffer_.end() - std::ssize(unread_));
      buffer_.resize(std::min(capacity_, kept + (rest_.bytes / sizeof(Record))));
      unread_ = buffer_;
      const auto bytes = std::as_writable_bytes(std::span(buffer_).subspan(kept));
      spool_.read(rest_.offset, bytes);
      spool_.discard(start_, {rest_.offset, bytes.size()});
      rest_ = {rest_.offset + bytes.size(), rest_.bytes - bytes.size()};
    }
    return rest_.bytes > 0 ? key_of(buffer_.back()) : kPastAllKeys;
  }

  /// Of those in the buffer. They last until the next top_up() or skip().
  std::span<const Record> take_below(SortKey limit) {
    const auto taken = records_below(unread_, limit);
    unread_ = unread_.subspan(taken.size());
    return taken;
  }

  /// Counts and passes the next records that have this key, however many buffers they fill.
  std::uint64_t skip(SortKey key) {
    std::uint64_t count = take_below(key + 1).size();
    while (unread_.empty() && rest_.bytes > 0) {
      top_up();
      count += take_below(key + 1).size();
    }
    return count;
  }

 private:
  const Spool& spool_;
  std::uint64_t start_;
  Extent rest_;
  std::uint64_t capacity_;
  std::vector<Record> buffer_;
  std::span<const Record> unread_;
};

}  // namespace pmgpu::detail
