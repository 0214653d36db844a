#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "access/processor/processor.hpp"
#include "table/storage/layout.hpp"

namespace pmgpu::detail::tables {

/// What is known of some rows of a column without reading them.
struct Extremes {
  Bounds values;  ///< of those that are not null; order keys for floats
  Bounds nulls;   ///< of the null flag

  static Extremes of(Bounds values, std::uint64_t nulls, std::uint64_t rows) {
    return {values, {nulls == rows && rows > 0 ? 1 : 0, nulls > 0 ? 1 : 0}};
  }
};

/// The columns that a scan reads, and what it does with their strings.
struct ColumnNeeds {
  std::set<std::size_t> columns;
  /// Strings that must be told apart from each other, and not just from `literals`.
  std::set<std::size_t> ranked;
  std::set<std::string> literals;
};

/// Where some columns of one block lie: one part for each, all in one of the source's arrays.
/// Later blocks lie in the same array or a later one.
struct PartSet {
  std::size_t array = 0;
  std::vector<Extent> parts;
};

/// A table or an array, as blocks of columns.
class Source {
 public:
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  [[nodiscard]] virtual const std::vector<Column>& columns() const = 0;
  [[nodiscard]] virtual std::uint64_t rows() const = 0;
  [[nodiscard]] virtual std::vector<Array> arrays() const = 0;
  [[nodiscard]] virtual std::uint64_t blocks() const = 0;
  [[nodiscard]] virtual unsigned rows_in(std::uint64_t block) const = 0;

  /// Of an array's elements, which may be narrower than its column.
  [[nodiscard]] virtual std::optional<Dtype> dtype() const { return std::nullopt; }

  /// For when its arrays are staged: it goes on in a passing snapshot, so that changes in place
  /// need not wait. False if they never do, or it has already.
  virtual bool let_changes_pass() { return false; }

  /// Comes once, before the calls below, which may ask only for these columns.
  virtual void prepare(const ColumnNeeds& needs, Processor& processor) = 0;

  [[nodiscard]] virtual Extremes extremes(std::size_t column) const = 0;
  [[nodiscard]] virtual Extremes extremes(std::size_t column, std::uint64_t block) const = 0;
  /// In any block that is packed.
  [[nodiscard]] virtual unsigned most_lane_words(std::size_t /*column*/) const { return 0; }
  virtual void describe(std::uint64_t block, const std::vector<std::size_t>& columns,
                        PartSet& set) const = 0;
  [[nodiscard]] virtual ColumnBlock block_at(std::size_t column, std::uint64_t block,
                                             const std::byte* data) const = 0;

  /// The literals and the strings of ranked columns, in order. String i has rank 2i + 1, and any
  /// other has the even rank between its neighbours'.
  [[nodiscard]] const std::vector<std::string>& strings() const { return strings_; }
  [[nodiscard]] std::uint32_t rank_of(std::string_view text) const;

 protected:
  Source() = default;

  std::vector<std::string> strings_;
};

std::unique_ptr<Source> source_of(const Table& table);
std::unique_ptr<Source> source_of(const Array& array);

/// On an array whose elements only stand in for a type that pmgpu lacks: that type's name.
inline constexpr std::string_view kStandsFor = "stands_for";

}  // namespace pmgpu::detail::tables
