#include "formats/graphs/edge_list/edge_columns.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <regex>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/graphs/edge_list/edge_attributes.hpp"

namespace pmgpu::detail {
namespace {

std::string letters_of(std::string_view name) {
  std::string letters = to_lower(name.substr(0, name.find('(')));
  std::erase_if(letters,
                [](char c) { return std::string_view("_ -.:").find(c) != std::string::npos; });
  return letters;
}

std::vector<std::size_t> columns_like(Fields header,
                                      std::initializer_list<std::string_view> stems) {
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < header.size(); ++column) {
    const auto is_it = [&](std::string_view stem) {
      return stem == column_stem(header[column]) || stem == letters_of(header[column]);
    };
    if (std::ranges::any_of(stems, is_it)) columns.push_back(column);
  }
  return columns;
}

/// `role` is for the message.
std::size_t find_column(Fields header, std::string_view wanted, std::string_view role) {
  if (const auto number = parse_integer(wanted); number && *number >= 1) return *number - 1;
  std::string known;
  for (std::size_t column = 0; column < header.size(); ++column) {
    if (to_lower(header[column]) == to_lower(wanted)) return column;
    known += (known.empty() ? "" : ", ") + quote(header[column]);
  }
  fail(Errc::bad_input, "there is no {} column {}: give a number from 1, or {}", role,
       quote(wanted), known.empty() ? "a name if the file has a header" : "one of " + known);
}

/// The name of the column that goes with this one; empty if it is no first of a pair.
std::string partner_of(std::string letters) {
  if (letters == "u") return "v";
  for (const std::string_view thing : {"node", "vertex", "id", "user", "person", "author",
                                       "protein", "gene", "item", "name", "v"}) {
    if (!letters.starts_with(thing)) continue;
    const std::string rest = letters.substr(thing.size());
    if (rest != "1" && rest != "a" && rest != "1id") continue;
    ++letters[thing.size()];
    return letters;
  }
  return {};
}

/// A number with a currency, a unit or marks for its thousands: meant as a weight, and not read.
bool is_dressed_number(std::string_view field) {
  static const std::regex kDressed(
      R"(\(?[-+]?(−|\$|€|£|¥) ?-?[\d.,' ]*\d\)?|-?[\d.,' ]*\d( | )?(%|\$|€|£|¥|[kc]?m|mi|k?g|m?s|min|h))"
      R"(|-?\d{1,3}((,|'|’| | | )\d{3})+([.,]\d+)?|-?\d{1,3}(\.\d{3})+,\d+|\[-?[\d.]+\])");
  return field.size() <= 40 && std::regex_match(field.begin(), field.end(), kDressed);
}

}  // namespace

std::pair<std::string_view, std::string_view> EdgeColumns::ends_in(const TextRecord& edge,
                                                                   const LineReader& lines) const {
  if (edge[source].empty() || edge[target].empty()) {
    lines.refuse(fmt::format("an edge needs two vertex ids, and this line has {}",
                             edge.size == 1 ? "only " + quote(edge[0]) : "an empty one"));
  }
  return {edge[source], edge[target]};
}

std::optional<double> EdgeColumns::weight_in(const TextRecord& edge, char separator,
                                             const LineReader& lines) const {
  if (!weight) {
    if (!unused_weight || !parse_number(without_number_type(edge[*unused_weight]), separator))
      return {};
    lines.refuse(
        fmt::format("column {} holds a weight here, but not on the first edge's line; "
                    "add it there, or pass --weight-column none",
                    *unused_weight + 1));
  }
  const std::string_view text = edge[*weight];
  const auto number = parse_number(without_number_type(text), separator);
  if (number && std::isfinite(*number)) return number;
  lines.refuse(fmt::format(
      "the weight in column {} is {}; write it like 1234.5, or pass --weight-column none",
      *weight + 1, text.empty() ? "missing" : quote(text) + ", not a plain number"));
}

std::string column_stem(std::string_view name) {
  std::string letters = letters_of(name);
  for (const std::string_view suffix : {"id", "name", "node", "vertex"}) {
    if (letters.ends_with(suffix)) letters.resize(letters.size() - suffix.size());
  }
  return letters;
}

bool heads_row_numbers(std::string_view name) { return name.empty() || name == "Unnamed: 0"; }

std::optional<EdgeColumns> find_named_ends(Fields header) {
  const auto sources =
      columns_like(header, {"source", "src", "from", "origin", "startid", "startnode"});
  const auto targets = columns_like(
      header, {"target", "destination", "dest", "dst", "tgt", "to", "endid", "endnode"});
  if (sources.empty() || targets.empty()) return std::nullopt;
  // A name goes with a name, and an id with an id.
  const auto suffix = [&](std::size_t column) {
    return letters_of(header[column]).substr(column_stem(header[column]).size());
  };
  const auto alike = std::ranges::find(targets, suffix(sources[0]), suffix);
  return EdgeColumns{.source = sources[0], .target = alike != targets.end() ? *alike : targets[0]};
}

std::optional<EdgeColumns> find_paired_ends(Fields header) {
  for (std::size_t source = 0; source < header.size(); ++source) {
    const std::string partner = partner_of(letters_of(header[source]));
    if (partner.empty()) continue;
    const std::size_t target = std::ranges::find(header, partner, letters_of) - header.begin();
    if (target < header.size()) return EdgeColumns{.source = source, .target = target};
  }
  return std::nullopt;
}

std::optional<std::size_t> find_named_weight(Fields header) {
  const auto named =
      columns_like(header, {"weight", "weights", "weightfloat", "weightint", "weightdouble"});
  return named.empty() ? std::nullopt : std::optional(named[0]);
}

EdgeColumns choose_ends(Fields header, const GraphImportOptions& options) {
  if (!options.source_column.empty() || !options.target_column.empty()) {
    const EdgeColumns named{
        .source = find_column(header, options.source_column.empty() ? "1" : options.source_column,
                              "source"),
        .target = find_column(header, options.target_column.empty() ? "2" : options.target_column,
                              "target")};
    if (named.source != named.target) return named;
    fail(Errc::invalid_argument, "the source and the target cannot both be column {}",
         named.source + 1);
  }
  if (const auto ends = find_named_ends(header)) return *ends;
  if (const auto ends = find_paired_ends(header)) return *ends;
  const std::size_t first = header.size() > 2 && heads_row_numbers(header[0]) ? 1 : 0;
  return {.source = first, .target = first + 1, .ends_are_guessed = header.size() > first + 2};
}

EdgeColumns choose_columns(Fields header, const TextRecord& first_edge,
                           const GraphImportOptions& options) {
  EdgeColumns columns = choose_ends(header, options);
  if (options.weight_column == "none") return columns;
  if (!options.weight_column.empty()) {
    columns.weight = find_column(header, options.weight_column, "weight");
  } else {
    columns.weight = find_named_weight(header);
  }
  if (columns.weight == columns.source || columns.weight == columns.target) {
    fail(Errc::bad_input, "the weight column cannot be column {}, which holds vertex ids",
         columns.weight.value_or(0) + 1);
  }
  if (columns.weight) return columns;
  const std::size_t next = std::max(columns.source, columns.target) + 1;
  // ';' makes any decimal comma count as a number here; reading it may still find it ambiguous.
  const std::string_view field = without_number_type(first_edge[next]);
  const bool numeric = parse_number(field, ';') || is_dressed_number(field);
  (numeric ? columns.weight : columns.unused_weight) = next;
  columns.weight_is_guessed = numeric;
  return columns;
}

}  // namespace pmgpu::detail
