#pragma once

// Appended records on their way into segments of their own.

#include <algorithm>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "store/commit/draft_array.hpp"
#include "store/logs/log_layout.hpp"
#include "store/logs/log_version.hpp"

namespace pmgpu::detail {

struct NewSegment;

/// How some records lie in memory.
struct RecordSource {
  /// Unless it is empty they lie end to end in it and may go round its end, each with zeros up to a
  /// multiple of `alignment`. Their segments have those too, which saves gathering them.
  RecordView ring;
  std::uint64_t alignment = kRecordAlignment;  ///< a power of two
  /// If the host cannot read their bodies, this writes the data of all their segments.
  std::function<void(std::span<const NewSegment>)> fill;
};

/// It borrows its records.
struct NewSegment {
  enum class Piece : bool { head_or_padding, body };
  static constexpr std::size_t kRecordsToAMark = 256;

  [[nodiscard]] std::uint64_t padded(std::uint64_t bytes) const {
    return (bytes + alignment - 1) & -alignment;
  }
  /// Calls `use(offset in the part, bytes, Piece)` for all that makes up a part of its data.
  void for_each_piece(Extent part, const auto& use) const {
    static constexpr std::array<std::byte, kRecordAlignment> kZeroWord{};
    const std::size_t mark = std::ranges::upper_bound(marks, part.offset) - marks.begin() - 1;
    std::uint64_t at = marks[mark];
    const auto add = [&](RecordView bytes, Piece piece) {
      const Extent share = part.overlap({at, bytes.size()});
      if (share.bytes > 0)
        use(share.offset - part.offset, bytes.subspan(share.offset - at, share.bytes), piece);
      at += bytes.size();
    };
    for (std::size_t i = mark * kRecordsToAMark; i < records.size() && at < part.end(); ++i) {
      // Those of kernels lie scattered.
      const RecordView later = records[std::min(i + 16, records.size() - 1)].head;
      for (std::size_t line = 0; line < std::min<std::size_t>(later.size(), 256); line += 64)
        __builtin_prefetch(&later[line]);
      add(records[i].head, Piece::head_or_padding);
      add(records[i].body, Piece::body);
      add({kZeroWord.data(), padded(at) - at}, Piece::head_or_padding);
    }
  }

  std::span<const NewRecord> records;
  RecordView ring;
  std::uint64_t alignment = kRecordAlignment;
  std::vector<std::uint64_t> marks;  ///< where every so many records start
  std::uint64_t data_bytes = 0;
  std::shared_ptr<DraftArray> data;
};

/// It gets its number, and so its members' names, from a LogChange.
struct WrittenSegment {
  ArrayRecord index;
  ArrayRecord data;
};

std::vector<WrittenSegment> write_new_segments(const LogVersion& log,
                                               std::span<const NewRecord> records,
                                               const RecordSource& source = {});
/// What those would take of the namespace.
std::uint64_t stored_bytes_of(const Store& store, std::span<const NewRecord> records,
                              std::uint64_t longest);

}  // namespace pmgpu::detail
