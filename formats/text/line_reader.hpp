#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/files/byte_stream.hpp"

namespace pmgpu::detail {

/// The lines of a text file, however it is compressed, encoded or ended.
class LineReader {
 public:
  /// `encoding` is as as_utf8() takes it.
  LineReader(const std::filesystem::path& path, const std::string& encoding);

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

  /// Throws Errc::bad_input, naming the file and the line.
  [[noreturn]] void refuse(std::string_view cause) const { refuse_line(number_, cause); }
  [[noreturn]] void refuse_line(std::uint64_t number, std::string_view cause) const;

 private:
  std::shared_ptr<FileStream> file_;
  std::shared_ptr<ByteStream> text_;
  std::uint64_t number_ = 0;
  std::uint64_t longest_line_ = 1_MiB;
  bool after_carriage_return_ = false;
};

}  // namespace pmgpu::detail
