#include "formats/text/csv_records.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "formats/text/fields.hpp"

namespace pmgpu::detail {

CsvSplitter::CsvSplitter(char separator, std::uint64_t first_line)
    : separator_(separator), line_(first_line) {
  for (const char c : {separator, separator == kBlanks ? '\t' : separator, '\n', '\r'})
    ends_cell_[c & 0xFF] = true;
}

void CsvSplitter::skip_padding() {
  while (at_ != end_ && (*at_ == ' ' || (*at_ == '\t' && separator_ != '\t'))) ++at_;
}

void CsvSplitter::take_plain() {
  const char* const start = at_;
  at_ = std::find_if(start, end_, [this](char c) { return ends_cell_[c & 0xFF]; });
  const char* stop = at_;
  while (stop != start && (stop[-1] == ' ' || stop[-1] == '\t')) --stop;
  cells_.push_back({{start, stop}});
}

CsvSplitter::Outcome CsvSplitter::take_quoted() {
  const char* const start = at_;
  const std::string_view rest(start, end_);
  const std::size_t length = closing_quote(rest);
  if (length == rest.npos) {
    if (is_all_) fault_ = "a quote opens in this row and is never closed";
    return Outcome::stopped;
  }
  std::string_view inside = rest.substr(1, length - 2);
  LineCounter lines;
  lines.add(inside);
  at_ += length;
  if (separator_ != kBlanks) skip_padding();
  if (at_ != end_ && !ends_cell_[*at_ & 0xFF]) {
    // As in "Big" Joe, quotes that do not span the cell are characters of it.
    at_ = start;
    if (lines.ends() == 0) return Outcome::is_plain;
    fault_ = "a quote opens in this row and does not close at the end of a cell";
    return Outcome::stopped;
  }
  inner_lines_ += lines.ends();
  if (inside.find('"') != inside.npos) {
    const std::size_t first = unescaped_.size();
    for (std::size_t i = 0; i < inside.size(); i += inside[i] == '"' ? 2 : 1)
      unescaped_ += inside[i];
    inside = std::string_view(unescaped_).substr(first);
  }
  cells_.push_back({inside, true});
  return Outcome::taken;
}

bool CsvSplitter::take_record() {
  CsvRecord record{line_, static_cast<std::uint32_t>(cells_.size())};
  inner_lines_ = 0;
  for (;; ++at_) {
    skip_padding();
    const Outcome outcome = at_ != end_ && *at_ == '"' ? take_quoted() : Outcome::is_plain;
    if (outcome == Outcome::stopped) return false;
    if (outcome == Outcome::is_plain) take_plain();
    ++record.cells;
    if (!cells_.back().text.empty()) record.filled = record.cells;
    if (at_ == end_ || *at_ == '\n' || *at_ == '\r') break;
  }
  const bool after_return = at_ != end_ && *at_ == '\r';
  if (!is_all_ && end_ - at_ < (after_return ? 2 : 1)) return false;
  if (at_ != end_) ++at_;
  if (after_return && at_ != end_ && *at_ == '\n') ++at_;
  line_ += 1 + inner_lines_;
  records_.push_back(record);
  return true;
}

std::size_t CsvSplitter::split(std::string_view text, bool is_all) {
  records_.clear();
  cells_.clear();
  unescaped_.clear();
  unescaped_.reserve(text.size());  // so that earlier cells stay where they are
  fault_ = {};
  at_ = text.data();
  end_ = text.data() + text.size();
  is_all_ = is_all;
  const char* taken = at_;
  while (at_ != end_ && take_record()) taken = at_;
  return taken - text.data();
}

}  // namespace pmgpu::detail
