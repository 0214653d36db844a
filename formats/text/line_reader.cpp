#include "formats/text/line_reader.hpp"

#include <emmintrin.h>

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/files/decoders.hpp"

namespace pmgpu::detail {
namespace {

std::size_t end_of_line(std::string_view text, std::size_t at) {
  for (; at + sizeof(__m128i) <= text.size(); at += sizeof(__m128i)) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(&text[at]));
    const unsigned ends = _mm_movemask_epi8(_mm_or_si128(
        _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\n')), _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\r'))));
    if (ends != 0) return at + std::countr_zero(ends);
  }
  return std::min(text.find_first_of("\r\n", at), text.size());
}

}  // namespace

LineReader::LineReader(const std::filesystem::path& path, const std::string& encoding)
    : file_(std::make_shared<FileStream>(path)), text_(as_utf8(decompressed(file_), encoding)) {}

std::vector<std::string_view> LineReader::first_lines() const {
  std::string_view rest = start();
  const bool is_all = rest.size() < 64_KiB;
  std::vector<std::string_view> lines;
  while (!rest.empty()) {
    const std::size_t end = rest.find_first_of("\r\n");
    if (end != rest.npos || is_all) lines.push_back(rest.substr(0, end));
    if (end == rest.npos) break;
    rest.remove_prefix(end + (rest.substr(end).starts_with("\r\n") ? 2 : 1));
  }
  return lines;
}

std::optional<std::string_view> LineReader::next() {
  if (after_carriage_return_ && text_->peek().starts_with('\n')) text_->consume(1);
  std::string_view text = text_->peek();
  if (text.empty()) return std::nullopt;
  ++number_;

  std::size_t length = 0;
  while (length < text.size()) {
    length = end_of_line(text, length);
    if (length > longest_line_) {
      refuse(fmt::format("it is longer than the limit of {} MiB", longest_line_ / 1_MiB));
    }
    if (length < text.size()) break;
    text = text_->peek(length + 1);
  }
  after_carriage_return_ = length < text.size() && text[length] == '\r';
  text_->consume(std::min(length + 1, text.size()));
  return text.substr(0, length);
}

void LineReader::refuse_line(std::uint64_t number, std::string_view cause) const {
  fail(Errc::bad_input, "{}, line {}: {}", quote(name()), number, cause);
}

}  // namespace pmgpu::detail
