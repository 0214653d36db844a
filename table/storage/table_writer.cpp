#include <algorithm>
#include <numeric>
#include <set>

#include <pmgpu/table_writer.hpp>

#include "access/processor/context.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/commit/changes.hpp"
#include "store/handles.hpp"
#include "table/storage/segment_builder.hpp"
#include "table/storage/segment_merger.hpp"

namespace pmgpu {

using namespace detail;
using namespace detail::tables;

namespace {

void require_valid_columns(std::string_view table, const std::vector<Column>& columns) {
  if (columns.empty() || columns.size() > kMostColumns) {
    fail(Errc::invalid_argument, "table {} would have {} columns; it takes 1 to {}", quote(table),
         columns.size(), kMostColumns);
  }
  std::set<std::string_view> names;
  for (const Column& column : columns) {
    require_valid_name(column.name, "column name");
    if (!names.insert(column.name).second) {
      fail(Errc::invalid_argument, "table {} would have two columns named {}", quote(table),
           quote(column.name));
    }
    if (!is_valid(type_of(column))) {
      fail(Errc::invalid_argument,
           "column {} cannot be {}; a decimal takes a scale up to {}, and a timestamp up to {}",
           quote(column.name), type_of(column).name(), kMostDecimalScale, kMostTimestampScale);
    }
  }
}

std::size_t alternative_for(ColumnType type) {
  if (type == ColumnType::uint64) return 1;
  if (type == ColumnType::float64) return 2;
  if (type == ColumnType::float32) return 4;
  return type == ColumnType::string ? 3 : 0;
}

std::uint64_t length_of(const ColumnValues& column) {
  return std::visit([](auto values) { return values.size(); }, column.values);
}

[[noreturn]] void refuse_values(const Column& column, std::string_view cause) {
  fail(Errc::invalid_argument, "the values of column {} {}", quote(column.name), cause);
}

void require_valid_form(const Column& column, const ColumnValues& given, std::uint64_t rows) {
  if (given.values.index() != alternative_for(column.type)) {
    refuse_values(column,
                  fmt::format("are not of the C++ type that {} takes", to_string(column.type)));
  }
  if (length_of(given) != rows || (!given.nulls.empty() && given.nulls.size() != rows)) {
    refuse_values(column,
                  fmt::format("or its nulls are not {}, as those of the first column are", rows));
  }
}

void require_valid_values(const Column& column, const ColumnValues& given, std::uint64_t begin,
                          std::uint64_t end) {
  if (column.type != ColumnType::boolean && column.type != ColumnType::string) return;
  for (std::uint64_t row = begin; row < end; ++row) {
    if (!given.nulls.empty() && given.nulls[row] != 0) continue;
    if (column.type == ColumnType::boolean) {
      if (static_cast<Word>(std::get<0>(given.values)[row]) > 1) {
        refuse_values(column, "are not all 0 or 1");
      }
    } else if (const auto text = std::get<3>(given.values)[row];
               text.size() > kLongestString || !is_utf8(text)) {
      refuse_values(column, fmt::format("hold {}, which is not UTF-8 of up to {}", quote(text),
                                        format_size(kLongestString)));
    }
  }
}

}  // namespace

class TableWriter::State {
 public:
  State(Changes& changes, std::string_view name, std::vector<Column> columns,
        const TableWriterOptions& options)
      : name_(name), columns_(std::move(columns)), places_(columns_.size()) {
    require_valid_columns(name, columns_);
    std::iota(places_.begin(), places_.end(), 0);
    if (options.append) follow(changes.committed_group(name));
    std::vector<Column> stored = stored_columns();
    const bool has_float32 = std::any_of(stored.begin(), stored.end(), [](const Column& each) {
      return each.type == ColumnType::float32;
    });
    constexpr std::uint64_t kLargestSegment = 256_MiB;
    const Budget budget = make_host_budget(options.host_memory, options.context);
    most_bytes_ = std::clamp(budget.limit() / 4, 1_MiB, kLargestSegment);
    builder_ = std::make_unique<SegmentBuilder>(std::move(stored), most_bytes_);
    draft_ = options.append ? changes.extend(name)
                            : changes.create(name, {.kind = std::string(Table::kKind),
                                                    .attributes = attributes_for(columns_)});
    draft_->header.layout_version = has_float32 ? kFloat32LayoutVersion : kTableLayoutVersion;
    draft_->unfinished = true;
  }

