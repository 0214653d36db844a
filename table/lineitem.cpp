#include "table/lineitem.hpp"

#include <pmgpu/table_writer.hpp>

#include "base/error.hpp"
#include "base/threads/parallel.hpp"

namespace pmgpu {

using namespace detail;

namespace {

using tables::LineItem;

struct LineItemColumn {
  std::string_view name;
  ColumnType type;
  std::int64_t LineItem::* number = nullptr;
  std::string_view LineItem::* text = nullptr;
};

constexpr std::array<LineItemColumn, 15> kLineItemColumns{{
    {"l_orderkey", ColumnType::int64, &LineItem::order},
    {"l_partkey", ColumnType::int64, &LineItem::part},
    {"l_suppkey", ColumnType::int64, &LineItem::supplier},
    {"l_linenumber", ColumnType::int64, &LineItem::line},
    {"l_quantity", ColumnType::decimal, &LineItem::quantity},
    {"l_extendedprice", ColumnType::decimal, &LineItem::price},
    {"l_discount", ColumnType::decimal, &LineItem::discount},
    {"l_tax", ColumnType::decimal, &LineItem::tax},
    {"l_returnflag", ColumnType::string, nullptr, &LineItem::return_flag},
    {"l_linestatus", ColumnType::string, nullptr, &LineItem::status},
    {"l_shipdate", ColumnType::date, &LineItem::shipped},
    {"l_commitdate", ColumnType::date, &LineItem::committed},
    {"l_receiptdate", ColumnType::date, &LineItem::received},
    {"l_shipinstruct", ColumnType::string, nullptr, &LineItem::instruction},
    {"l_shipmode", ColumnType::string, nullptr, &LineItem::mode},
}};

template <class T>
void copy_field(std::span<const LineItem> items, T LineItem::* field, std::vector<T>& column,
                std::uint64_t first) {
  if (field == nullptr) return;
  for (const LineItem& item : items) column[first++] = item.*field;
}

}  // namespace

void generate_lineitem(Transaction& transaction, std::string_view name,
                       const LineitemOptions& options) {
  if (options.rows > std::uint64_t{1} << 40U) {
    fail(Errc::invalid_argument, "{} rows are past the limit of 2^40", options.rows);
  }
  std::vector<Column> columns;
  columns.reserve(kLineItemColumns.size());
  for (const LineItemColumn& column : kLineItemColumns) {
    columns.push_back(
        {std::string(column.name), column.type, column.type == ColumnType::decimal ? 2U : 0U});
  }
  TableWriter writer(transaction, name, columns,
                     {.host_memory = options.host_memory, .context = options.context});

  constexpr std::uint64_t kBatchRows = 32'768;
  constexpr std::uint64_t kPieceRows = 128;
  std::vector<std::vector<std::int64_t>> numbers(columns.size());
  std::vector<std::vector<std::string_view>> texts(columns.size());
  std::vector<ColumnValues> batch(columns.size());
  for (std::uint64_t first = 0; first < options.rows; first += kBatchRows) {
    const std::uint64_t count = std::min(kBatchRows, options.rows - first);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const bool is_text = columns[i].type == ColumnType::string;
      is_text ? texts[i].resize(count) : numbers[i].resize(count);
      batch[i] = is_text ? ColumnValues{texts[i]} : ColumnValues{numbers[i]};
    }
    parallel_for(count, kPieceRows, [&](std::uint64_t begin, std::uint64_t end) {
      std::array<LineItem, kPieceRows> items;
      for (auto row = begin; row < end; ++row)
        items[row - begin] = LineItem::draw(options.seed, options.rows, first + row);
      const auto drawn = std::span(items).first(end - begin);
      for (std::size_t i = 0; i < columns.size(); ++i) {
        copy_field(drawn, kLineItemColumns[i].text, texts[i], begin);
        copy_field(drawn, kLineItemColumns[i].number, numbers[i], begin);
      }
    });
    writer.add(batch);
    if (options.progress) options.progress("generating", first + count, options.rows);
  }
  writer.finish();
}

}  // namespace pmgpu
