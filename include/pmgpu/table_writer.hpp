#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include <pmgpu/context.hpp>
#include <pmgpu/progress.hpp>
#include <pmgpu/table.hpp>

namespace pmgpu {

/// Some rows of one column. Booleans, decimals, dates and timestamps come as int64, in the units of
/// their ColumnType.
struct ColumnValues {
  std::variant<std::span<const std::int64_t>, std::span<const std::uint64_t>,
               std::span<const double>, std::span<const std::string_view>, std::span<const float>>
      values;
  /// Empty, or for each row a byte that is nonzero where it is null.
  std::span<const std::uint8_t> nulls = {};  // NOLINT(readability-redundant-member-init): optional
};

struct TableWriterOptions {
  /// Add to the committed table of that name, whose stored rows keep their values. It has the same
  /// column names, in any order. A type may widen: int64 to uint64, decimal or a float; decimal and
  /// float32 to float64; date to timestamp; any scale to a larger one. A column that has only nulls
  /// takes any type. To withdraw an append, drop the transaction: its remove() removes the table.
  bool append = false;
  /// 0 is half of what is available. It takes no more than about 1 GiB.
  std::uint64_t host_memory = 0;
  /// Its host budget serves where `host_memory` is 0.
  std::optional<Context> context = std::nullopt;
};

/// Encodes rows into a transaction, in fixed memory. The transaction refuses to commit until
/// finish() has returned. One thread at a time may use it.
class TableWriter {
 public:
  TableWriter(Transaction& transaction, std::string_view name, std::vector<Column> columns,
              const TableWriterOptions& options = {});
  TableWriter(TableWriter&&) noexcept;
  TableWriter& operator=(TableWriter&&) noexcept;
  ~TableWriter();

  /// One entry for each column, all of one length. After Errc::invalid_argument nothing was added;
  /// any other failure spends the writer.
  void add(std::span<const ColumnValues> columns);
  void finish();

 private:
  class State;
  [[nodiscard]] State& state() const;

  std::unique_ptr<State> state_;
};

struct LineitemOptions {
  std::uint64_t rows = 0;  ///< 2^40 at most
  std::uint64_t seed = 1;
  std::uint64_t host_memory = 0;
  Progress progress;
  /// Its host budget serves where `host_memory` is 0.
  std::optional<Context> context = std::nullopt;
};

/// Creates a table of unsorted rows with the columns and value ranges of TPC-H's lineitem, but for
/// its comment.
void generate_lineitem(Transaction& transaction, std::string_view name,
                       const LineitemOptions& options);

}  // namespace pmgpu