  [[nodiscard]] std::vector<ColumnValues> checked(std::span<const ColumnValues> given) const {
    if (given.size() != columns_.size()) {
      fail(Errc::invalid_argument, "table {} has {} columns, and values came for {}", quote(name_),
           columns_.size(), given.size());
    }
    std::vector<ColumnValues> ordered(given.size());
    const std::uint64_t rows = length_of(given[0]);
    for (std::size_t i = 0; i < given.size(); ++i) {
      require_valid_form(columns_[i], given[i], rows);
      ordered[places_[i]] = given[i];
    }
    // By rows, since few columns may need it.
    constexpr std::uint64_t kValuesAtOnce = 8192;
    parallel_for(rows, ceil_div(kValuesAtOnce, given.size()),
                 [&](std::uint64_t begin, std::uint64_t end) {
                   for (std::size_t i = 0; i < given.size(); ++i) {
                     require_valid_values(columns_[i], given[i], begin, end);
                   }
                 });
    return ordered;
  }

  void add(std::span<const ColumnValues> ordered) {
    const std::uint64_t rows = length_of(ordered[0]);
    for (std::uint64_t done = 0; done < rows;) {
      done += builder_->add(ordered, done, rows - done);
      if (builder_->is_full()) write_segment();
    }
  }

  void finish() {
    // Even a table without rows has a segment, which keeps its types.
    if (builder_->rows() > 0 || segments_ == 0) write_segment();
    builder_.reset();
    // Last, so that it takes no space that the new rows need.
    if (appended_to_ && draft_->store) {
      const auto table =
          std::make_shared<const StoredObject>(StoredObject{draft_->store, name_, appended_to_});
      merge_last_segments(Layout(Handles::wrap<Group>(table)), most_bytes_, draft_);
    }
    draft_->unfinished = false;
  }

 private:
  void follow(const Group& table) {
    const Layout stored(table);
    for (std::size_t i = 0; i < columns_.size(); ++i)
      places_[i] = stored.column_named(columns_[i].name);
    for (std::size_t place = 0; place < stored.columns.size(); ++place) {
      if (std::find(places_.begin(), places_.end(), place) != places_.end()) continue;
      fail(Errc::invalid_argument, "the rows to append lack column {} of table {}",
           quote(stored.columns[place].name), quote(name_));
    }
    summaries_ = stored.summaries;
    segments_ = stored.segments.size();
    appended_to_ = Handles::state(table)->record;
  }

  /// In the table's order. float32 values that join float64 ones are stored as those.
  [[nodiscard]] std::vector<Column> stored_columns() const {
    std::vector<Column> stored(columns_.size());
    for (std::size_t i = 0; i < columns_.size(); ++i) stored[places_[i]] = columns_[i];
    for (std::size_t i = 0; i < summaries_.size(); ++i) {
      const bool has_doubles =
          summaries_[i].type.kind == ColumnType::float64 && summaries_[i].values > 0;
      if (has_doubles && stored[i].type == ColumnType::float32)
        stored[i].type = ColumnType::float64;
    }
    return stored;
  }

  void write_segment() {
    auto group = Handles::wrap<NewGroup>(draft_);
    const std::vector<ColumnEntry> entries = builder_->write(group, segments_++);
    for (std::size_t i = 0; i < summaries_.size(); ++i) {
      ColumnSummary& summary = summaries_[places_[i]];
      const auto both = summary.joined(ColumnSummary::of(entries[places_[i]]));
      if (!both) {
        fail(Errc::wrong_type,
             "column {} of table {} is {}, and no type holds both its values and the new {} ones",
             quote(columns_[i].name), quote(name_), summary.type.name(),
             type_of(columns_[i]).name());
      }
      summary = *both;
    }
  }

  std::string name_;
  std::vector<Column> columns_;
  std::vector<std::size_t> places_;       // of those in the table
  std::vector<ColumnSummary> summaries_;  // kept while appending
  std::shared_ptr<const ObjectRecord> appended_to_;
  std::size_t segments_ = 0;
  std::uint64_t most_bytes_ = 0;  // of one
  std::unique_ptr<SegmentBuilder> builder_;
  std::shared_ptr<DraftObject> draft_;
};

TableWriter::TableWriter(Transaction& transaction, std::string_view name,
                         std::vector<Column> columns, const TableWriterOptions& options)
    : state_(std::make_unique<State>(changes_of(transaction), name, std::move(columns), options)) {}
TableWriter::TableWriter(TableWriter&&) noexcept = default;
TableWriter& TableWriter::operator=(TableWriter&&) noexcept = default;
TableWriter::~TableWriter() = default;

TableWriter::State& TableWriter::state() const {
  if (!state_)
    fail(Errc::invalid_argument, "this table writer has finished, failed or been moved from");
  return *state_;
}

void TableWriter::add(std::span<const ColumnValues> columns) {
  const std::vector<ColumnValues> ordered = state().checked(columns);
  std::unique_ptr<State> spent_on_failure = std::move(state_);
  spent_on_failure->add(ordered);
  state_ = std::move(spent_on_failure);
}

void TableWriter::finish() {
  State& last = state();
  const std::unique_ptr<State> spent = std::move(state_);
  last.finish();
}

}  // namespace pmgpu
