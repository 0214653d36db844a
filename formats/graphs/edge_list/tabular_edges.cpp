#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/graphs/edge_list/edge_attributes.hpp"
#include "formats/graphs/edge_list/edge_columns.hpp"
#include "formats/graphs/edge_list/edge_dialect.hpp"
#include "formats/graphs/edge_list/edge_doubts.hpp"
#include "formats/graphs/graph_readers.hpp"
#include "formats/graphs/plain_edges.hpp"

namespace pmgpu::detail {
namespace {

class TabularEdgeReader {
 public:
  TabularEdgeReader(GraphInput& input, const EdgeDialect& dialect)
      : input_(input),
        lines_(input.lines()),
        dialect_(dialect),
        header_(views_of(dialect.header)) {}

  void read() {
    while (const auto line = lines_.next()) {
      if (is_plain_ && !doubts_.is_looking() && take_plain_edge(*line)) continue;
      if (const auto comment = input_.comments().comment_in(*line, dialect_.separator)) {
        take_comment(*line, *comment);
      } else if (lines_.number() >= dialect_.first_edge_line) {
        const bool has_quotes = line->find('"') != line->npos;
        const std::string_view plain = input_.without_attributes(*line, dialect_.separator);
        take_edge(tokeniser_.split_whole(plain, dialect_.separator, lines_), has_quotes);
      } else if (tokeniser_.split(*line, dialect_.separator).width > 0 || tokeniser_.is_open()) {
        input_.skip_title(*line, "no edge so far; an edge starts with two names");
      }
    }
  }

 private:
  bool take_plain_edge(std::string_view line) {
    const auto edge = parse_plain_edge<std::string_view>(line, first_width_ == 3);
    if (!edge || edge->has_more || (!header_.empty() && edge->source == header_[0])) return false;
    const bool is_tab_for_blanks = edge->separator == '\t' && dialect_.separator == kBlanks;
    if (edge->separator != dialect_.separator && !is_tab_for_blanks) return false;
    input_.add_named(edge->source, edge->target, edge->weight);
    return true;
  }

  [[nodiscard]] std::string_view name_in(std::string_view field) const {
    std::string_view fault = fault_in_vertex_name(field);
    if (input_.options().ids != IdKind::text && starts_with_sheet_error(field)) {
      fault = "is what a spreadsheet shows for a failed formula; if it is meant, pass --ids text";
    }
    if (input_.options().ids != IdKind::text && (field == "->" || field == "--")) {
      fault = "looks like an arrow; an edge is two names with only a separator between";
    }
    if (!fault.empty()) lines_.refuse(fmt::format("the vertex name {} {}", quote(field), fault));
    return field;
  }

  // A hashtag looks just like a comment.
  void take_comment(std::string_view line, std::string_view comment) {
    input_.read_comment(comment);
    if (lines_.number() >= dialect_.first_edge_line &&
        input_.comments().is_in_doubt(line, dialect_.separator) && is_like_the_edges(line)) {
      CommentMarks::refuse_doubt(lines_, line, "an edge");
    }
  }

  bool is_like_the_edges(std::string_view line) {
    EdgeAttributes attributes;
    const TextRecord& edge =
        tokeniser_.split(attributes.simplify(line, dialect_.separator), dialect_.separator);
    const TextRecord first = dialect_.edges.empty() ? TextRecord{} : dialect_.edges[0];
    const bool may_end_early = dialect_.separator != kBlanks && edge.width <= header_.size();
    if (!may_end_early && edge.width != (columns_ ? first_width_ : first.width)) return false;
    const EdgeColumns columns =
        columns_ ? *columns_ : choose_columns(header_, first, input_.options());
    const auto is_vertex = [&](std::size_t column) {
      return column < edge.width && (dialect_.ids != IdKind::integer || decimal_id(edge[column]));
    };
    return is_vertex(columns.source) && is_vertex(columns.target) &&
           (!columns.weight || parse_number(edge[*columns.weight], ';'));
  }

