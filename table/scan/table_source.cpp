#include <algorithm>

#include "access/processor/arena.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"
#include "store/handles.hpp"
#include "table/scan/column_index.hpp"

namespace pmgpu::detail::tables {
namespace {

class TableSource final : public Source {
 public:
  explicit TableSource(std::shared_ptr<const Layout> layout)
      : layout_(std::move(layout)), loaded_(layout_->columns.size()) {
    for (std::uint32_t number = 0; number < layout_->segments.size(); ++number) {
      const Segment& segment = layout_->segments[number];
      for (std::uint64_t block = 0; block < segment.blocks(); ++block)
        places_.push_back({number, segment.rows_in(block)});
    }
  }

  [[nodiscard]] const std::vector<Column>& columns() const override { return layout_->columns; }
  [[nodiscard]] std::uint64_t rows() const override { return layout_->rows; }
  [[nodiscard]] std::uint64_t blocks() const override { return places_.size(); }
  [[nodiscard]] unsigned rows_in(std::uint64_t block) const override { return places_[block].rows; }
  [[nodiscard]] std::vector<Array> arrays() const override {
    std::vector<Array> data;
    data.reserve(layout_->segments.size());
    for (const Segment& segment : layout_->segments) data.push_back(segment.data);
    return data;
  }

  void prepare(const ColumnNeeds& needs, Processor& processor) override {
    charges_.push_back(processor.host_budget().charge(
        needs.columns.size() * blocks() * sizeof(BlockEntry), "the index of its columns"));
    strings_.assign(needs.literals.begin(), needs.literals.end());
    const std::vector wanted(needs.columns.begin(), needs.columns.end());
    const auto indexes = index_columns(*layout_, wanted, processor);
    for (std::size_t i = 0; i < wanted.size(); ++i)
      loaded_[wanted[i]] = {indexes[i], indexes[i]->values};
    for (const std::size_t column : needs.ranked) collect_strings(column, processor);
    for (const std::size_t column : wanted) {
      if (columns()[column].type == ColumnType::string) rank_strings(column, processor);
    }
  }

  [[nodiscard]] Extremes extremes(std::size_t column) const override {
    const std::uint64_t nulls = loaded_[column].index->nulls;
    return Extremes::of(nulls == rows() ? Bounds{0, 0} : loaded_[column].values, nulls, rows());
  }

  [[nodiscard]] Extremes extremes(std::size_t column, std::uint64_t block) const override {
    const Loaded& loaded = loaded_[column];
    const BlockEntry& entry = loaded.index->entries[block];
    return Extremes::of(
        loaded.ranked.empty() ? Bounds{entry.least, entry.most} : loaded.ranked[block], entry.nulls,
        rows_in(block));
  }

  [[nodiscard]] unsigned most_lane_words(std::size_t column) const override {
    return loaded_[column].index->most_lane_words;
  }

  void describe(std::uint64_t block, const std::vector<std::size_t>& wanted,
                PartSet& set) const override {
    set.array = places_[block].segment;
    set.parts.clear();
    for (const std::size_t column : wanted)
      set.parts.push_back(loaded_[column].index->entries[block].extent(rows_in(block)));
  }

  [[nodiscard]] ColumnBlock block_at(std::size_t column, std::uint64_t block,
                                     const std::byte* data) const override {
    const Loaded& loaded = loaded_[column];
    ColumnBlock placed = loaded.index->entries[block].at(data);
    const std::uint32_t segment = places_[block].segment;
    const std::uint32_t strings = layout_->segments[segment].columns[column].strings;
    if (loaded.ranks && strings > 0) {
      placed.coding = Coding::ranks;
      placed.ranks =
          reinterpret_cast<const std::uint32_t*>(loaded.ranks.get()) + loaded.first_ranks[segment];
      placed.last_string = strings - 1;
    }
    return placed;
  }

 private:
  struct BlockPlace {
    std::uint32_t segment;
    std::uint32_t rows;
  };
  struct Loaded {
    std::shared_ptr<const ColumnIndex> index;
    Bounds values;
    std::vector<Bounds> ranked;              // of each block, for strings
    Address ranks;                           // of each segment's strings, end to end
    std::vector<std::uint64_t> first_ranks;  // where each segment's start
  };

