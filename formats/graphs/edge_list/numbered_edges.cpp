#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/graphs/edge_list/comment_header.hpp"
#include "formats/graphs/edge_list/edge_columns.hpp"
#include "formats/graphs/edge_list/edge_doubts.hpp"
#include "formats/graphs/graph_readers.hpp"
#include "formats/text/fields.hpp"
#include "formats/text/quoting.hpp"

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
    split_line(line);
    if (filled_count(fields_) == 0) return;
    if (!found_edge_ && is_heading()) return take_heading(line);
    // A quoted note in a further column may go on over several lines.
    if (separator_ != kBlanks && std::count(line.begin(), line.end(), '"') % 2 == 1) {
      line = cells_.split_whole(line, separator_, lines_);
      split_line(line);
    }
    if (!found_edge_) settle_columns();
    // Files that were joined end to end repeat their header.
    if (headings_.empty() || line != headings_.back().text || starts_with_ids()) take_edge();
  }

  void split_line(std::string_view line) {
    line = trim(line);
    separator_ = separator_of(line);
    split(line, separator_, fields_);
    // Tabs alone separate a spreadsheet's cells, but typed files mix them with spaces.
    if (separator_ == '\t' && fields_.size() >= 2 && fields_[1].find(' ') != fields_[1].npos) {
      separator_ = kBlanks;
      split(line, separator_, fields_);
    }
  }

  [[nodiscard]] bool starts_with_ids() const {
    return fields_.size() >= 2 && decimal_id(fields_[0]) && decimal_id(fields_[1]);
  }

  [[nodiscard]] bool is_heading() const {
    const std::optional<bool> header = input_.options().header;
    if (header == false) return false;
    return (header && headings_.empty()) || !starts_with_ids();
  }

  void take_heading(std::string_view line) {
    if (fields_.size() >= 2 && parse_number(fields_[0], separator_)) {
      id_in(lines_, fields_[0]);
      // As in "2024 road network", more words make it a title.
      if (fields_.size() == 2 || parse_number(fields_[2], separator_)) id_in(lines_, fields_[1]);
    }
    input_.skip_title(
        line,
        fmt::format("no edge so far; an edge starts with two vertex ids, and {}", kWhatIdsAre));
    headings_.push_back({lines_.number(), std::string(line)});
  }

  // Skipping such a line as a title could drop an edge.
  void refuse_headings_like_edges() const {
    std::vector<std::string_view> fields;
    for (std::size_t left = input_.options().header ? 0 : headings_.size(); left-- > 0;) {
      const Heading& heading = headings_[left];
      split(trim(heading.text), separator_, fields);
      if (fields.size() != fields_.size() || fields.size() < 2) continue;
      // A header, and what stands above that is no edge.
      if (!parse_integer(fields[0]) && !parse_integer(fields[1])) return;
      lines_.refuse_line(
          heading.number,
          fmt::format("{} is not a vertex id; {}. If the line is a title, start it with #",
                      quote(fields[parse_integer(fields[0]) ? 1 : 0]), kWhatIdsAre));
    }
  }

  [[nodiscard]] std::vector<std::string> header_in_heading() const {
    std::vector<std::string_view> header;
    split(headings_.back().text, separator_, header);
    // A title or a sentence is no header.
    const bool fits =
        header.size() == fields_.size() || filled_count(header) == filled_count(fields_);
    const bool is_header = separator_ == kBlanks ? fits && !is_title_in_prose(header)
                                                 : fits || find_named_ends(header);
    return {header.begin(), is_header ? header.end() : header.begin()};
  }

  void settle_columns() {
    refuse_headings_like_edges();
    const std::vector<std::string> names =
        headings_.empty() ? header_in_comment(last_comment_, separator_, filled_count(fields_),
                                              input_.options(), lines_)
                          : header_in_heading();
    const std::vector<std::string_view> header(names.begin(), names.end());
    columns_ = choose_columns(header, fields_, input_.options());
    doubts_.look_at_columns(columns_, header, fields_);
    is_plain_ = columns_.source == 0 && columns_.target == 1 && columns_.weight.value_or(2) == 2;
    found_edge_ = true;
  }

  void take_edge() {
    const auto [from, to] = columns_.ends_in(fields_, lines_);
    doubts_.look_at_edge(columns_, fields_, separator_, IdKind::integer);
    input_.add_numbered(from, to, columns_.weight_in(fields_, separator_, lines_));
  }

  GraphInput& input_;
  LineReader& lines_;
  EdgeDoubts doubts_{input_};
  std::vector<Heading> headings_;
  Comment last_comment_;
  bool found_edge_ = false;
  EdgeColumns columns_;
  bool is_plain_ = false;  ///< whether parse_plain_edge() has the same columns
  char separator_ = 0;
  std::vector<std::string_view> fields_;
  Cells cells_;
};

}  // namespace

void read_numbered_edges(GraphInput& input) { NumberedEdgeReader(input).read(); }

}  // namespace pmgpu::detail
