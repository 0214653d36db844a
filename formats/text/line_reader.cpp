#include "formats/text/line_reader.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/files/decoders.hpp"

namespace pmgpu::detail {

LineReader::LineReader(std::shared_ptr<FileStream> file, const std::string& encoding)
    : file_(std::move(file)), text_(as_utf8(decompressed(file_), encoding)) {
  // A pipe, whose size is 0, could keep a refusal waiting for that thread.
  if (file_->size() > 1_MiB) text_ = read_ahead(text_);
}

std::vector<std::string_view> LineReader::first_lines() const {
  std::string_view rest = start();
  const bool is_all = rest.size() < 64_KiB;
  std::vector<std::string_view> lines;
  while (!rest.empty()) {
    const std::size_t end = find_end(rest, 0);
    if (end < rest.size() || is_all) lines.push_back(rest.substr(0, end));
    rest.remove_prefix(end + line_ending_size(rest.substr(end)));
  }
  return lines;
}

std::optional<std::string_view> LineReader::next() {
  std::string_view text = text_->peek();
  if (text.empty()) return std::nullopt;
  ++number_;

  std::size_t length = find_end(text, 0);
  // The byte after a CR may belong to it.
  for (std::size_t seen = 0;
       length + 1 >= text.size() && seen < text.size() && length <= longest_line_;) {
    seen = text.size();
    text = text_->peek(seen + 1);
    length = find_end(text, length);
  }
  if (length > longest_line_)
    refuse(fmt::format("it is longer than the limit of {} MiB", longest_line_ / 1_MiB));
  text_->consume(length + line_ending_size(text.substr(length)));
  return text.substr(0, length);
}

Lookahead LineReader::look_ahead(std::size_t bytes) const {
  std::string_view text = text_->peek(bytes + 1);
  if (text.size() > bytes) return {text.substr(0, bytes), false};
  if (text.ends_with('\x1a')) text.remove_suffix(1);  // DOS ended files with it
  return {text, true};
}

void LineReader::refuse_line(std::uint64_t number, std::string_view cause) const {
  fail(Errc::bad_input, "{}, line {}: {}", quote(name()), number, cause);
}

}  // namespace pmgpu::detail
