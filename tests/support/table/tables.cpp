#include "support/table/tables.hpp"

#include "base/threads/parallel.hpp"
#include "support/access/pretend_gpu.hpp"
#include "table/query_engine.hpp"
#include "table/scan/lane_scan.hpp"

namespace pmgpu::test {
namespace {

class HostLanes final : public tables::Scanner {
 public:
  [[nodiscard]] tables::ScanShape shape(const tables::Program& program) const override {
    return tables::LaneScan::shape(program, kThreads);
  }
  void scan(const tables::ScanJob& job) override {
    parallel_for(job.workers, 1,
                 [&](std::uint64_t worker, std::uint64_t) { tables::LaneScan(job, worker).run(); });
  }
  void hand_in(const tables::ScanJob& job) override {
    parallel_for(job.workers, 1, [&](std::uint64_t worker, std::uint64_t) {
      tables::LocalAggregates<tables::kLanes>(job, worker).hand_in();
    });
  }
  void take_over(const tables::GroupTable& larger, const tables::GroupTable& smaller) override {
    tables::make_cpu_scanner()->take_over(larger, smaller);
  }
  void filter(const tables::GroupFilter& filter) override {
    parallel_for(kThreads, 1, [&](std::uint64_t thread, std::uint64_t) {
      filter.run(thread, filter.places(), kThreads);
    });
  }
  [[nodiscard]] std::optional<std::uint64_t> scratch_to_sort(
      tables::Word /*groups*/) const override {
    return 0;
  }
  void sort(const tables::GroupSort& groups, std::span<std::byte> /*scratch*/) override {
    std::vector<std::pair<tables::Word, std::uint32_t>> pairs(groups.count);
    for (unsigned digit = groups.digit_count(); digit-- > 0;) {
      for (std::size_t place = 0; place < pairs.size(); ++place) {
        groups.load(place, digit);
        pairs[place] = {groups.digits[place], groups.order[place]};
      }
      std::ranges::stable_sort(pairs, {}, [](const auto& pair) { return pair.first; });
      std::ranges::transform(pairs, groups.order, [](const auto& pair) { return pair.second; });
    }
    // The host would mend a wrong order without a word.
    const auto at = [&](std::size_t place) {
      const tables::Word* const words = groups.sorted + (place * groups.filter.group_words());
      return tables::GroupWords{words, words + groups.filter.key_words};
    };
    for (std::size_t place = 0; place < pairs.size(); ++place) {
      groups.move(place);
      ASSERT_FALSE(place > 0 && groups.filter.comes_after(at(place - 1), at(place)));
    }
  }

 private:
  static constexpr std::uint64_t kThreads = 96;
};

QueryResult run_by_lanes(std::unique_ptr<tables::Source> source, const QueryText& text,
                         const AccessOptions& options) {
  return tables::QueryEngine(std::move(source), text, std::make_shared<PretendGpu>(options),
                             make_lane_scanner())
      .run();
}

struct TypedColumn {
  std::vector<std::int64_t> integers;
  std::vector<std::uint64_t> naturals;
  std::vector<double> reals;
  std::vector<float> floats;
  std::vector<std::string_view> texts;
  std::vector<std::uint8_t> nulls;

  ColumnValues fill(ColumnType type, const Values& cells) {
    for (const Value& cell : cells) {
      const auto* const text = std::get_if<std::string>(&cell);
      const auto* const real = std::get_if<double>(&cell);
      nulls.push_back(tables::is_null(cell) ? 1 : 0);
      const bool is_exact = nulls.back() == 0 && text == nullptr && real == nullptr;
      integers.push_back(static_cast<std::int64_t>(is_exact ? tables::exact_of(cell).units : -7));
      naturals.push_back(integers.back());
      reals.push_back(real != nullptr ? *real : -7);
      floats.push_back(static_cast<float>(reals.back()));
      texts.push_back(text != nullptr ? std::string_view(*text) : "\xff");
    }
    if (type == ColumnType::string) return {texts, nulls};
    if (type == ColumnType::float64) return {reals, nulls};
    if (type == ColumnType::float32) return {floats, nulls};
    return type == ColumnType::uint64 ? ColumnValues{naturals, nulls}
                                      : ColumnValues{integers, nulls};
  }
};

}  // namespace

std::unique_ptr<tables::Scanner> make_lane_scanner() { return std::make_unique<HostLanes>(); }

PlainTable& PlainTable::add(Column column, Values values) {
  columns.push_back(std::move(column));
  cells.push_back(std::move(values));
  return *this;
}

PlainTable& PlainTable::add(Column column, std::size_t rows,
                            const std::function<Value(std::int64_t)>& make) {
  Values values(rows);
  for (std::size_t row = 0; row < rows; ++row) values[row] = make(static_cast<std::int64_t>(row));
  return add(std::move(column), std::move(values));
}

void PlainTable::write(TableWriter& writer) const {
  std::vector<TypedColumn> typed(columns.size());
  std::vector<ColumnValues> batch(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i)
    batch[i] = typed[i].fill(columns[i].type, cells[i]);
  writer.add(batch);
}

Table PlainTable::store(Namespace& ns, const TableWriterOptions& options,
                        std::string_view name) const {
  Transaction transaction = ns.begin();
  if (!options.append && ns.contains(name)) transaction.remove(name);
  TableWriter writer(transaction, name, columns, options);
  write(writer);
  writer.finish();
  transaction.commit();
  return {ns, name};
}

Lines lines_of(const std::vector<Values>& rows) {
  Lines lines;
  for (const Values& row : rows) {
    std::string line;
    for (const Value& cell : row)
      line += (tables::is_null(cell) ? "null" : format_value(cell)) + '|';
    line.pop_back();
    lines.push_back(line);
  }
  return lines;
}

Lines lines_of(const Table& table) {
  std::vector<Values> rows(table.rows());
  for (const Column& column : table.columns()) {
    const Values cells = table.read(column.name, 0, table.rows());
    for (std::size_t row = 0; row < rows.size(); ++row) rows[row].push_back(cells[row]);
  }
  return lines_of(rows);
}

QueryResult query_by_lanes(const Table& table, const QueryText& text,
                           const AccessOptions& options) {
  return run_by_lanes(tables::source_of(table), text, options);
}

QueryResult query_by_lanes(const Array& array, const QueryText& text,
                           const AccessOptions& options) {
  return run_by_lanes(tables::source_of(array), text, options);
}

}  // namespace pmgpu::test
