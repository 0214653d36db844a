// A small segment joins the ones behind it once they have more than half of its rows. So a table of
// n small appends has about log n small segments, and each row has been written about log n times.

#include "table/storage/segment_merger.hpp"

#include "base/error.hpp"
#include "base/threads/interruption.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/handles.hpp"
#include "table/storage/column_cursor.hpp"
#include "table/storage/segment_builder.hpp"

namespace pmgpu::detail::tables {
namespace {

/// Larger segments are scanned no faster, and would make one append wait long.
constexpr std::uint64_t kMostMergedRows = 1U << 20U;

std::size_t first_to_merge(const std::vector<Segment>& segments, std::uint64_t most_rows,
                           std::uint64_t most_bytes) {
  std::size_t first = segments.size() - 1;
  std::uint64_t rows = segments[first].rows;
  std::uint64_t bytes = segments[first].data.bytes();
  for (; first > 0 && segments[first - 1].rows < 2 * rows; --first) {
    rows += segments[first - 1].rows;
    bytes += segments[first - 1].data.bytes();
    if (rows > most_rows || bytes > most_bytes) break;
  }
  return first;
}

/// One column of a segment, a block at a time, in the type that it has in the whole table.
class ColumnReader {
 public:
  ColumnReader(const Layout& table, const Segment& segment, std::size_t column)
      : segment_(segment),
        is_string_(table.summaries[column].type.is_string()),
        cursor_(table, column) {}

  /// They last until the next call. Numbers come as their stored words.
  ColumnValues read(std::uint64_t number) {
    const unsigned rows = segment_.rows_in(number);
    const ColumnBlock& block = cursor_.load_block(segment_, number);
    nulls_.resize(rows);
    words_.resize(rows);
    for (unsigned row = 0; row < rows; ++row) {
      nulls_[row] = block.is_null(row) ? 1 : 0;
      words_[row] = nulls_[row] != 0 ? 0 : static_cast<std::int64_t>(block.at(row));
    }
    if (!is_string_) return {words_, nulls_};

    texts_.assign(rows, {});
    for (unsigned row = 0; row < rows; ++row) {
      if (nulls_[row] == 0) texts_[row] = cursor_.text_of(static_cast<Word>(words_[row]));
    }
    return {texts_, nulls_};
  }

 private:
  const Segment& segment_;
  bool is_string_;
  ColumnCursor cursor_;
  std::vector<std::uint8_t> nulls_;
  std::vector<std::int64_t> words_;
  std::vector<std::string_view> texts_;
};

void add_rows(const Layout& table, const Segment& segment, SegmentBuilder& builder) {
  std::vector<ColumnReader> readers;
  readers.reserve(table.columns.size());
  for (std::size_t column = 0; column < table.columns.size(); ++column)
    readers.emplace_back(table, segment, column);
  std::vector<ColumnValues> values(readers.size());
  for (std::uint64_t block = 0; block < segment.blocks(); ++block) {
    poll_interruption();
    for (std::size_t column = 0; column < readers.size(); ++column)
      values[column] = readers[column].read(block);
    for (std::uint64_t done = 0; done < segment.rows_in(block);)
      done += builder.add(values, done, segment.rows_in(block) - done);
  }
}

/// What tells the table from one that replaces it, once its first segment is gone.
Attributes origin_of(const Layout& table) {
  const Array& index = table.segments.front().index;
  Attributes attributes = index.attributes();
  attributes.emplace("pmgpu.origin", std::to_string(Handles::state(index)->record().id));
  return attributes;
}

std::array<std::string, 2> members_of(std::size_t segment) {
  return {data_member(segment), index_member(segment)};
}

}  // namespace

void merge_last_segments(const Layout& table, std::uint64_t most_bytes,
                         const std::shared_ptr<DraftObject>& more) {
  const std::size_t count = table.segments.size();
  const std::size_t appended = more->arrays.size() / 2;
  SegmentBuilder builder(table.columns, most_bytes);
  const std::size_t first = first_to_merge(
      table.segments, std::min(builder.most_rows(), kMostMergedRows), most_bytes / 8);
  if (first + 1 == count) return;
  try {
    for (const Segment& segment : std::span(table.segments).subspan(first))
      add_rows(table, segment, builder);
    auto group = Handles::wrap<NewGroup>(more);
    builder.write(group, first, first == 0 ? origin_of(table) : Attributes{});
  } catch (const Error& error) {
    if (!is_damage(error.code()) && error.code() != Errc::no_space) throw;
    for (const std::string& member : members_of(first)) {
      if (const auto draft = more->arrays.extract(member)) draft.mapped()->discard();
    }
    return;
  }

  for (std::size_t number = first; number < count; ++number)
    std::ranges::move(members_of(number), std::inserter(more->dropped, more->dropped.end()));
  for (std::size_t number = 0; number < appended; ++number) {
    for (std::size_t part = 0; part < 2; ++part) {
      auto draft = more->arrays.extract(members_of(count + number)[part]);
      draft.key() = members_of(first + 1 + number)[part];
      more->arrays.insert(std::move(draft));
    }
  }
}

}  // namespace pmgpu::detail::tables
