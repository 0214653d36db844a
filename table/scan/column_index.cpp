#include "table/scan/column_index.hpp"

#include <algorithm>
#include <mutex>

#include "base/threads/parallel.hpp"
#include "base/trace.hpp"
#include "store/arrays/stored_array.hpp"

namespace pmgpu::detail::tables {
namespace {

constexpr std::uint64_t kSmallDictionary = 1_KiB;
/// Fewer are read as soon as they are found.
constexpr std::uint64_t kFewestKeptBlocks = 4;

struct Unread {
  std::size_t column;
  std::shared_ptr<ColumnIndex> index;
};

void read_segment(const Layout& layout, std::size_t number, std::uint64_t first_block,
                  const Unread& unread, Verify verify, std::mutex& mutex) {
  const Segment& segment = layout.segments[number];
  ColumnIndex& index = *unread.index;
  const std::vector<BlockEntry> entries = layout.read_blocks(segment, unread.column);
  std::ranges::copy(entries, index.entries.data() + first_block);
  if (!index.small_dictionaries.empty() &&
      segment.columns[unread.column].dictionary_bytes <= kSmallDictionary)
    index.small_dictionaries[number] = Dictionary::read(layout, segment, unread.column, verify);

  ColumnIndex own;
  for (std::uint64_t block = 0; block < entries.size(); ++block) {
    const BlockEntry& entry = entries[block];
    own.nulls += entry.nulls;
    own.most_lane_words = std::max(own.most_lane_words, entry.at(nullptr).lane_words());
    if (entry.nulls < segment.rows_in(block))
      own.values = joined(own.values, {entry.least, entry.most});
  }
  const std::scoped_lock guard(mutex);
  index.nulls += own.nulls;
  index.most_lane_words = std::max(index.most_lane_words, own.most_lane_words);
  index.values = joined(index.values, own.values);
}

/// `first_blocks` has one for each segment, and then the end.
void read_all(const Layout& layout, const std::vector<std::uint64_t>& first_blocks,
              const std::vector<Unread>& unread, Verify verify) {
  const TraceRange trace("read the index of columns");
  const std::uint64_t blocks = first_blocks.back();
  parallel_for(unread.size(), blocks < 4096 ? unread.size() : 1,
               [&](std::uint64_t begin, std::uint64_t end) {
                 for (const auto& [column, index] : std::span(unread).subspan(begin, end - begin)) {
                   index->entries.resize(blocks);
                   if (layout.columns[column].type == ColumnType::string)
                     index->small_dictionaries.resize(layout.segments.size());
                 }
               });
  std::mutex mutex;
  parallel_for(layout.segments.size(), 4, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t number = begin; number < end; ++number) {
      for (const Unread& each : unread)
        read_segment(layout, number, first_blocks[number], each, verify, mutex);
    }
  });
}

std::uint64_t bytes_of(const ColumnIndex& index) {
  std::uint64_t bytes = index.entries.size() * sizeof(BlockEntry);
  for (const auto& dictionary : index.small_dictionaries)
    bytes += sizeof dictionary + (dictionary ? dictionary->stored_bytes() : 0);
  return bytes;
}

}  // namespace

std::vector<std::shared_ptr<const ColumnIndex>> index_columns(const Layout& layout,
                                                              std::span<const std::size_t> columns,
                                                              Processor& processor) {
  // An append may widen the entries of all segments, so its index takes the place of the last.
  const auto owner = current_version(layout.segments.front().index);
  const std::uint64_t last_segment = current_version(layout.segments.back().index)->record().id;
  owner->store()->require_own_process();  // before the lock that follows
  const Trust::Time start = owner->store()->trust().now();
  const auto kind_of = [](std::size_t column) {
    return "index of column " + std::to_string(column);
  };

  std::vector<std::shared_ptr<const ColumnIndex>> indexes;
  std::vector<Unread> unread;
  for (const std::size_t column : columns) {
    const auto [item, is_trusted] = processor.find_kept(*owner, kind_of(column));
    const auto* const kept =
        is_trusted ? reinterpret_cast<const ColumnIndex*>(item->address.get()) : nullptr;
    if (kept != nullptr && kept->last_segment == last_segment) {
      indexes.emplace_back(item, kept);
    } else {
      indexes.push_back(unread.emplace_back(Unread{column, std::make_shared<ColumnIndex>()}).index);
      unread.back().index->last_segment = last_segment;
    }
  }
  if (unread.empty()) return indexes;

  std::vector<std::uint64_t> first_blocks{0};
  for (const Segment& segment : layout.segments)
    first_blocks.push_back(first_blocks.back() + segment.blocks());
  read_all(layout, first_blocks, unread, processor.options().verify);
  if (first_blocks.back() < kFewestKeptBlocks) return indexes;
  for (const auto& [column, index] : unread) {
    processor.keep(*owner, kind_of(column),
                   std::make_shared<ContextCache::Item>(
                       ContextCache::Item{{index, reinterpret_cast<std::byte*>(index.get())},
                                          {0, bytes_of(*index)},
                                          {ContextCache::Pool::Holds::copies, {}},
                                          start}));
  }
  return indexes;
}

}  // namespace pmgpu::detail::tables
