#include <algorithm>

#include "access/processor/arena.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"
#include "base/trace.hpp"
#include "store/handles.hpp"
#include "table/scan/source.hpp"
#include "table/storage/dictionary.hpp"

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
    load(wanted, processor.options().verify);
    for (const std::size_t column : needs.ranked) collect_strings(column, processor);
    for (const std::size_t column : wanted) {
      if (is_string(column)) rank_strings(column, processor);
    }
  }

  [[nodiscard]] Extremes extremes(std::size_t column) const override {
    Bounds values{kMost, kLeast};
    std::uint64_t nulls = 0;
    for (std::uint64_t block = 0; block < blocks(); ++block) {
      const BlockEntry& entry = loaded_[column].entries[block];
      nulls += entry.nulls;
      if (entry.nulls < rows_in(block))
        values = {std::min(values.least, entry.least), std::max(values.most, entry.most)};
    }
    return Extremes::of(nulls == rows() ? Bounds{0, 0} : values, nulls, rows());
  }

  [[nodiscard]] Extremes extremes(std::size_t column, std::uint64_t block) const override {
    const BlockEntry& entry = loaded_[column].entries[block];
    return Extremes::of({entry.least, entry.most}, entry.nulls, rows_in(block));
  }

  void describe(std::uint64_t block, const std::vector<std::size_t>& wanted,
                PartSet& set) const override {
    set.array = places_[block].segment;
    set.parts.clear();
    for (const std::size_t column : wanted)
      set.parts.push_back(loaded_[column].entries[block].extent(rows_in(block)));
  }

  [[nodiscard]] ColumnBlock block_at(std::size_t column, std::uint64_t block,
                                     const std::byte* data) const override {
    const Loaded& loaded = loaded_[column];
    ColumnBlock placed = loaded.entries[block].at(data);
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
    HugeVector<BlockEntry> entries;
    std::vector<std::optional<Dictionary>> small_dictionaries;  // by segment
    Address ranks;                           // of each segment's strings, end to end
    std::vector<std::uint64_t> first_ranks;  // where each segment's start
  };

  /// A large table's index takes as long to read as its columns take a GPU to scan.
  void load(const std::vector<std::size_t>& wanted, Verify verify) {
    constexpr std::uint64_t kSmallDictionary = 1_KiB;
    const TraceRange trace("read the index of columns");
    const std::vector<Segment>& segments = layout_->segments;
    const std::uint64_t all = wanted.size() + segments.size();
    parallel_for(wanted.size(), blocks() < 4096 ? all : 1,
                 [&](std::uint64_t begin, std::uint64_t end) {
                   for (std::uint64_t i = begin; i < end; ++i) {
                     loaded_[wanted[i]].entries.resize(blocks());
                     if (is_string(wanted[i]))
                       loaded_[wanted[i]].small_dictionaries.resize(segments.size());
                   }
                 });
    parallel_for(segments.size(), 4, [&](std::uint64_t begin, std::uint64_t end) {
      for (std::uint64_t number = begin; number < end; ++number) {
        const Segment& segment = segments[number];
        const auto first =
            std::ranges::lower_bound(places_, number, {}, &BlockPlace::segment) - places_.begin();
        for (const std::size_t column : wanted) {
          Loaded& loaded = loaded_[column];
          std::ranges::copy(layout_->read_blocks(segment, column), loaded.entries.begin() + first);
          if (is_string(column) && segment.columns[column].dictionary_bytes <= kSmallDictionary)
            loaded.small_dictionaries[number] = Dictionary::read(*layout_, segment, column, verify);
        }
      }
    });
  }

  [[nodiscard]] bool is_string(std::size_t column) const {
    return columns()[column].type == ColumnType::string;
  }

  [[nodiscard]] Dictionary dictionary_of(std::size_t column, std::size_t segment,
                                         Verify verify) const {
    const auto& small = loaded_[column].small_dictionaries;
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
        BlockEntry& entry = loaded.entries[block];
        if (entry.nulls == rows_in(block)) continue;
        layout_->require(entry.least >= 0 && entry.most < std::ssize(ranks), segment.index.name());
        entry.least = ranks[entry.least];
        entry.most = ranks[entry.most];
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
