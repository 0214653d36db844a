#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <pmgpu/graph_import.hpp>

#include "formats/text/tokeniser.hpp"

namespace pmgpu::detail {

/// Which fields of a line make the edge, counted from 0.
struct EdgeColumns {
  std::size_t source = 0;
  std::size_t target = 1;
  std::optional<std::size_t> weight;
  /// A column that would have been the weight had the first edge had a number there.
  std::optional<std::size_t> unused_weight;
  /// Whether they were taken by their place alone.
  bool ends_are_guessed = false;
  bool weight_is_guessed = false;

  /// These two refuse the current line if its fields do not fit.
  [[nodiscard]] std::pair<std::string_view, std::string_view> ends_in(
      const TextRecord& edge, const LineReader& lines) const;
  [[nodiscard]] std::optional<double> weight_in(const TextRecord& edge, char separator,
                                                const LineReader& lines) const;
};

/// "Source_ID", "source node" and ":source(Person)" all give "source".
std::string column_stem(std::string_view name);
/// What pandas and R write above their row numbers.
bool heads_row_numbers(std::string_view name);

/// If the header has names like "source" and "target".
std::optional<EdgeColumns> find_named_ends(Fields header);
/// Like "protein1" and "protein2", or "u" and "v", which could also be vertices.
std::optional<EdgeColumns> find_paired_ends(Fields header);
std::optional<std::size_t> find_named_weight(Fields header);

/// The header may have no fields.
EdgeColumns choose_ends(Fields header, const GraphImportOptions& options);
/// The weight too.
EdgeColumns choose_columns(Fields header, const TextRecord& first_edge,
                           const GraphImportOptions& options);

}  // namespace pmgpu::detail
