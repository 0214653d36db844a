#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <pmgpu/medium.hpp>

#include "base/medium/bulk_io.hpp"
#include "nvme/cufile_driver.hpp"

namespace pmgpu::detail {

/// A file with O_DIRECT that is registered with cuFile. It borrows both arguments.
class CuFileHandle {
 public:
  /// Throws Errc::path_unavailable with the reason.
  CuFileHandle(const CuFileDriver& driver, const File& file);
  CuFileHandle(const CuFileHandle&) = delete;
  CuFileHandle& operator=(const CuFileHandle&) = delete;
  ~CuFileHandle() { driver_.calls().deregister_file(handle_); }

  [[nodiscard]] CUfileHandle_t get() const { return handle_; }
  [[nodiscard]] const std::string& name() const { return file_.name(); }

 private:
  const CuFileDriver& driver_;
  const File& file_;
  CUfileHandle_t handle_ = nullptr;
};

/// Moves pieces between files and one buffer in GPU memory, for one thread at a time, on which the
/// buffer's CUDA context is current. A piece moves whole, or the call throws IoError.
class CuFileChannel {
 public:
  /// Throws Errc::path_unavailable if cuFile cannot register the buffer. Gives a batch up once no
  /// entry has finished for `patience`.
  CuFileChannel(const CuFileDriver& driver, std::span<std::byte> buffer, void* stream,
                std::chrono::milliseconds patience = std::chrono::minutes(2));
  CuFileChannel(const CuFileChannel&) = delete;
  CuFileChannel& operator=(const CuFileChannel&) = delete;
  ~CuFileChannel();

  void read(const CuFileHandle& file, IoPiece piece) { move(file, Mode::read, piece); }
  /// Not durable until the file is synced.
  void write(const CuFileHandle& file, IoPiece piece) { move(file, Mode::write, piece); }

  /// Queues the read on the stream and calls `use`, which queues work on the bytes and waits for
  /// the stream. After a short read it is called again. False, with nothing read, if cuFile
  /// refuses the stream.
  [[nodiscard]] bool read_on_stream(const CuFileHandle& file, IoPiece piece,
                                    const std::function<void()>& use);
  /// False if no batch can be had; then pieces may be missing, but none is in flight.
  [[nodiscard]] bool read_batched(const CuFileHandle& file, std::span<const IoPiece> pieces);

  /// Whether a request was given up. It could still land in the buffer, so every later call fails,
  /// and the buffer must never be reused.
  [[nodiscard]] bool abandoned() const { return abandoned_; }

 private:
  /// cuFile reads and writes these while the stream runs.
  struct StreamRequest {
    std::size_t bytes;
    off_t file_offset;
    off_t buffer_offset;
    ssize_t result;
  };
  void move(const CuFileHandle& file, Mode direction, IoPiece piece);
  bool run_batch(const CuFileHandle& file, std::span<const IoPiece> entries);
  std::vector<std::int64_t> await_batch(const CuFileHandle& file, std::span<const IoPiece> entries);
  void drop_batch();
  void require_trusted(std::uint64_t offset) const;
  [[nodiscard]] off_t place_of(const IoPiece& piece) const {
    return piece.memory.data() - buffer_.data();
  }

  const CuFileDriver& driver_;
  const CuFileDriver::Calls& calls_;
  std::span<std::byte> buffer_;
  CUstream stream_;
  std::chrono::milliseconds patience_;
  bool stream_registered_ = false;
  StreamRequest stream_request_{};
  CUfileBatchHandle_t batch_ = nullptr;
  bool abandoned_ = false;
};

}  // namespace pmgpu::detail
