#include "nvme/uring.hpp"

#include <liburing.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <system_error>
#include <thread>

namespace pmgpu::detail {
namespace {

class Uring {
 public:
  static constexpr unsigned kDepth = 32;

  Uring() : refusal_(-io_uring_queue_init(kDepth, &ring_, 0)) {}
  Uring(const Uring&) = delete;
  Uring& operator=(const Uring&) = delete;
  ~Uring() {
    if (refusal_ == 0) io_uring_queue_exit(&ring_);
  }

  [[nodiscard]] int refusal() const { return refusal_; }
  /// A forked child shares its parent's ring, and a failed submission leaves entries in it.
  [[nodiscard]] bool is_stale() const {
    return process_ != getpid() || (refusal_ == 0 && io_uring_sq_ready(&ring_) > 0);
  }

  void run(int descriptor, Mode direction, std::span<const IoPiece> requests,
           std::span<std::uint64_t> moved) {
    bool submitting = refusal_ == 0;
    unsigned in_flight = 0;
    std::size_t next = 0;
    do {
      for (; submitting && next < requests.size() && in_flight < kDepth; ++next, ++in_flight) {
        prepare(descriptor, direction, requests[next], next);
      }
      if (submitting) {
        io_uring_submit(&ring_);
        const unsigned left_behind = io_uring_sq_ready(&ring_);
        in_flight -= left_behind;
        submitting = left_behind == 0;
      }
      if (in_flight > 0) in_flight -= reap(moved);
    } while (in_flight > 0 || (submitting && next < requests.size()));
  }

 private:
  void prepare(int descriptor, Mode direction, const IoPiece& request, std::uint64_t index) {
    io_uring_sqe* const entry = io_uring_get_sqe(&ring_);
    io_uring_prep_rw(direction == Mode::read ? IORING_OP_READ : IORING_OP_WRITE, entry, descriptor,
                     request.memory.data(), static_cast<unsigned>(request.memory.size()),
                     request.offset);
    entry->user_data = index;
  }

  /// Never gives up, since the drive may still be using the memory.
  unsigned reap(std::span<std::uint64_t> moved) {
    io_uring_cqe* completion = nullptr;
    while (io_uring_wait_cqe(&ring_, &completion) != 0) {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
    unsigned count = 0;
    do {
      moved[completion->user_data] = std::max(completion->res, 0);
      io_uring_cqe_seen(&ring_, completion);
      ++count;
    } while (io_uring_peek_cqe(&ring_, &completion) == 0);
    return count;
  }

  io_uring ring_{};
  int refusal_;
  pid_t process_ = getpid();
};

}  // namespace

std::string uring_refusal() {
  const int error = Uring().refusal();
  return error == 0 ? "" : std::generic_category().message(error);
}

void run_on_uring(int descriptor, Mode direction, std::span<const IoPiece> requests,
                  std::span<std::uint64_t> moved) {
  thread_local std::optional<Uring> ring;
  if (!ring || ring->is_stale()) ring.emplace();
  ring->run(descriptor, direction, requests, moved);
}

}  // namespace pmgpu::detail
