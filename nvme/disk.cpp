#include "nvme/disk.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "base/error.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::uint64_t kRequestBytes = 4_MiB;
constexpr std::uint64_t kLongRead = 1_MiB;

/// By its name, if that still leads to it. A namespace is created without one, and cuFile refuses a
/// descriptor from that time.
File open_again(const File& file, int flags) {
  const struct stat own = file.status();
  const auto is_own = [&](const struct stat& other) {
    return other.st_dev == own.st_dev && other.st_ino == own.st_ino;
  };
  if (struct stat named{}; stat(file.name().c_str(), &named) == 0 && is_own(named)) {
    File by_name = File::open(file.name(), flags);
    if (is_own(by_name.status())) return by_name;
  }
  return file.reopen(flags);
}

/// Where the kernel does not say, the first request finds out.
bool allows_direct_blocks([[maybe_unused]] const File& file) {
#ifdef STATX_DIOALIGN
  struct statx status{};
  if (statx(file.descriptor(), "", AT_EMPTY_PATH, STATX_DIOALIGN, &status) == 0 &&
      (status.stx_mask & STATX_DIOALIGN) != 0) {
    return status.stx_dio_offset_align != 0 && status.stx_dio_offset_align <= kBlockBytes &&
           status.stx_dio_mem_align <= kBlockBytes;
  }
#endif
  return true;
}

}  // namespace

void Disk::open_direct() {
  if (!allows_direct_blocks(file_)) return refuse_direct("it is not offered in blocks of 4 KiB");
  try {
    direct_ = open_again(file_, (mode_ == Mode::write ? O_RDWR : O_RDONLY) | O_DIRECT);
  } catch (const Error& error) {
    refuse_direct(error.what());
  }
}

void Disk::refuse_direct(const std::string& reason) {
  const std::scoped_lock guard(refusals_mutex_);
  direct_refusal_ = reason;
  direct_works_ = false;
}

const File* Disk::direct() {
  std::call_once(direct_opened_, [&] { open_direct(); });
  return direct_works_ && direct_ ? &*direct_ : nullptr;
}

std::string Disk::method() {
  const bool is_direct = direct() != nullptr;
  const std::scoped_lock guard(refusals_mutex_);
  if (!uring_refusal_) uring_refusal_ = uring_refusal();
  return fmt::format(
      "{}, {}",
      uring_refusal_->empty() ? "io_uring"
                              : fmt::format("threads (no io_uring: {})", *uring_refusal_),
      is_direct ? "O_DIRECT" : fmt::format("buffered (no O_DIRECT: {})", direct_refusal_));
}

/// Leaves in `request` what O_DIRECT cannot move, which is a part of a block or a refusal.
void Disk::finish_directly(const File& file, Mode direction, IoPiece& request) {
  while (!request.memory.empty() && direct_works_) {
    const auto& [offset, memory] = request;
    const ssize_t count =
        direction == Mode::read
            ? pread(file.descriptor(), memory.data(), memory.size(), static_cast<off_t>(offset))
            : pwrite(file.descriptor(), memory.data(), memory.size(), static_cast<off_t>(offset));
    const int error = count < 0 ? errno : 0;
    if (error == EINTR) continue;
    if (error == EINVAL) return refuse_direct("a request was refused as invalid");
    if (error != 0) {
      at_offset(offset, [&] {
        fail_system(error, direction == Mode::read ? "read" : "write", file.name());
      });
    }
    if (static_cast<std::uint64_t>(count) < kBlockBytes) return;
    request = request.after(round_down(count, kBlockBytes));
  }
}

/// Leaves in `requests` what remains for buffered calls.
void Disk::run(const File& file, Mode direction, std::vector<IoPiece>& requests) {
  std::uint64_t bytes = 0;
  for (const IoPiece& request : requests) bytes += request.memory.size();
  std::unique_lock turn(long_reads_, std::defer_lock);
  if (direction == Mode::read && bytes >= kLongRead) turn.lock();

  // After an asynchronous write to a block device, Linux keeps the old bytes that a readahead has
  // cached meanwhile. So those writes are plain calls.
  const bool together =
      requests.size() > 1 && (direction == Mode::read || !S_ISBLK(file.status().st_mode));
  std::vector<std::uint64_t> moved(requests.size());
  if (together) run_batch_(file.descriptor(), direction, requests, moved);
  for (std::size_t i = 0; i < requests.size(); ++i) {
    requests[i] = requests[i].after(round_down(moved[i], kBlockBytes));
    if (&file != &file_) finish_directly(file, direction, requests[i]);
  }
}

IoTally Disk::read(std::span<const IoPiece> pieces, Cached what_is_cached) {
  std::vector<IoPiece> cached;
  std::vector<IoPiece> cold;
  for (const IoPiece& request : split_pieces(pieces, kRequestBytes)) {
    const bool is_taken =
        what_is_cached == Cached::is_taken && cache_.holds({request.offset, request.memory.size()});
    (is_taken ? cached : cold).push_back(request);
  }
  const File* const unbuffered = direct();
  run(unbuffered != nullptr ? *unbuffered : file_, Mode::read, cold);
  for (const std::vector<IoPiece>* rest : {&cold, &cached}) {
    for (const IoPiece& request : *rest) {
      at_offset(request.offset, [&] { file_.read(request.offset, request.memory); });
    }
  }
  return {.requests = cold.size() + cached.size(), .cache_hits = cached.size()};
}

IoTally Disk::write(std::span<const IoPiece> pieces) {
  std::vector<IoPiece> requests = split_pieces(pieces, kRequestBytes);
  if (const File* const unbuffered = direct()) {
    const auto gate = own_writes_.pass<std::shared_lock<std::shared_mutex>>();
    run(*unbuffered, Mode::write, requests);
  }
  for (const IoPiece& request : requests) {
    at_offset(request.offset, [&] { write_buffered(request.offset, request.memory); });
  }
  return {.requests = requests.size()};
}

void Disk::write_buffered(std::uint64_t offset, std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  const auto outside = outside_writes_.pass<std::unique_lock<std::shared_mutex>>();
  const auto own = own_writes_.pass<std::unique_lock<std::shared_mutex>>();
  file_.write(offset, bytes);
}

std::shared_lock<std::shared_mutex> Disk::hold_off_buffered_writes() {
  return outside_writes_.pass<std::shared_lock<std::shared_mutex>>();
}

std::shared_ptr<void> Disk::attachment(const void* owner,
                                       const std::function<std::shared_ptr<void>()>& make) {
  const std::scoped_lock guard(attachments_mutex_);
  std::shared_ptr<void>& kept = attachments_[owner];
  if (!kept) kept = make();
  return kept;
}

}  // namespace pmgpu::detail
