#pragma once

// A table's arrays and attributes; docs/format.md describes them.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <pmgpu/table.hpp>

#include "base/sizes.hpp"
#include "table/values/values.hpp"

namespace pmgpu::detail::tables {

inline constexpr std::uint32_t kTableLayoutVersion = 1;
/// Of a table that has float32 values.
inline constexpr std::uint32_t kFloat32LayoutVersion = 2;
inline constexpr std::size_t kMostColumns = 4096;
inline constexpr std::uint64_t kLongestString = 16_MiB;
inline constexpr std::uint64_t kVectorWordBytes = kLanes * sizeof(std::uint32_t);

std::string data_member(std::size_t segment);
std::string index_member(std::size_t segment);
Attributes attributes_for(const std::vector<Column>& columns);

/// A column in one segment. Bounds leave nulls out, and those of floats are order keys.
struct ColumnEntry {
  std::uint64_t values = 0;  ///< rows that are not null
  std::int64_t least = 0;
  std::int64_t most = 0;
  std::uint64_t dictionary_offset = 0;
  std::uint64_t dictionary_bytes = 0;
  std::uint32_t strings = 0;
  ColumnType type{};
  std::uint8_t scale = 0;
  std::uint8_t is_inferred = 0;
  std::uint8_t reserved = 0;
};

struct BlockEntry {
  Word base = 0;
  Word step = 0;
  std::int64_t least = 0;
  std::int64_t most = 0;
  std::uint64_t offset = 0;
  std::uint32_t nulls = 0;
  std::uint8_t width = 0;
  Coding coding = Coding::words;
  std::uint8_t decimals = 0;  ///< of Coding::fractions
  std::uint8_t reserved = 0;

  [[nodiscard]] Extent extent(std::uint64_t rows) const {
    return {offset, ceil_div(rows, kVectorRows) * (width + (nulls > 0 ? 1 : 0)) * kVectorWordBytes};
  }
  /// A string column's ranks are left to the caller.
  [[nodiscard]] ColumnBlock at(const std::byte* data) const;
};
static_assert(sizeof(ColumnEntry) == 48 && sizeof(BlockEntry) == 48);

/// What a column holds over several segments.
struct ColumnSummary {
  Type type;
  std::uint64_t values = 0;
  Bounds bounds{0, 0};

  static ColumnSummary of(const ColumnEntry& entry) {
    return {{entry.type, entry.scale}, entry.values, {entry.least, entry.most}};
  }
  /// In the narrowest type that holds both unchanged, if there is one.
  [[nodiscard]] std::optional<ColumnSummary> joined(const ColumnSummary& other) const;
};

bool is_valid(Type type);

struct Segment {
  std::uint64_t first_row = 0;
  std::uint64_t rows = 0;
  Array data;
  Array index;
  std::vector<ColumnEntry> columns;

  [[nodiscard]] std::uint64_t blocks() const { return ceil_div(rows, kBlockRows); }
  [[nodiscard]] unsigned rows_in(std::uint64_t block) const {
    return static_cast<unsigned>(std::min<std::uint64_t>(kBlockRows, rows - (block * kBlockRows)));
  }
};

struct Layout {
  /// Throws Errc::wrong_type, Errc::unsupported_format or Errc::damaged.
  explicit Layout(const Group& group);

  /// Checked, and converted to the type that the column has in the whole table.
  [[nodiscard]] std::vector<BlockEntry> read_blocks(const Segment& segment,
                                                    std::size_t column) const;
  /// Throws Errc::not_found.
  [[nodiscard]] std::size_t column_named(std::string_view wanted) const;
  void require(bool is_sound, std::string_view part) const;

  std::string name;
  std::uint64_t rows = 0;
  std::vector<Column> columns;
  std::vector<ColumnSummary> summaries;
  std::vector<Segment> segments;
};

/// "no column 'pirce'; did you mean ...?"
std::string no_such_column(std::string_view wanted, const std::vector<Column>& columns);

}  // namespace pmgpu::detail::tables