  /// As in `f(0, 1) f(1, 1)`, whose first two fields are halves of one name.
  void refuse_split_brackets(const EdgeColumns& columns, Fields fields) const {
    const auto surplus = [](std::string_view field) {
      const auto count = [&](char c) { return std::ranges::count(field, c); };
      return count('(') + count('[') + count('{') - count(')') - count(']') - count('}');
    };
    for (std::size_t at = 0; at <= std::max(columns.source, columns.target); ++at) {
      if (surplus(fields[at]) <= 0 || fields[at].ends_with('(')) continue;
      const auto rest = fields.subspan(at + 1);
      const auto end = std::ranges::find_if(rest, [&](auto field) { return surplus(field) < 0; });
      if (end == rest.end()) continue;
      lines_.refuse(fmt::format(
          "a bracket opens in {} and closes in {}; quote a name that holds the separator, or "
          "write the file with another one",
          quote(fields[at]), quote(*end)));
    }
  }

  void take_edge(const TextRecord& edge, bool has_quotes) {
    // Files that were joined end to end repeat their header.
    if (edge.width == 0 || std::ranges::equal(edge.filled(), header_)) return;
    const EdgeColumns& columns = columns_ ? *columns_ : settle_columns(edge);
    const auto [source, target] = columns.ends_in(edge, lines_);
    // A separator inside a name would shift the columns unseen.
    if (dialect_.separator == kBlanks ? edge.width != first_width_
                                      : !header_.empty() && edge.width > widest_) {
      lines_.refuse(fmt::format(
          "it has {} fields, and the first line has {}; quote a name that holds the separator",
          edge.width, dialect_.separator == kBlanks ? first_width_ : widest_));
    }
    if (!has_quotes) refuse_split_brackets(columns, edge.all());
    const std::optional<double> weight = columns.weight_in(edge, dialect_.separator, lines_);
    doubts_.look_at_edge(columns, edge, dialect_.separator, dialect_.ids);
    if (dialect_.ids == IdKind::integer) return input_.add_numbered(source, target, weight);
    input_.add_named(name_in(source), name_in(target), weight);
  }

  void doubt_header(std::string_view null) {
    const std::string doubt = fmt::format(
        "{} above numbers may name a column or be a missing number; pass --header yes if the line "
        "is a header, or --header no if it is an edge",
        quote(null));
    const std::uint64_t line = dialect_.first_edge_line - 1;
    // Unlike NA and NULL, it is an everyday word.
    if (null != "None") lines_.refuse_line(line, doubt);
    input_.warn(line, doubt);
  }

  const EdgeColumns& settle_columns(const TextRecord& edge) {
    if (!dialect_.null_in_header.empty()) doubt_header(dialect_.null_in_header);
    first_width_ = edge.width;
    widest_ = std::max(first_width_, header_.size());
    if (dialect_.first_edge_is_odd) {
      input_.warn(lines_.number(), "read as an edge; if it names the columns, pass --header yes");
    }
    const EdgeColumns& columns = columns_.emplace(choose_columns(header_, edge, input_.options()));
    doubts_.look_at_columns(columns, header_, edge);
    is_plain_ = dialect_.ids != IdKind::integer && columns.source == 0 && columns.target == 1 &&
                columns.weight.value_or(2) == 2 && first_width_ == (columns.weight ? 3 : 2);
    return columns;
  }

  GraphInput& input_;
  LineReader& lines_;
  EdgeDoubts doubts_{input_};
  const EdgeDialect& dialect_;
  std::vector<std::string_view> header_;
  Tokeniser tokeniser_{Syntax::names};
  std::optional<EdgeColumns> columns_;
  std::size_t first_width_ = 0;
  std::size_t widest_ = 0;
  bool is_plain_ = false;  ///< whether parse_plain_edge() has the same columns
};

}  // namespace

void read_tabular_edges(GraphInput& input, const EdgeDialect& dialect) {
  TabularEdgeReader(input, dialect).read();
}

}  // namespace pmgpu::detail
