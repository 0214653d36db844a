#include "formats/graphs/vertex_list.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/graphs/edge_list/edge_columns.hpp"
#include "formats/text/sample.hpp"

namespace pmgpu::detail {
namespace {

/// Blanks are part of a name here, and so is a mark that some lines lack: none needs a second
/// field.
char separator_of_names(const LineReader& lines) {
  const auto sample_with = [&](char mark) {
    std::vector<std::string> names;
    for (const std::string_view line : lines.first_lines())
      names.emplace_back(comment_among_names(line, mark) ? "" : line);
    return Sample(std::move(names), mark);
  };
  return choose_separator(",;|", Parting::nearly_all_lines, sample_with).value_or('\t');
}

/// As pandas writes them. Otherwise a tab before a number only indents it.
bool has_row_numbers_and_tabs(const LineReader& lines) {
  std::vector<std::string> kept;
  for (const std::string_view line : lines.first_lines())
    kept.emplace_back(comment_in(line) ? "" : line);
  const Sample sample(std::move(kept), '\t');
  const TextRecords rows = sample.rows();
  if (rows.size() < 2 || rows[0].size != rows[1].size || rows[1][0].empty()) return false;
  // A column that was given no name is called 0.
  return heads_row_numbers(rows[0][0]) && (rows[0][1] == "0" || !parse_number(rows[0][1], '\t'));
}

/// The separator, if the rows start with a number that has no heading. R gives its row names none,
/// and between blanks that of pandas looks like an indent.
std::optional<char> separator_after_row_numbers(const LineReader& lines) {
  std::vector<std::string_view> first = lines.first_lines();
  std::erase_if(first,
                [](std::string_view line) { return trim(line).empty() || comment_in(line); });
  if (first.size() < 2) return std::nullopt;
  const char separator = separator_of(first[1]);
  const Sample sample({std::string(trim(first[0])), std::string(first[1])}, separator);
  const TextRecords rows = sample.rows();
  if (rows.size() < 2 || rows[1].size != rows[0].size + 1 || !parse_integer(rows[1][0]))
    return std::nullopt;
  const std::string_view heading = rows[0][0];
  const bool is_from_r = rows[1].is_quoted(0)
                             ? rows[0].is_quoted(0)
                             : rows[1][0] == "1" && (heading == "x" || heading == "V1");
  if (is_from_r || (first[0].starts_with(' ') && first[1].starts_with("0 "))) return separator;
  if (rows[1][0] == "1" && parse_integer(rows[1][1]) && names_a_vertex_column(heading)) {
    fail(Errc::bad_input,
         "{}: the header {} lacks one name, so the first column could be row numbers or the "
         "vertices; name every column",
         quote(lines.name()), quote(first[0]));
  }
  return std::nullopt;
}

class VertexListReader {
 public:
  VertexListReader(const std::filesystem::path& file, GraphInput& input)
      : input_(input),
        lines_(file, input.options().encoding),
        has_names_(input.has_names() || input.options().ids == IdKind::text),
        tokeniser_(has_names_ ? Syntax::names : Syntax::numbers) {}

  void read() {
    const std::optional<char> after_row_numbers = separator_after_row_numbers(lines_);
    if (after_row_numbers) column_ = 1;
    const char separator =
        after_row_numbers.value_or(has_names_ ? separator_of_names(lines_) : '\t');
    const bool has_one_separator = column_ == 1 || has_names_ || has_row_numbers_and_tabs(lines_);
    for (bool is_first = true; const auto line = lines_.next();) {
      if (is_comment(*line)) continue;
      const std::string first(is_first ? *line : "");  // which further lines may overwrite
      const TextRecord& record = has_one_separator
                                     ? tokeniser_.split_whole(*line, separator, lines_)
                                     : tokeniser_.split_any(*line);
      if (record.width == 0) continue;
      if (!std::exchange(is_first, false) || !take_header(record, first))
        take_vertex(record[column_]);
    }
  }

 private:
  [[nodiscard]] bool is_comment(std::string_view line) const {
    if (!has_names_) return comment_in(line) && input_.comments().starts_a_comment(line);
    if (!input_.comments().comment_in(line, std::nullopt)) return false;
    if (!input_.comments().is_in_doubt(line, std::nullopt)) return true;
    CommentMarks::refuse_doubt(lines_, line, "a vertex");
  }

  bool take_header(const TextRecord& record, std::string_view line) {
    if (column_ == 1 || (heads_row_numbers(record[0]) && record.size > 1)) {
      column_ = 1;
    } else if (has_names_ ? !names_a_vertex_column(record[0])
                          : parse_number(record[0], kBlanks).has_value()) {
      return false;
    }
    input_.warn(lines_, fmt::format("skipped {} as a header", quote(line)));
    return true;
  }

  void take_vertex(std::string_view field) {
    if (has_names_) {
      if (const std::string_view fault = fault_in_vertex_name(field); !fault.empty()) {
        lines_.refuse(fmt::format("the vertex name {} {}", quote(field), fault));
      }
      input_.add_named_vertex(field);
    } else if (const auto id = parse_integer(field)) {
      input_.add_vertex(*id);
    } else if (const auto name = decimal_id(field)) {
      input_.add_named_vertex(*name);
    } else {
      lines_.refuse(fmt::format("{} is not a vertex id; the edges have integers", quote(field)));
    }
  }

  GraphInput& input_;
  LineReader lines_;
  bool has_names_;
  std::size_t column_ = 0;
  Tokeniser tokeniser_;
};

}  // namespace

bool names_a_vertex_column(std::string_view field) {
  const std::string stem = column_stem(field);
  const bool has_letters =
      std::ranges::any_of(field, [](unsigned char c) { return std::isalpha(c) != 0; });
  return (stem.empty() && has_letters) || stem == "label" || stem == "code" ||
         field.find(":ID") != field.npos;
}

void read_vertex_list(const std::filesystem::path& file, GraphInput& input) {
  VertexListReader(file, input).read();
}

}  // namespace pmgpu::detail
