#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "formats/line_reader.hpp"

namespace pmgpu::detail {

/// Which fields of a line make the edge, counted from 0.
struct EdgeColumns {
  std::size_t source = 0;
  std::size_t target = 1;
  std::optional<std::size_t> weight;
  /// A column that would have been the weight had the first edge had a number there.
  std::optional<std::size_t> unused_weight;

  /// These two refuse the current line if its fields do not fit.
  [[nodiscard]] std::pair<std::string_view, std::string_view> ends_in(
      std::span<const std::string_view> fields, const LineReader& lines) const;
  [[nodiscard]] std::optional<double> weight_in(std::span<const std::string_view> fields,
                                                char separator, const LineReader& lines) const;
};

/// If the header has names like "source" and "target".
std::optional<EdgeColumns> find_named_ends(std::span<const std::string_view> header);

/// From the first edge's fields and the header's, which may be none. `weight_column` is that of
/// GraphImportOptions.
EdgeColumns choose_columns(std::span<const std::string_view> header,
                           std::span<const std::string_view> first_edge,
                           std::string_view weight_column);

}  // namespace pmgpu::detail
