#include <pmgpu/table.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "table/storage/column_cursor.hpp"

namespace pmgpu {

using namespace detail;
using namespace detail::tables;

Table::Table(const Namespace& ns, std::string_view name)
    : state_(std::make_shared<Layout>(ns.group(name))) {}

const std::string& Table::name() const& { return state_->name; }
std::uint64_t Table::rows() const { return state_->rows; }
const std::vector<Column>& Table::columns() const& { return state_->columns; }

std::vector<Value> Table::read(std::string_view column, std::uint64_t first,
                               std::uint64_t count) const {
  ColumnCursor cursor(*state_, state_->column_named(column));
  if (first > rows() || count > rows() - first) {
    fail(Errc::invalid_argument, "{} rows from row {} on are not all in table {}, which has {}",
         count, first, quote(name()), rows());
  }
  std::vector<Value> cells;
  cells.reserve(count);
  for (std::uint64_t row = first; row < first + count; ++row) cells.push_back(cursor.at(row));
  return cells;
}

}  // namespace pmgpu
