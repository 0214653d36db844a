#include "formats/edge_list.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/fields.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::size_t kEdgesPerBatch = 1U << 16U;
constexpr std::size_t kMostHeadings = 20;
constexpr std::string_view kWhatIdsAre = "ids are whole numbers that fit 64 signed bits";

bool all_empty(const std::vector<std::string_view>& fields) {
  return std::all_of(fields.begin(), fields.end(), [](auto field) { return field.empty(); });
}

std::int64_t id_in(const LineReader& lines, std::string_view field) {
  if (const auto id = parse_integer(field)) return *id;
  lines.refuse(fmt::format("{} is not a vertex id; {}", quote(field), kWhatIdsAre));
}

}  // namespace

void EdgeListReader::take_comment(std::string_view comment) {
  const std::string lower = to_lower(comment);
  // "sym" is how KONECT says it.
  const bool says_so = lower.find("undirected") != lower.npos || lower.starts_with("sym ");
  if (says_so && !undirected_) undirected_ = lines_.number();
  last_comment_ = comment;
}

void EdgeListReader::split_line(std::string_view line) {
  if (cell_separator_ && line.find(*cell_separator_) != line.npos) {
    separator_ = *cell_separator_;
    split(line, separator_, fields_);
    return;
  }
  line = trim(line);
  separator_ = separator_of(line);
  split(line, separator_, fields_);
  // Tabs alone separate a spreadsheet's cells, but typed files mix them with spaces.
  if (separator_ == '\t' && fields_.size() >= 2 && fields_[1].find(' ') != fields_[1].npos) {
    separator_ = kBlanks;
    split(line, separator_, fields_);
  }
}

bool EdgeListReader::starts_with_ids() const {
  return fields_.size() >= 2 && parse_integer(fields_[0]) && parse_integer(fields_[1]);
}

void EdgeListReader::take_heading(std::string_view line) {
  if (fields_.size() >= 2 && parse_number(fields_[0], separator_)) {
    id_in(lines_, fields_[0]);
    id_in(lines_, fields_[1]);
  }
  if (headings_.size() == kMostHeadings) {
    lines_.refuse(
        fmt::format("no edge so far; an edge starts with two vertex ids, and {}, unlike {}",
                    kWhatIdsAre, quote(line)));
  }
  headings_.push_back({lines_.number(), std::string(line)});
  // Only a title has "from" and "to" among words that blanks separate.
  if (separator_ == kBlanks) return;
  split(line, separator_, fields_);
  const auto ends = find_named_ends(fields_);
  if (ends && std::max(ends->source, ends->target) > 1) cell_separator_ = separator_;
}

// Skipping such a line as a title could drop an edge.
void EdgeListReader::refuse_headings_like_edges() const {
  std::vector<std::string_view> fields;
  for (std::size_t left = headings_.size(); left-- > 0;) {
    const Heading& heading = headings_[left];
    split(trim(heading.text), separator_, fields);
    if (fields.size() != fields_.size()) continue;
    if (!parse_integer(fields[1])) return;  // a header, and what stands above that is no edge
    lines_.refuse_line(heading.number,
                       fmt::format("{} is not a vertex id; {}. If the line is a title, start it "
                                   "with #",
                                   quote(fields[0]), kWhatIdsAre));
  }
}

void EdgeListReader::settle_columns(std::string_view first_edge) {
  refuse_headings_like_edges();
  std::vector<std::string_view> header;
  split(headings_.empty() ? last_comment_ : headings_.back().text, separator_, header);
  // R's write.table quotes its row numbers and gives them no name at all.
  if (header.size() + 1 == fields_.size() && first_edge.starts_with('"') && !headings_.empty()) {
    header.insert(header.begin(), "");
  }
  const auto filled = [](const std::vector<std::string_view>& fields) {
    return std::find_if(fields.rbegin(), fields.rend(), [](auto f) { return !f.empty(); }).base() -
           fields.begin();
  };
  // A title or a sentence is no header.
  const bool fits = header.size() == fields_.size() || filled(header) == filled(fields_);
  if (!fits && (separator_ == kBlanks || !find_named_ends(header))) header.clear();
  columns_ = choose_columns(header, fields_, weight_column_);
  found_edge_ = true;
}

void EdgeListReader::take_edge(EdgeBatch& batch) const {
  const auto field = [&](std::size_t column) {
    return column < fields_.size() ? fields_[column] : std::string_view();
  };
  if (field(columns_.source).empty() || field(columns_.target).empty()) {
    lines_.refuse(fmt::format("an edge needs two vertex ids, and this line has {}",
                              fields_.size() == 1 ? "only " + quote(fields_[0]) : "an empty one"));
  }
  batch.sources.push_back(id_in(lines_, field(columns_.source)));
  batch.targets.push_back(id_in(lines_, field(columns_.target)));

  if (columns_.weight) {
    const std::string_view text = field(*columns_.weight);
    const auto weight = parse_number(text, separator_);
    if (!weight || !std::isfinite(*weight)) {
      lines_.refuse(fmt::format(
          "the weight in column {} is {}; write it like 1234.5, or pass --weight-column none",
          *columns_.weight + 1, text.empty() ? "missing" : quote(text) + ", not a plain number"));
    }
    batch.weights.push_back(*weight);
  } else if (const auto column = columns_.unused_weight;
             column && *column < fields_.size() && parse_number(fields_[*column], separator_)) {
    lines_.refuse(
        fmt::format("column {} holds a weight here, but not on the first edge's line; "
                    "add it there, or pass --weight-column none",
                    *column + 1));
  }
}

bool EdgeListReader::read(EdgeBatch& batch) {
  batch.sources.clear();
  batch.targets.clear();
  batch.weights.clear();
  while (batch.sources.size() < kEdgesPerBatch) {
    const auto line = lines_.next();
    if (!line) break;
    if (const auto comment = comment_in(*line)) {
      take_comment(*comment);
      continue;
    }
    split_line(*line);
    if (all_empty(fields_)) continue;
    if (!found_edge_ && !cell_separator_ && !starts_with_ids()) {
      take_heading(*line);
      continue;
    }
    if (!found_edge_) settle_columns(*line);
    // Files that were joined end to end repeat their header.
    if (headings_.empty() || *line != headings_.back().text) take_edge(batch);
  }
  if (!found_edge_ && headings_.size() > 1) {
    lines_.refuse(
        fmt::format("the file ends with no edge; an edge starts with two vertex ids, and "
                    "{}, unlike {}",
                    kWhatIdsAre, quote(headings_.back().text)));
  }
  return !batch.sources.empty();
}

std::vector<std::string> EdgeListReader::warnings() const {
  std::vector<std::string> all;
  all.reserve(headings_.size());
  for (const Heading& heading : headings_) {
    all.push_back(fmt::format("{}, line {}: skipped {} as a title or header", quote(lines_.name()),
                              heading.number, quote(heading.text)));
  }
  return all;
}

std::vector<std::int64_t> read_vertex_list(LineReader& lines) {
  std::vector<std::int64_t> ids;
  std::vector<std::string_view> fields;
  bool may_be_header = true;
  while (const auto line = lines.next()) {
    if (comment_in(*line)) continue;
    split(trim(*line), separator_of(*line), fields);
    if (all_empty(fields)) continue;
    if (std::exchange(may_be_header, false) && !parse_number(fields[0], kBlanks)) continue;
    ids.push_back(id_in(lines, fields[0]));
  }
  return ids;
}

}  // namespace pmgpu::detail
