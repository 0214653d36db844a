#include "formats/files/byte_stream.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace pmgpu::detail {

std::string_view ByteStream::peek(std::size_t bytes) {
  constexpr std::size_t kStep = 256_KiB;
  if (end_ - begin_ < bytes && !ended_) {
    std::shift_left(buffer_.begin(), buffer_.begin() + static_cast<std::ptrdiff_t>(end_),
                    static_cast<std::ptrdiff_t>(begin_));
    end_ -= std::exchange(begin_, 0);
    buffer_.resize(std::max(buffer_.size(), bytes + kStep));
    while (end_ < bytes && !ended_) {
      const std::size_t produced = produce(std::span(buffer_).subspan(end_));
      end_ += produced;
      ended_ = produced == 0;
    }
  }
  return {buffer_.data() + begin_, end_ - begin_};
}

FileStream::FileStream(const std::filesystem::path& path)
    : ByteStream(path == "-" ? "standard input" : path.string()),
      file_(path == "-" ? File::duplicate(STDIN_FILENO, name()) : File::open(path, O_RDONLY)) {}

std::size_t FileStream::produce(std::span<char> out) {
  const std::size_t count = file_.read_some(std::as_writable_bytes(out));
  bytes_read_ += count;
  return count;
}

}  // namespace pmgpu::detail
