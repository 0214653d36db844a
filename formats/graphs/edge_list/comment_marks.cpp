#include "formats/graphs/edge_list/comment_marks.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/graphs/edge_list/edge_columns.hpp"
#include "formats/graphs/vertex_list.hpp"
#include "formats/text/tokeniser.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::string_view kMarks = "#%/";

/// Whether a line that starts like a comment has the names of an edge, or of a vertex.
bool may_hold_names(std::string_view line, std::optional<char> separator) {
  if (CommentMarks::mark_of_name(trim(line)) == 0) return false;
  const std::string_view text = comment_in(line).value_or("");
  if (!separator) return !names_a_vertex_column(text.substr(0, text.find_first_of("\t,;|")));
  Tokeniser tokeniser(Syntax::names);
  const Fields names = tokeniser.split(text, *separator).filled();
  return !tokeniser.is_open() && names.size() >= 2 && !find_named_ends(names) &&
         !find_paired_ends(names);
}

}  // namespace

std::optional<std::string_view> comment_among_names(std::string_view line, char separator) {
  const auto comment = comment_in(line);
  if (!comment || !trim(line).starts_with('"')) return comment;
  Tokeniser tokeniser(Syntax::names);
  return tokeniser.split(line, separator).width > 1 && !tokeniser.is_open() ? std::nullopt
                                                                            : comment;
}

CommentMarks::CommentMarks(std::string_view given) : are_given_(!given.empty()) {
  if (given != "none" && given.find_first_not_of(kMarks) != given.npos) {
    fail(Errc::invalid_argument, "comments start with some of #, % and //, or none, and not {}",
         quote(given));
  }
  for (const char mark : kMarks) {
    if (are_given_ && given.find(mark) == given.npos) allow_in_names(mark);
  }
}

char CommentMarks::mark_of_name(std::string_view text) {
  if (text.starts_with('"') || !detail::comment_in(text)) return 0;
  const std::size_t first = text.find_first_not_of(text[0]);
  return first != text.npos && text[first] != ' ' && text[first] != '\t' ? text[0] : '\0';
}

bool CommentMarks::starts_a_comment(std::string_view line) const {
  return in_names_.find(trim(line)[0]) == std::string::npos;
}

std::optional<std::string_view> CommentMarks::comment_in(std::string_view line,
                                                         std::optional<char> separator) const {
  if (!separator && trim(line).starts_with('"')) return std::nullopt;
  const auto comment = comment_among_names(line, separator.value_or(kBlanks));
  if (!comment || starts_a_comment(line)) return comment;
  return are_given_ || may_hold_names(line, separator) ? std::nullopt : comment;
}

bool CommentMarks::is_in_doubt(std::string_view line, std::optional<char> separator) const {
  return !are_given_ && may_hold_names(line, separator);
}

void CommentMarks::refuse_doubt(const LineReader& lines, std::string_view line,
                                std::string_view other) {
  const char mark = trim(line)[0];
  lines.refuse(fmt::format(
      "{} could be a comment or {}; pass --comments '{}' to skip such lines, or --comments {} to "
      "read them",
      quote(line), other, mark == '/' ? "//" : std::string(1, mark), mark == '#' ? "none" : "'#'"));
}

}  // namespace pmgpu::detail
