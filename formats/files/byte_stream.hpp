#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/file.hpp"

namespace pmgpu::detail {

/// Input that is read once, from the front, with a look ahead.
class ByteStream {
 public:
  explicit ByteStream(std::string name) : name_(std::move(name)) {}
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  virtual ~ByteStream() = default;

  [[nodiscard]] const std::string& name() const { return name_; }
  /// At least `bytes` of what comes next, unless the input ends first. Valid until the next peek.
  std::string_view peek(std::size_t bytes = 1);
  void consume(std::size_t bytes) { begin_ += bytes; }

 private:
  /// Fills some of `out`; 0 at the end.
  virtual std::size_t produce(std::span<char> out) = 0;

  std::string name_;
  std::vector<char> buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  bool ended_ = false;
};

class FileStream final : public ByteStream {
 public:
  /// "-" is standard input.
  explicit FileStream(const std::filesystem::path& path);
  FileStream(File file, std::string name) : ByteStream(std::move(name)), file_(std::move(file)) {}

  [[nodiscard]] const File& file() const { return file_; }
  [[nodiscard]] std::uint64_t bytes_read() const { return bytes_read_; }
  /// 0 for a pipe.
  [[nodiscard]] std::uint64_t size() const { return file_.size(); }

 private:
  std::size_t produce(std::span<char> out) override;

  File file_;
  std::atomic<std::uint64_t> bytes_read_ = 0;
};

}  // namespace pmgpu::detail
