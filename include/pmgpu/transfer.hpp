#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include <pmgpu/path.hpp>

namespace pmgpu {

namespace detail {
class TransferState;
}

/// `count` elements from `first` on.
struct Range {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
};

struct StreamOptions {
  std::uint64_t first = 0;
  /// By default, up to the array's end.
  std::optional<std::uint64_t> count;
  /// Elements in each window but the last. 0 takes up to 64 MiB, as the budget allows, in whole
  /// rows of the array where one fits.
  std::uint64_t window = 0;
};

/// A copy between an array and GPU memory, or a persist, that runs beside the caller. It keeps its
/// array and its Gpu alive; the caller keeps the GPU memory. Destroying it waits, but only wait()
/// tells of a failure. One thread at a time may use it.
class [[nodiscard]] Transfer {
 public:
  Transfer(Transfer&&) noexcept;
  Transfer& operator=(Transfer&&) noexcept;
  ~Transfer();

  [[nodiscard]] const PathChoice& path() const;
  /// Whether the bytes have stopped moving. It never waits or tells of a failure.
  [[nodiscard]] bool done() const;
  /// Once it returns, work on any stream may use the GPU memory, and a new array may be committed.
  /// A failure names the array and the offset, and every later call throws it again.
  void wait();

 private:
  friend struct detail::Handles;
  explicit Transfer(std::unique_ptr<detail::TransferState> state);
  [[nodiscard]] detail::TransferState& state() const;

  std::unique_ptr<detail::TransferState> state_;
};

}  // namespace pmgpu
