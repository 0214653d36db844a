#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/cells.hpp"
#include "formats/fields.hpp"
#include "formats/graph_readers.hpp"

namespace pmgpu::detail {
namespace {

void read_vertex_ids(LineReader& lines, GraphInput& input) {
  std::vector<std::string_view> fields;
  bool may_be_header = true;
  while (const auto line = lines.next()) {
    if (comment_in(*line)) continue;
    split_any(*line, fields);
    if (filled_count(fields) == 0) continue;
    if (std::exchange(may_be_header, false) && !parse_number(fields[0], kBlanks)) continue;
    if (const auto id = parse_integer(fields[0])) {
      input.add_vertex(*id);
    } else if (const auto name = decimal_id(fields[0])) {
      input.add_named_vertex(*name);
    } else {
      lines.refuse(fmt::format("{} is not a vertex id; the edges have integers", quote(fields[0])));
    }
  }
}

bool is_column_name(std::string_view field) {
  constexpr std::array<std::string_view, 6> kNames{"id", "name", "node", "vertex", "label", "code"};
  return std::ranges::find(kNames, to_lower(field)) != kNames.end();
}

/// Blanks are part of a name here, since a line need not have a second field.
void read_vertex_names(LineReader& lines, GraphInput& input) {
  Cells cells;
  std::optional<char> separator;
  while (const auto line = lines.next()) {
    if (!trim(*line).starts_with('"') && comment_in(*line)) continue;
    if (trim(*line).empty()) continue;
    const bool is_first = !separator;
    for (const char mark : {',', ';', '|', '\t'}) {
      if (is_first && (mark == '\t' || (cells.split(*line, mark) && cells.fields().size() > 1))) {
        separator = separator.value_or(mark);
      }
    }
    cells.split_whole(*line, separator.value_or('\t'), lines);
    const std::string_view name = cells.fields()[0];
    if (filled_count(cells.fields()) == 0 || (is_first && is_column_name(name))) continue;
    if (const std::string_view fault = fault_in_vertex_name(name); !fault.empty()) {
      lines.refuse(fmt::format("the vertex name {} {}", quote(name), fault));
    }
    input.add_named_vertex(name);
  }
}

}  // namespace

void read_vertex_list(const std::filesystem::path& file, GraphInput& input) {
  LineReader lines(file);
  const bool has_names = input.has_names() || input.options().ids == IdKind::text;
  has_names ? read_vertex_names(lines, input) : read_vertex_ids(lines, input);
}

}  // namespace pmgpu::detail
