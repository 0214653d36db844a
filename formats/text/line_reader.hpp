#pragma once

#include <emmintrin.h>

#include <bit>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/files/byte_stream.hpp"

namespace pmgpu::detail {

/// The first line ending, `one` or `other` from `at` on; the size if there is none.
inline std::size_t find_end(std::string_view text, std::size_t at, char one = '\n',
                            char other = '\n') {
  for (; at + sizeof(__m128i) <= text.size(); at += sizeof(__m128i)) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(&text[at]));
    const auto are = [&](char a, char b) {
      return _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(a)),
                          _mm_cmpeq_epi8(bytes, _mm_set1_epi8(b)));
    };
    const unsigned ends = _mm_movemask_epi8(_mm_or_si128(are('\n', '\r'), are(one, other)));
    if (ends != 0) return at + std::countr_zero(ends);
  }
  const auto is_end = [&](char c) { return c == '\n' || c == '\r' || c == one || c == other; };
  while (at < text.size() && !is_end(text[at])) ++at;
  return at;
}

/// Of the LF, CRLF or CR that `text` starts with, unless it is empty.
inline std::size_t line_ending_size(std::string_view text) {
  return text.size() < 2 ? text.size() : 1 + (text[0] == '\r' && text[1] == '\n' ? 1 : 0);
}

struct Lookahead {
  std::string_view text;
  bool is_all = false;  ///< no more follows
};

/// The lines of a text file, however it is compressed, encoded or ended.
class LineReader {
 public:
  /// `encoding` is as as_utf8() takes it.
  LineReader(std::shared_ptr<FileStream> file, const std::string& encoding);
  LineReader(const std::filesystem::path& path, const std::string& encoding)
      : LineReader(std::make_shared<FileStream>(path), encoding) {}

  [[nodiscard]] const std::string& name() const { return text_->name(); }
  [[nodiscard]] const FileStream& file() const { return *file_; }
  /// The first 64 KiB of the text, before any line is read.
  [[nodiscard]] std::string_view start() const { return text_->peek(64_KiB).substr(0, 64_KiB); }
  /// The whole lines in that; the first is line 1.
  [[nodiscard]] std::vector<std::string_view> first_lines() const;
  /// For formats that have all of a hub's neighbours on one line.
  void allow_long_lines() { longest_line_ = 256_MiB; }

  /// Without its ending; valid until the next call. Empty at the end of the file.
  std::optional<std::string_view> next();
  /// Of the line last returned, from 1.
  [[nodiscard]] std::uint64_t number() const { return number_; }

  /// For a caller that finds and counts the lines itself: up to so many of the next bytes.
  [[nodiscard]] Lookahead look_ahead(std::size_t bytes) const;
  void consume(std::size_t bytes) { text_->consume(bytes); }

  /// Throws Errc::bad_input, naming the file and the line.
  [[noreturn]] void refuse(std::string_view cause) const { refuse_line(number_, cause); }
  [[noreturn]] void refuse_line(std::uint64_t number, std::string_view cause) const;

 private:
  std::shared_ptr<FileStream> file_;
  std::shared_ptr<ByteStream> text_;
  std::uint64_t number_ = 0;
  std::uint64_t longest_line_ = 1_MiB;
};

}  // namespace pmgpu::detail
