#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <pmgpu/context.hpp>
#include <pmgpu/table.hpp>

namespace pmgpu {

/// The clauses of a query, in the language of docs/queries.md. An empty one is absent.
struct QueryText {
  std::string select = "count(*)";
  std::string where;
  std::string group_by;
  std::string order_by;
  std::optional<std::uint64_t> limit;
};

/// What the values of a result's column do not show.
struct ResultTraits {
  /// Its doubles are float32 values.
  bool is_float32 = false;
  /// It is computed from a decimal column whose type was not inferred.
  bool reads_declared_decimal = false;
};

struct QueryResult {
  /// The group keys, and then what else was selected.
  std::vector<std::string> columns;
  /// In the order asked for, and otherwise in that of the keys, with nulls last.
  std::vector<std::vector<Value>> rows;
  /// Before the limit.
  std::uint64_t groups = 0;
  /// Of the columns, from the medium or from their copies in GPU memory.
  std::uint64_t bytes_read = 0;
  /// One for each column.
  std::vector<ResultTraits> traits;
};

/// Filters, groups and aggregates in one pass. The constructor does what all runs share: it
/// compiles the text, chooses the path, and verifies what it maps. A fault in the text is
/// Errc::invalid_argument, with its place. One thread at a time may use it.
class Query {
 public:
  Query(const Table& table, const QueryText& text, const RunOptions& options = {});
  /// An array is a table of one column, `values`, with a row for each element.
  Query(const Array& array, const QueryText& text, const RunOptions& options = {});
  Query(Query&&) noexcept;
  Query& operator=(Query&&) noexcept;
  ~Query();

  /// Throws Errc::overflow where exact arithmetic would wrap.
  [[nodiscard]] QueryResult run();

  [[nodiscard]] const Placement& placement() const;
  [[nodiscard]] const PathChoice& path() const;

 private:
  struct State;
  [[nodiscard]] State& state() const;

  std::unique_ptr<State> state_;
};

}  // namespace pmgpu
