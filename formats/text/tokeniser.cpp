#include "formats/text/tokeniser.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "formats/text/quoting.hpp"

namespace pmgpu::detail {

std::size_t closing_quote(std::string_view text) {
  std::size_t at = 0;
  // A doubled quote closes and reopens.
  while (at < text.size() && text[at] == text.front()) {
    at = text.find(text.front(), at + 1);
    if (at == text.npos) return at;
    ++at;
  }
  return at;
}

char separator_of(std::string_view line) {
  line = trim(line);
  std::size_t at = line.starts_with('"') || line.starts_with('\'') ? closing_quote(line) : 0;
  if (at == line.npos) at = 0;
  while (at < line.size() && !is_blank(line[at]) && !is_mark(line[at])) ++at;
  const std::size_t gap = at;
  while (at < line.size() && is_blank(line[at])) ++at;
  if (at < line.size() && is_mark(line[at])) return line[at];
  return at == gap + 1 && line[gap] == '\t' ? '\t' : kBlanks;
}

inline void Tokeniser::add(std::string_view field, char quote) {
  fields_.emplace_back(field.data(), field.size());
  quotes_.push_back(quote);
}

/// The field, as it is written, which has at least `least` bytes.
inline std::string_view Tokeniser::take_bare(std::string_view& rest, std::size_t least) const {
  std::size_t end = find_end(rest, least, separator_, separator_ == kBlanks ? '\t' : separator_);
  if (syntax_ == Syntax::numbers && separator_ != kBlanks) {
    for (std::size_t at = least + 1; at < end; ++at) {
      if (rest[at] != '#' || !is_blank(rest[at - 1]) || starts_with_sheet_error(rest.substr(at)))
        continue;
      end = at;
      rest = rest.substr(0, end);
    }
  }
  std::string_view field(rest.data(), end);
  rest.remove_prefix(end);
  if (syntax_ != Syntax::table) return trim(field);
  while (!field.empty() && is_blank(field.back())) field.remove_suffix(1);
  return field;
}

std::string_view Tokeniser::unquote(std::string_view inside, char quote) {
  if (syntax_ == Syntax::numbers) inside = trim(inside);
  if (syntax_ == Syntax::names && quote == '"') inside = without_formula_guard(inside);
  if (inside.find(quote) == inside.npos) return inside;
  const std::size_t first = unquoted_.size();
  for (std::size_t at = 0; at < inside.size(); at += inside[at] == quote ? 2 : 1)
    unquoted_.push_back(inside[at]);
  return {&unquoted_[first], unquoted_.size() - first};
}

bool Tokeniser::take_quoted(std::string_view& rest) {
  const char quote = rest.front();
  const std::size_t length = closing_quote(rest);
  if (length == rest.npos) {
    // A single one is a letter, as in 's-Hertogenbosch.
    if (quote == '"') fault_ = Fault::open_quote;
    const bool goes_on = quote != '"' || syntax_ == Syntax::numbers;
    add(goes_on ? take_bare(rest, 0) : "");
    return goes_on;
  }
  LineCounter inner;
  if (find_end(rest, 0) < length) inner.add(rest.substr(0, length));
  std::string_view after = rest.substr(length);
  if (after.empty() || after[0] == separator_ || take_bare(after, 0).empty()) {
    add(unquote(rest.substr(1, length - 2), quote), quote);
    line_ += inner.ends();
    rest = after;
  } else if (quote == '"' && inner.ends() > 0) {
    fault_ = Fault::stray_quote;
    return false;
  } else {
    add(take_bare(rest, syntax_ == Syntax::numbers ? length : 0));
  }
  return true;
}

inline bool Tokeniser::ends_line_of_words(std::string_view rest) const {
  if (!rest.starts_with('#')) return trim(rest).empty();
  return syntax_ == Syntax::names ? rest.size() == 1 || rest[1] == ' '
                                  : !starts_with_sheet_error(rest);
}

inline bool Tokeniser::take_field(std::string_view& rest) {
  while (rest.starts_with(' ') || (rest.starts_with('\t') && separator_ != '\t'))
    rest.remove_prefix(1);
  const bool is_table = syntax_ == Syntax::table;
  if (!is_table && separator_ == kBlanks && ends_line_of_words(rest)) return false;
  if (rest.starts_with('"') || (!is_table && rest.starts_with('\''))) return take_quoted(rest);
  add(take_bare(rest, 0));
  return true;
}

void Tokeniser::take_record(std::string_view& rest) {
  const std::size_t first = fields_.size();
  TextRecord& record = records_.emplace_back();
  record.line = line_++;
  while (take_field(rest) && !rest.empty() && rest[0] != '\n' && rest[0] != '\r')
    rest.remove_prefix(1);
  record.size = static_cast<std::uint32_t>(fields_.size() - first);
}

void Tokeniser::start(char separator, std::size_t bytes) {
  separator_ = separator;
  fault_ = Fault::none;
  records_.clear();
  fields_.clear();
  quotes_.clear();
  unquoted_.clear();
  unquoted_.reserve(bytes);  // so that earlier fields stay where they are
}

void Tokeniser::link_records() {
  std::size_t first = 0;
  for (TextRecord& record : records_) {
    record.fields = fields_.data() + first;
    record.quotes = quotes_.data() + first;
    record.width = static_cast<std::uint32_t>(filled_count(record.all()));
    first += record.size;
  }
}

std::size_t Tokeniser::split_text(std::string_view text, char separator, bool is_all) {
  start(separator, text.size());
  std::size_t taken = 0;
  for (std::string_view rest = text; !rest.empty(); taken = text.size() - rest.size()) {
    take_record(rest);
    if (fault_ != Fault::none || (!is_all && (rest.empty() || rest == "\r"))) {
      line_ = records_.back().line;
      records_.pop_back();
      break;
    }
    rest.remove_prefix(line_ending_size(rest));
  }
  if (is_open() && !is_all) fault_ = Fault::none;
  link_records();
  return taken;
}

void Tokeniser::split_lines(std::span<const std::string_view> lines, char separator) {
  std::size_t bytes = 0;
  for (const std::string_view line : lines) bytes += line.size();
  start(separator, bytes);
  for (std::string_view line : lines) take_record(line);
  link_records();
}

const TextRecord& Tokeniser::split(std::string_view line, char separator) {
  split_lines({&line, 1}, separator);
  return records_[0];
}

const TextRecord& Tokeniser::split_any(std::string_view line) {
  const char shown = separator_of(line);
  return split(trim(line), shown == '\t' ? kBlanks : shown);
}

const TextRecord& Tokeniser::split_whole(std::string_view line, char separator, LineReader& lines) {
  constexpr std::uint64_t kMostLines = 100;
  const std::uint64_t first = lines.number();
  const TextRecord& record = split(line, separator);
  if (!is_open()) return record;
  for (joined_ = line; is_open(); split(joined_, separator)) {
    const auto next = lines.next();
    if (!next || lines.number() - first == kMostLines)
      lines.refuse_line(first, "a quote opens here and does not close within 100 lines");
    joined_.append("\n").append(*next);
  }
  bool has_stray = fault_ == Fault::stray_quote;
  for (std::size_t at = 0; at < fields_.size(); ++at)
    has_stray = has_stray || (quotes_[at] == 0 && fields_[at].starts_with('"'));
  if (has_stray)
    lines.refuse_line(first, "a quote opens here and does not close at the end of a field");
  return records_[0];
}

void Tokeniser::refuse_fault(const LineReader& lines) const {
  if (is_open()) lines.refuse_line(line_, "a quote opens in this row and is never closed");
  if (fault_ == Fault::stray_quote)
    lines.refuse_line(line_, "a quote opens in this row and does not close at the end of a cell");
}

}  // namespace pmgpu::detail
