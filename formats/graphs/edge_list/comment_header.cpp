#include "formats/graphs/edge_list/comment_header.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/graphs/edge_list/edge_columns.hpp"
#include "formats/text/tokeniser.hpp"

namespace pmgpu::detail {
namespace {

/// `list` has a blank before and after each word.
bool is_among(std::string_view list, std::string_view word) {
  return list.find(' ' + to_lower(word) + ' ') != list.npos;
}

bool is_usual_column(std::string_view name) {
  return name.size() == 1 || column_stem(name).empty() ||
         is_among(
             " idx index row key type kind label layer year month day date time timestamp "
             "weight weights count score sign cost length distance ",
             column_stem(name));
}

bool is_word_of_prose(std::string_view word) {
  const bool has_letter =
      std::ranges::any_of(word, [](unsigned char c) { return std::isalpha(c) != 0 || c >= 0x80; });
  return !has_letter || word.front() == '(' ||
         std::string_view(":,.;").find(word.back()) != word.npos ||
         is_among(
             " an and are as at between by column columns each edges fields for format has have "
             "header in is its line lines list of on optional or per the their then this with ",
             word);
}

bool is_prose(Fields words) {
  if (std::ranges::any_of(words, is_word_of_prose)) return true;
  if (std::set(words.begin(), words.end()).size() < words.size()) return true;
  // "to" is a column beside "from", and a preposition in "source to target" or "from here to
  // there".
  const auto from = std::ranges::find(words, "from", to_lower);
  const auto to = std::ranges::find(words, "to", to_lower);
  if (from == words.end() || to == words.end()) return from != to;
  return !std::all_of(std::min(from, to) + 1, std::max(from, to), [](std::string_view word) {
    return word.size() > 1 && !column_stem(word).empty() && is_usual_column(word);
  });
}

bool has_word_of_prose(std::string_view cell) {
  Tokeniser tokeniser(Syntax::numbers);
  const Fields words = tokeniser.split(cell, kBlanks).all();
  return words.size() > 1 && std::ranges::any_of(words, is_word_of_prose);
}

bool names_a_column(const GraphImportOptions& options) {
  const auto is_name = [](const std::string& column) {
    return !column.empty() && column != "none" && !parse_integer(column);
  };
  return is_name(options.source_column) || is_name(options.target_column) ||
         is_name(options.weight_column);
}

/// Whether the names before the last column that is used could be nothing else.
bool is_surely_a_header(Fields names, const std::optional<EdgeColumns>& ends, std::size_t last,
                        char separator) {
  if (separator != kBlanks) return std::ranges::none_of(names.first(last), has_word_of_prose);
  // "edge weight" may be one name, and so the words one too many.
  if (ends && std::max(ends->source, ends->target) == 1)
    return !is_among(" edge link arc ", names[last - 1]);
  for (std::size_t column = 0; column < last; ++column) {
    const bool is_end = ends && (column == ends->source || column == ends->target);
    if (!is_end && !is_usual_column(names[column])) return false;
  }
  return true;
}

}  // namespace

bool is_title_in_prose(Fields words) {
  // Past the vertices, a header may have any names, such as "in" or "2024".
  if (const auto ends = find_named_ends(words))
    return is_prose(words.first(std::max(ends->source, ends->target) + 1));
  const auto weight = find_named_weight(words);
  return weight && is_prose(*weight < 2 ? words : words.first(*weight));
}

std::vector<std::string> header_in_comment(const Comment& comment, char separator,
                                           std::size_t width, const GraphImportOptions& options,
                                           const LineReader& lines) {
  Tokeniser tokeniser(Syntax::names);
  const Fields names = tokeniser.split(comment.text, separator).filled();
  if (tokeniser.is_open()) return {};
  const auto named = find_named_ends(names);
  if (names.size() != width && (separator == kBlanks || !named || names.size() > width)) return {};
  std::vector<std::string> header(names.begin(), names.end());
  const auto ends = named ? named : find_paired_ends(names);
  if (options.header == true && !ends && !comment.touches_mark) return {};
  if (names_a_column(options)) return header;
  if (options.header == false || (separator == kBlanks && is_prose(names))) return {};
  if (options.header == true) return header;

  const std::size_t weight = find_named_weight(names).value_or(0);
  if (!ends && weight <= 2) return {};
  const std::size_t last = ends ? std::max({ends->source, ends->target, weight}) : weight;
  if (is_surely_a_header(names, ends, last, separator)) return header;
  if (!(options.source_column + options.target_column + options.weight_column).empty()) return {};
  lines.refuse_line(
      comment.line,
      fmt::format(
          "the comment {} may name the columns, or only speak of them; pass --header yes or no, "
          "or choose them with --source-column, --target-column and --weight-column",
          quote(comment.text)));
}

}  // namespace pmgpu::detail
