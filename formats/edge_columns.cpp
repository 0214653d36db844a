#include "formats/edge_columns.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <string>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/fields.hpp"

namespace pmgpu::detail {
namespace {

using Header = std::span<const std::string_view>;

/// "Source_ID", "source node" and "source" all give "source".
std::string stem(std::string_view name) {
  std::string letters = to_lower(name);
  std::erase_if(letters, [](char c) { return c == '_' || c == ' ' || c == '-' || c == '.'; });
  for (const std::string_view suffix : {"id", "name", "node", "vertex"}) {
    if (letters.ends_with(suffix)) letters.resize(letters.size() - suffix.size());
  }
  return letters;
}

std::optional<std::size_t> find_stem(Header header, std::initializer_list<std::string_view> stems) {
  for (std::size_t column = 0; column < header.size(); ++column) {
    if (std::find(stems.begin(), stems.end(), stem(header[column])) != stems.end()) return column;
  }
  return std::nullopt;
}

std::size_t find_weight(Header header, std::string_view wanted) {
  if (const auto number = parse_integer(wanted); number && *number >= 1) return *number - 1;
  std::string known;
  for (std::size_t column = 0; column < header.size(); ++column) {
    if (to_lower(header[column]) == to_lower(wanted)) return column;
    known += (known.empty() ? "" : ", ") + quote(header[column]);
  }
  fail(Errc::bad_input, "there is no weight column {}: give a number from 1, \"none\", or {}",
       quote(wanted), known.empty() ? "a name if the file has a header" : "one of " + known);
}

std::string_view field_at(std::span<const std::string_view> fields, std::size_t column) {
  return column < fields.size() ? fields[column] : std::string_view();
}

}  // namespace

std::pair<std::string_view, std::string_view> EdgeColumns::ends_in(
    std::span<const std::string_view> fields, const LineReader& lines) const {
  if (field_at(fields, source).empty() || field_at(fields, target).empty()) {
    lines.refuse(fmt::format("an edge needs two vertex ids, and this line has {}",
                             fields.size() == 1 ? "only " + quote(fields[0]) : "an empty one"));
  }
  return {fields[source], fields[target]};
}

std::optional<double> EdgeColumns::weight_in(std::span<const std::string_view> fields,
                                             char separator, const LineReader& lines) const {
  if (!weight) {
    if (!unused_weight || !parse_number(field_at(fields, *unused_weight), separator)) return {};
    lines.refuse(
        fmt::format("column {} holds a weight here, but not on the first edge's line; "
                    "add it there, or pass --weight-column none",
                    *unused_weight + 1));
  }
  const std::string_view text = field_at(fields, *weight);
  const auto number = parse_number(text, separator);
  if (number && std::isfinite(*number)) return number;
  lines.refuse(fmt::format(
      "the weight in column {} is {}; write it like 1234.5, or pass --weight-column none",
      *weight + 1, text.empty() ? "missing" : quote(text) + ", not a plain number"));
}

std::optional<EdgeColumns> find_named_ends(Header header) {
  const auto source = find_stem(header, {"source", "src", "from", "origin"});
  const auto target = find_stem(header, {"target", "destination", "dest", "dst", "tgt", "to"});
  if (!source || !target) return std::nullopt;
  return EdgeColumns{.source = *source, .target = *target};
}

EdgeColumns choose_columns(Header header, std::span<const std::string_view> first_edge,
                           std::string_view weight_column) {
  EdgeColumns columns;
  if (const auto ends = find_named_ends(header)) {
    columns = *ends;
  } else if (header.size() > 2 && header.front().empty()) {
    columns = {.source = 1, .target = 2};  // pandas and R write row numbers under an empty name
  }

  if (weight_column == "none") return columns;
  columns.weight = weight_column.empty() ? find_stem(header, {"weight", "weights"})
                                         : find_weight(header, weight_column);
  if (columns.weight == columns.source || columns.weight == columns.target) {
    fail(Errc::bad_input, "the weight column cannot be column {}, which holds vertex ids",
         columns.weight.value_or(0) + 1);
  }
  if (columns.weight) return columns;
  const std::size_t next = std::max(columns.source, columns.target) + 1;
  // ';' makes any decimal comma count as a number here; reading it may still find it ambiguous.
  const bool numeric = next < first_edge.size() && parse_number(first_edge[next], ';');
  (numeric ? columns.weight : columns.unused_weight) = next;
  return columns;
}

}  // namespace pmgpu::detail
