#include "table/storage/column_cursor.hpp"

#include <algorithm>

namespace pmgpu::detail::tables {

void ColumnCursor::load_block_of(std::uint64_t row) {
  const Segment& segment =
      *std::partition_point(layout_.segments.begin(), layout_.segments.end(),
                            [&](const Segment& each) { return each.first_row + each.rows <= row; });
  load_block(segment, (row - segment.first_row) / kBlockRows);
}

const ColumnBlock& ColumnCursor::load_block(const Segment& segment, std::uint64_t number) {
  if (&segment != segment_) {
    entries_ = layout_.read_blocks(segment, column_);
    strings_ = Dictionary::read(layout_, segment, column_, Verify::yes);
    segment_ = &segment;
  }
  const Extent extent = entries_[number].extent(segment.rows_in(number));
  words_.resize(extent.bytes / sizeof words_[0]);
  const auto bytes = std::as_writable_bytes(std::span(words_));
  segment.data.read(extent.offset, bytes);
  block_ = entries_[number].at(bytes.data());
  first_row_ = segment.first_row + (number * kBlockRows);
  block_rows_ = segment.rows_in(number);
  return block_;
}

std::string_view ColumnCursor::text_of(Word word) const {
  layout_.require(word < strings_.size(), segment_->data.name());
  return strings_[static_cast<std::uint32_t>(word)];
}

Value ColumnCursor::at(std::uint64_t row) {
  if (row - first_row_ >= block_rows_) load_block_of(row);
  const auto in_block = static_cast<unsigned>(row - first_row_);
  if (block_.is_null(in_block)) return {};
  const Word word = block_.at(in_block);
  const Type type = layout_.summaries[column_].type;
  if (!type.is_string()) return value_of(word, type);
  return std::string(text_of(word));
}

}  // namespace pmgpu::detail::tables
