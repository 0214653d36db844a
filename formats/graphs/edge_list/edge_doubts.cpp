#include "formats/graphs/edge_list/edge_doubts.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

bool is_all_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == text.npos;
}

}  // namespace

void EdgeDoubts::doubt(Kind kind, std::string_view message) {
  if (!doubted_[kind]) input_.warn(input_.lines().number(), message);
  doubted_.set(kind);
}

void EdgeDoubts::look_at_columns(const EdgeColumns& columns, Fields header,
                                 const TextRecord& first_edge) {
  header_width_ = filled_count(header);
  first_width_ = first_edge.width;
  std::optional<std::size_t> other_numbers;
  for (std::size_t column = std::min(header_width_, first_width_); column-- > 0;) {
    if (column == columns.source || column == columns.target || column == columns.weight) continue;
    if (to_lower(first_edge[column]) == "undirected") input_.read_comment(first_edge[column]);
    if (!heads_row_numbers(header[column]) && parse_number(first_edge[column], ';'))
      other_numbers = column;
  }
  const auto name = [&](std::size_t column) {
    return column < header.size() ? quote(header[column]) : fmt::format("column {}", column + 1);
  };
  const bool doubts_weight =
      other_numbers && input_.wants_weights() && (!columns.weight || columns.weight_is_guessed);
  if (!columns.ends_are_guessed && !doubts_weight) return;
  doubt(columns_used,
        fmt::format("edges are read from {} to {}, with {} as their weight; --source-column, "
                    "--target-column and --weight-column change that",
                    name(columns.source), name(columns.target),
                    columns.weight ? name(*columns.weight) : "no column"));
}

void EdgeDoubts::look_at_edge(const EdgeColumns& columns, const TextRecord& edge, char separator,
                              IdKind ids) {
  if (columns.weight) look_at_weight(edge[*columns.weight], separator);
  if (input_.edges() >= kFirstEdges) return;
  look_at_width(edge.width);
  const GraphImportOptions& options = input_.options();
  if (separator == kBlanks && ids == IdKind::text && header_width_ == 0 && edge.size > 2 &&
      !columns.weight && (options.source_column + options.target_column).empty()) {
    look_at_words(edge.all());
  }
  if (options.ids != IdKind::automatic) return;
  for (const std::size_t end : {columns.source, columns.target}) look_at_vertex(edge[end], ids);
}

void EdgeDoubts::look_at_words(Fields edge) {
  if (parse_number(edge[2], kBlanks)) return;
  constexpr std::string_view kRemedy =
      "quote the names that hold blanks, or choose the vertices with --source-column and "
      "--target-column";
  further_words_.emplace(edge[2]);
  vertices_.emplace(edge[0]);
  vertices_.emplace(edge[1]);
  for (const std::string_view field : edge.first(3)) {
    const std::string word(field);
    if (!vertices_.contains(word) || !further_words_.contains(word)) continue;
    input_.lines().refuse(
        fmt::format("{} stands both among the vertices and after them; {}", quote(word), kRemedy));
  }
  doubt(words, fmt::format("the edge is read from {} to {}, without {}; if that is wrong, {}",
                           quote(edge[0]), quote(edge[1]), quote(edge[2]), kRemedy));
}

void EdgeDoubts::look_at_width(std::size_t fields) {
  if (header_width_ > 0 && fields > header_width_) {
    doubt(width, fmt::format("it has {} fields under {} names; row numbers call for "
                             "--source-column and --target-column, and a decimal comma for quotes",
                             fields, header_width_));
  } else if (header_width_ == 0 && (fields != first_width_ || fields > 4)) {
    doubt(width, fmt::format("it has {} fields, and is read as one edge; a line of neighbours "
                             "needs --format adjacency, and a dense matrix is not read",
                             fields));
  }
}

void EdgeDoubts::look_at_weight(std::string_view weight, char separator) {
  if (with_comma_.empty() && weight.find(',') != weight.npos && parse_number(weight, separator))
    with_comma_ = weight;
  const std::string_view digits = weight.substr(weight.starts_with('-') ? 1 : 0);
  const std::size_t point = digits.find('.');
  if (like_thousands_.empty() && point <= 3 && digits.size() == point + 4 && digits[0] != '0' &&
      is_all_digits(digits.substr(0, point)) && is_all_digits(digits.substr(point + 1))) {
    like_thousands_ = weight;
  }
  if (like_thousands_.empty()) return;
  if (!with_comma_.empty()) {
    input_.lines().refuse(
        fmt::format("the weights have {} and {}, whose point may mark thousands; save the file "
                    "without such marks, and with one kind of decimal mark",
                    quote(with_comma_), quote(like_thousands_)));
  }
  // Semicolons come from the countries that write a thousand as 1.000.
  if (separator == ';' && !doubted_[thousands]) {
    doubt(thousands, fmt::format("the point in {} is read as a decimal one; if it marks thousands, "
                                 "save the file without such marks",
                                 quote(like_thousands_)));
  }
}

void EdgeDoubts::require_one_spelling(std::string_view digits) {
  const std::string id = decimal_id(digits).value_or(std::string(digits));
  const std::string& first = spellings_.try_emplace(id, digits).first->second;
  if (first == digits) return;
  input_.lines().refuse(fmt::format(
      "{} and {} are one number; pass --ids integer if they are one vertex too, or else "
      "--ids text",
      quote(first), quote(digits)));
}

void EdgeDoubts::look_at_vertex(std::string_view vertex, IdKind ids) {
  if (ids == IdKind::integer && is_all_digits(vertex)) require_one_spelling(vertex);
  if (ids == IdKind::text) {
    if (vertex == "NA" || vertex == "NaN" || vertex == "NULL") {
      doubt(missing,
            fmt::format("{} is read as the name of a vertex, not as a missing one", quote(vertex)));
    }
  } else if (vertex.size() > 1 && vertex[0] == '0' && is_all_digits(vertex)) {
    doubt(zeros,
          fmt::format("ids such as {} are read as numbers; to keep their zeros, pass --ids text",
                      quote(vertex)));
  } else if (vertex.find("E+") != vertex.npos) {
    doubt(rounding,
          fmt::format("a spreadsheet may have rounded ids such as {}, and merged vertices",
                      quote(vertex)));
  }
}

}  // namespace pmgpu::detail