  [[nodiscard]] Dictionary dictionary_of(std::size_t column, std::size_t segment,
                                         Verify verify) const {
    const auto& small = loaded_[column].index->small_dictionaries;
    if (const std::optional<Dictionary>& loaded = small.at(segment)) return *loaded;
    return Dictionary::read(*layout_, layout_->segments[segment], column, verify);
  }

  void collect_strings(std::size_t column, Processor& processor) {
    const std::string purpose =
        "holding the distinct strings of column " + quote(columns()[column].name);
    for (std::size_t number = 0; number < layout_->segments.size(); ++number) {
      const Dictionary dictionary = dictionary_of(column, number, processor.options().verify);
      std::vector<std::string_view> unknown;
      std::uint64_t bytes = 0;
      for (std::uint32_t i = 0; i < dictionary.size(); ++i) {
        if (rank_of(dictionary[i]) % 2 == 1) continue;
        unknown.push_back(dictionary[i]);
        bytes += (2 * sizeof(std::string)) + dictionary[i].size();
      }
      if (unknown.empty()) continue;
      if (strings_.size() + unknown.size() >= 1U << 31U)
        fail(Errc::over_budget, "{} passes 2^31 of them", purpose);
      charges_.push_back(processor.host_budget().charge(bytes, purpose));
      const auto added = strings_.insert(strings_.end(), unknown.begin(), unknown.end());
      std::inplace_merge(strings_.begin(), added, strings_.end());
    }
  }

  /// Also turns the blocks' bounds into ranks.
  void rank_strings(std::size_t column, Processor& processor) {
    Loaded& loaded = loaded_[column];
    std::uint64_t count = 0;
    for (const Segment& segment : layout_->segments) {
      loaded.first_ranks.push_back(count);
      count += segment.columns[column].strings;
    }
    if (count == 0) return;
    loaded.ranks =
        processor.allocate(count * sizeof(std::uint32_t),
                           "ranking the strings of column " + quote(columns()[column].name));
    auto* target = reinterpret_cast<std::uint32_t*>(loaded.ranks.get());
    loaded.ranked.resize(blocks());
    loaded.values = {kMost, kLeast};
    std::vector<std::uint32_t> unsent;
    std::uint64_t block = 0;
    for (std::size_t number = 0; number < layout_->segments.size(); ++number) {
      const Segment& segment = layout_->segments[number];
      const Dictionary dictionary = dictionary_of(column, number, processor.options().verify);
      unsent.resize(unsent.size() + dictionary.size());
      const std::span ranks = std::span(unsent).last(dictionary.size());
      parallel_for(ranks.size(), 4096, [&](std::uint64_t begin, std::uint64_t end) {
        for (auto i = static_cast<std::uint32_t>(begin); i < end; ++i)
          ranks[i] = rank_of(dictionary[i]);
      });
      for (const std::uint64_t end = block + segment.blocks(); block < end; ++block) {
        const BlockEntry& entry = loaded.index->entries[block];
        loaded.ranked[block] = {entry.least, entry.most};
        if (entry.nulls == rows_in(block)) continue;
        layout_->require(entry.least >= 0 && entry.most < std::ssize(ranks), segment.index.name());
        loaded.ranked[block] = {ranks[entry.least], ranks[entry.most]};
        loaded.values = joined(loaded.values, loaded.ranked[block]);
      }
      if (unsent.size() < 1U << 16U && number + 1 < layout_->segments.size()) continue;
      place_each(processor, target, unsent);
      target += unsent.size();
      unsent.clear();
    }
  }

  std::shared_ptr<const Layout> layout_;
  std::vector<BlockPlace> places_;
  std::vector<Loaded> loaded_;
  std::vector<Budget::Charge> charges_;
};

}  // namespace

std::uint32_t Source::rank_of(std::string_view text) const {
  const auto next = std::lower_bound(strings_.begin(), strings_.end(), text);
  return static_cast<std::uint32_t>(2 * (next - strings_.begin())) +
         (next != strings_.end() && *next == text ? 1 : 0);
}

std::unique_ptr<Source> source_of(const Table& table) {
  return std::make_unique<TableSource>(Handles::state(table));
}

}  // namespace pmgpu::detail::tables
