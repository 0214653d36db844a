#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/graphs/edge_list/comment_header.hpp"
#include "formats/graphs/edge_list/edge_columns.hpp"
#include "formats/graphs/edge_list/edge_doubts.hpp"
#include "formats/graphs/graph_readers.hpp"
#include "formats/graphs/plain_edges.hpp"

namespace pmgpu::detail {
namespace {

class NumberedEdgeReader {
 public:
  explicit NumberedEdgeReader(GraphInput& input) : input_(input), lines_(input.lines()) {}

  void read() {
    while (const auto line = lines_.next()) {
      if (!is_plain_ || doubts_.is_looking() || !take_plain_edge(*line)) take_line(*line);
    }
    if (!found_edge_ && headings_.size() > 1) {
      lines_.refuse(fmt::format(
          "the file ends with no edge; an edge starts with two vertex ids, and {}, unlike {}",
          kWhatIdsAre, quote(headings_.back().text)));
    }
  }

 private:
  struct Heading {
    std::uint64_t number;
    std::string text;
  };

  bool take_plain_edge(std::string_view line) {
    const auto edge = parse_plain_edge(line, columns_.weight.has_value());
    if (!edge || (edge->has_more && columns_.unused_weight)) return false;
    input_.add(edge->source, edge->target, edge->weight);
    return true;
  }

  void take_line(std::string_view line) {
    if (const auto comment = comment_in(line);
        comment && input_.comments().starts_a_comment(line)) {
      input_.read_comment(*comment);
      if (!found_edge_) last_comment_ = {lines_.number(), std::string(*comment)};
      return;
    }
    line = input_.without_attributes(line);
    const TextRecord& record = split_line(trim(line));
    if (record.width == 0) return;
    if (!found_edge_ && is_heading(record)) return take_heading(record, line);
    // Files that were joined end to end repeat their header.
    if (!headings_.empty() && line == headings_.back().text && !starts_with_ids(record)) return;
    // A quoted note in a further column may go on over several lines.
    const bool goes_on = tokeniser_.is_open() && separator() != kBlanks;
    take_edge(goes_on ? tokeniser_.split_whole(trim(line), separator(), lines_) : record);
  }

  const TextRecord& split_line(std::string_view line) {
    const TextRecord& record = tokeniser_.split(line, separator_of(line));
    // Tabs alone separate a spreadsheet's cells, but typed files mix them with spaces.
    const bool is_typed = separator() == '\t' && record[1].find(' ') != line.npos;
    return is_typed ? tokeniser_.split(line, kBlanks) : record;
  }

  /// Of the current line.
  [[nodiscard]] char separator() const { return tokeniser_.separator(); }

  static bool starts_with_ids(const TextRecord& record) {
    return decimal_id(record[0]) && decimal_id(record[1]);
  }

  [[nodiscard]] bool is_heading(const TextRecord& record) const {
    const std::optional<bool> header = input_.options().header;
    if (header == false) return false;
    return (header && headings_.empty()) || !starts_with_ids(record);
  }

  void take_heading(const TextRecord& record, std::string_view line) {
    if (record.size >= 2 && parse_number(record[0], separator())) {
      id_in(lines_, record[0]);
      // As in "2024 road network", more words make it a title.
      if (record.size == 2 || parse_number(record[2], separator())) id_in(lines_, record[1]);
    }
    input_.skip_title(
        line,
        fmt::format("no edge so far; an edge starts with two vertex ids, and {}", kWhatIdsAre));
    headings_.push_back({lines_.number(), std::string(line)});
  }

  // Skipping such a line as a title could drop an edge.
  void refuse_headings_like_edges(const TextRecord& edge) const {
    Tokeniser tokeniser(Syntax::numbers);
    for (std::size_t left = input_.options().header ? 0 : headings_.size(); left-- > 0;) {
      const Heading& heading = headings_[left];
      const TextRecord& fields = tokeniser.split(trim(heading.text), separator());
      if (fields.size != edge.size || fields.size < 2) continue;
      // A header, and what stands above that is no edge.
      if (!parse_integer(fields[0]) && !parse_integer(fields[1])) return;
      lines_.refuse_line(
          heading.number,
          fmt::format("{} is not a vertex id; {}. If the line is a title, start it with #",
                      quote(fields[parse_integer(fields[0]) ? 1 : 0]), kWhatIdsAre));
    }
  }

  [[nodiscard]] std::vector<std::string> header_above(const TextRecord& edge) const {
    if (headings_.empty())
      return header_in_comment(last_comment_, separator(), edge.width, input_.options(), lines_);
    Tokeniser tokeniser(Syntax::numbers);
    const TextRecord& heading = tokeniser.split(headings_.back().text, separator());
    const Fields names = heading.all();
    // A title or a sentence is no header.
    const bool fits = heading.size == edge.size || heading.width == edge.width;
    const bool is_header =
        separator() == kBlanks ? fits && !is_title_in_prose(names) : fits || find_named_ends(names);
    return {names.begin(), is_header ? names.end() : names.begin()};
  }

  void settle_columns(const TextRecord& edge) {
    refuse_headings_like_edges(edge);
    const std::vector<std::string> header = header_above(edge);
    columns_ = choose_columns(views_of(header), edge, input_.options());
    doubts_.look_at_columns(columns_, views_of(header), edge);
    is_plain_ = columns_.source == 0 && columns_.target == 1 && columns_.weight.value_or(2) == 2;
    found_edge_ = true;
  }

  void take_edge(const TextRecord& edge) {
    if (!found_edge_) settle_columns(edge);
    const auto [from, to] = columns_.ends_in(edge, lines_);
    doubts_.look_at_edge(columns_, edge, separator(), IdKind::integer);
    input_.add_numbered(from, to, columns_.weight_in(edge, separator(), lines_));
  }

  GraphInput& input_;
  LineReader& lines_;
  EdgeDoubts doubts_{input_};
  std::vector<Heading> headings_;
  Comment last_comment_;
  bool found_edge_ = false;
  EdgeColumns columns_;
  bool is_plain_ = false;  ///< whether parse_plain_edge() has the same columns
  Tokeniser tokeniser_{Syntax::numbers};
};

}  // namespace

void read_numbered_edges(GraphInput& input) { NumberedEdgeReader(input).read(); }

}  // namespace pmgpu::detail
