#include "table/storage/segment_builder.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/os/mapping.hpp"
#include "base/threads/parallel.hpp"
#include "table/storage/block_encoder.hpp"

namespace pmgpu::detail::tables {
namespace {

using Strings = std::span<const std::string_view>;

/// Rows that come from a dictionary point at the same few strings, which need no hashing then.
class NumbersByAddress {
 public:
  explicit NumbersByAddress(DictionaryBuilder& strings) : strings_(strings) {}

  std::uint32_t number_of(std::string_view text) {
    Recent& recent = recent_[reinterpret_cast<std::uintptr_t>(text.data()) % recent_.size()];
    if (recent.start != text.data() || recent.size != text.size()) {
      recent = {text.data(), text.size(), strings_.number_of(text)};
    }
    return recent.number;
  }

 private:
  struct Recent {
    const char* start = nullptr;
    std::size_t size = std::string_view::npos;
    std::uint32_t number = 0;
  };

  DictionaryBuilder& strings_;
  std::array<Recent, 128> recent_{};
};

void summarise(std::span<const BlockEntry> blocks, std::uint64_t rows, ColumnEntry& entry) {
  for (const BlockEntry& block : blocks) {
    const std::uint64_t block_rows = std::min<std::uint64_t>(rows, kBlockRows);
    rows -= block_rows;
    if (block.nulls == block_rows) continue;
    entry.least = entry.values == 0 ? block.least : std::min(entry.least, block.least);
    entry.most = entry.values == 0 ? block.most : std::max(entry.most, block.most);
    entry.values += block_rows - block.nulls;
  }
}

}  // namespace

SegmentBuilder::SegmentBuilder(std::vector<Column> columns, std::uint64_t most_bytes)
    : columns_(std::move(columns)),
      most_bytes_(most_bytes),
      most_rows_(std::max<std::uint64_t>(most_bytes / (columns_.size() * (sizeof(Word) + 1)),
                                         kVectorRows)),
      pending_(columns_.size()) {
  most_rows_ = round_down(most_rows_, most_rows_ >= kBlockRows ? kBlockRows : kVectorRows);
}

void SegmentBuilder::Pending::add(const ColumnValues& column, std::uint64_t first,
                                  std::uint64_t count) {
  const std::size_t start = values.size();
  values.resize(start + count);
  nulls.resize(start + count);
  if (!column.nulls.empty()) std::copy_n(&column.nulls[first], count, &nulls[start]);
  const std::span added(&values[start], count);
  if (const auto* texts = std::get_if<Strings>(&column.values)) {
    NumbersByAddress known(strings);
    for (std::uint64_t i = 0; i < count; ++i) {
      if (nulls[start + i] == 0) added[i] = known.number_of((*texts)[first + i]);
    }
    return;
  }
  if (const auto* floats = std::get_if<std::span<const float>>(&column.values)) {
    for (std::uint64_t i = 0; i < count; ++i) added[i] = word_of((*floats)[first + i]);
    return;
  }
  const void* const from =
      std::visit([&](auto all) -> const void* { return &all[first]; }, column.values);
  std::memcpy(added.data(), from, added.size_bytes());
  if (std::holds_alternative<std::span<const std::uint64_t>>(column.values)) {
    for (Word& value : added) value ^= kSignBit;
  }
}

Dictionary SegmentBuilder::Pending::sort_strings() {
  HugeVector<std::uint32_t> places;
  Dictionary sorted = std::exchange(strings, {}).sorted(places);
  if (!places.empty()) {
    for (Word& value : values) value = places[value];
  }
  return sorted;
}

std::uint64_t SegmentBuilder::rows_whose_text_fits(std::span<const ColumnValues> columns,
                                                   std::uint64_t first, std::uint64_t count) const {
  for (;; count /= 2) {
    std::uint64_t bytes = 0;
    for (const ColumnValues& column : columns) {
      if (const auto* texts = std::get_if<Strings>(&column.values)) {
        for (const std::string_view text : texts->subspan(first, count)) bytes += text.size();
      }
    }
    if (count == 1 || bytes <= most_bytes_ / 4) return count;
  }
}

std::uint64_t SegmentBuilder::add(std::span<const ColumnValues> columns, std::uint64_t first,
                                  std::uint64_t count) {
  constexpr std::uint64_t kMostAtOnce = 4 * kBlockRows;
  count = rows_whose_text_fits(columns, first, std::min({count, most_rows_ - rows_, kMostAtOnce}));
  // A few rows are not worth waking threads for.
  parallel_for(columns.size(), ceil_div(kVectorRows, count),
               [&](std::uint64_t begin, std::uint64_t end) {
                 for (std::uint64_t column = begin; column < end; ++column) {
                   Pending& pending = pending_[column];
                   if (pending.values.capacity() < rows_ + count) {
                     pending.values.reserve(std::min(most_rows_, 4 * (rows_ + count)));
                   }
                   pending.add(columns[column], first, count);
                 }
               });
  rows_ += count;
  return count;
}

bool SegmentBuilder::is_full() const {
  std::uint64_t text_bytes = 0;
  for (const Pending& pending : pending_) text_bytes += pending.strings.bytes();
  return rows_ == most_rows_ || text_bytes >= most_bytes_ / 2;
}

std::vector<ColumnEntry> SegmentBuilder::write(NewGroup& group, std::size_t number,
                                               const Attributes& of_index) {
  const std::uint64_t blocks = ceil_div(rows_, kBlockRows);
  std::vector<Dictionary> dictionaries(pending_.size());
  parallel_for(pending_.size(), 1, [&](std::uint64_t column, std::uint64_t) {
    dictionaries[column] = pending_[column].sort_strings();
  });

  std::vector<BlockEntry> entries(pending_.size() * blocks);
  const auto rows_of = [&](auto& all, std::uint64_t entry) {
    const std::uint64_t first = entry % blocks * kBlockRows;
    return std::span(all).subspan(first, std::min<std::uint64_t>(kBlockRows, rows_ - first));
  };
  parallel_for(entries.size(), 4, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t i = begin; i < end; ++i) {
      Pending& pending = pending_[i / blocks];
      entries[i] = encode_block(rows_of(pending.values, i), rows_of(pending.nulls, i),
                                type_of(columns_[i / blocks]).is_real());
    }
  });

  std::uint64_t bytes = 0;
  for (std::uint64_t i = 0; i < entries.size(); ++i) {
    entries[i].offset = bytes;
    bytes = entries[i].extent(rows_of(pending_[0].nulls, i).size()).end();
  }
  const auto zeros = Mapping::anonymous(std::max<std::uint64_t>(bytes, 1));
  static_cast<void>(zeros->populate());
  const std::span packed(reinterpret_cast<std::uint32_t*>(zeros->bytes().data()),
                         bytes / sizeof(std::uint32_t));
  parallel_for(entries.size(), 4, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t i = begin; i < end; ++i) {
      const Pending& pending = pending_[i / blocks];
      pack_block(entries[i], rows_of(pending.values, i), rows_of(pending.nulls, i),
                 packed.subspan(entries[i].offset / sizeof(std::uint32_t)));
    }
  });

  std::vector<ColumnEntry> columns;
  for (std::size_t column = 0; column < pending_.size(); ++column) {
    columns.push_back({.dictionary_offset = bytes,
                       .dictionary_bytes = dictionaries[column].stored_bytes(),
                       .strings = dictionaries[column].size(),
                       .type = columns_[column].type,
                       .scale = static_cast<std::uint8_t>(columns_[column].scale),
                       .is_inferred = static_cast<std::uint8_t>(columns_[column].is_inferred)});
    summarise(std::span(entries).subspan(column * blocks, blocks), rows_, columns.back());
    bytes += columns.back().dictionary_bytes;
    pending_[column].values.clear();
    pending_[column].nulls.clear();
  }

  const NewArray data = group.create<std::uint8_t>(data_member(number), {bytes});
  data.write(0, std::as_bytes(packed));
  for (std::size_t column = 0; column < columns.size(); ++column) {
    dictionaries[column].write(data, columns[column].dictionary_offset);
  }
  std::vector<std::byte> index;
  for (const std::span<const std::byte> part :
       {std::as_bytes(std::span(&rows_, 1)), std::as_bytes(std::span(columns)),
        std::as_bytes(std::span(entries))}) {
    index.insert(index.end(), part.begin(), part.end());
  }
  group.create<std::uint8_t>(index_member(number), {index.size()}, of_index)
      .write<std::byte>(0, index);
  rows_ = 0;
  return columns;
}

}  // namespace pmgpu::detail::tables
