#include "nvme/cufile_channel.hpp"

#include <algorithm>
#include <cerrno>
#include <mutex>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

/// Without compatibility mode cuFile refuses larger entries of a batch.
constexpr std::uint64_t kLargestEntry = 1_MiB;

/// cuFile takes a buffer for each entry from one pool, and waits while it holds the others: batches
/// that run side by side deadlock (seen with 1.15 in compatibility mode).
std::timed_mutex one_batch_at_a_time;

template <class... Args>
[[noreturn]] void fail_at(std::uint64_t offset, Errc code, fmt::format_string<Args...> format,
                          Args&&... args) {
  throw IoError(Error(code, fmt::format(format, std::forward<Args>(args)...)), offset);
}

/// `result` is -1, with the cause in `error_number`, or a negated errno or code of cuFile's own.
[[noreturn]] void fail_with(std::int64_t result, int error_number, std::string_view action,
                            const CuFileHandle& file, std::uint64_t offset) {
  if (result < -CUFILEOP_BASE_ERR) {
    const auto code =
        static_cast<CUfileOpError>(std::min<std::int64_t>(-result, CU_FILE_IO_MAX_ERROR));
    fail_at(offset, Errc::io, "cuFile cannot {} {}: {}", action, quote(file.name()),
            describe({code, CUDA_SUCCESS}));
  }
  const int cause = result == -1 ? error_number : static_cast<int>(-result);
  try {
    fail_system(cause != 0 ? cause : EIO, action, file.name());
  } catch (const Error& error) {
    throw IoError(error, offset);
  }
}

/// What is left of `piece`, from the last whole block that `moved` bytes reach.
IoPiece rest_of(const IoPiece& piece, std::int64_t moved) {
  const auto bytes = std::min<std::uint64_t>(std::max<std::int64_t>(moved, 0), piece.memory.size());
  return piece.after(round_down(bytes, kBlockBytes));
}

}  // namespace

CuFileHandle::CuFileHandle(const CuFileDriver& driver, const File& file)
    : driver_(driver), file_(file) {
  CUfileDescr_t description{};
  description.type = CU_FILE_HANDLE_TYPE_OPAQUE_FD;
  description.handle.fd = file.descriptor();
  const CUfileError_t status = driver.calls().register_file(&handle_, &description);
  if (status.err == CU_FILE_HANDLE_NOT_REGISTERED) {
    fail(
        Errc::path_unavailable,
        "cuFile does not take {}: {}; it needs ext4 or XFS, and udev's record of the disk, which a "
        "container gets by mounting /run/udev",
        quote(file.name()), describe(status));
  }
  if (status.err == CU_FILE_GETNEWFD_FAILED) {
    fail(Errc::path_unavailable,
         "cuFile does not take {}: {}; it needs a file that still has its name", quote(file.name()),
         describe(status));
  }
  require_cufile(status, "take " + quote(file.name()));
}

CuFileChannel::CuFileChannel(const CuFileDriver& driver, std::span<std::byte> buffer, void* stream,
                             std::chrono::milliseconds patience)
    : driver_(driver),
      calls_(driver.calls()),
      buffer_(buffer),
      stream_(static_cast<CUstream>(stream)),
      patience_(patience) {
  require_cufile(calls_.register_buffer(buffer.data(), buffer.size(), 0), "register GPU memory");
}

CuFileChannel::~CuFileChannel() {
  if (batch_ != nullptr) calls_.destroy_batch(batch_);
  if (stream_registered_) calls_.deregister_stream(stream_);
  calls_.deregister_buffer(buffer_.data());
}

void CuFileChannel::require_trusted(std::uint64_t offset) const {
  if (!abandoned_) return;
  fail_at(offset, Errc::io, "an earlier cuFile request never finished; make a new Gpu");
}

void CuFileChannel::move(const CuFileHandle& file, Mode direction, IoPiece piece) {
  require_trusted(piece.offset);
  const std::string_view action = direction == Mode::read ? "read" : "write";
  while (!piece.memory.empty()) {
    const auto offset = static_cast<off_t>(piece.offset);
    const std::size_t bytes = piece.memory.size();
    errno = 0;
    const ssize_t result =
        direction == Mode::read
            ? calls_.read(file.get(), buffer_.data(), bytes, offset, place_of(piece))
            : calls_.write(file.get(), buffer_.data(), bytes, offset, place_of(piece));
    if (result == -1 && errno == EINTR) continue;
    if (result < 0) fail_with(result, errno, action, file, piece.offset);
    if (static_cast<std::uint64_t>(result) < kBlockBytes) {
      fail_at(piece.offset, direction == Mode::read ? Errc::damaged : Errc::io,
              "{} is cut short before byte {}", quote(file.name()), piece.offset + result);
    }
    piece = rest_of(piece, result);
  }
}

bool CuFileChannel::read_on_stream(const CuFileHandle& file, IoPiece piece,
                                   const std::function<void()>& use) {
  require_trusted(piece.offset);
  constexpr unsigned kFixedAndAligned =
      CU_FILE_STREAM_FIXED_BUF_OFFSET | CU_FILE_STREAM_FIXED_FILE_OFFSET |
      CU_FILE_STREAM_FIXED_FILE_SIZE | CU_FILE_STREAM_PAGE_ALIGNED_INPUTS;
  stream_registered_ = stream_registered_ ||
                       calls_.register_stream(stream_, kFixedAndAligned).err == CU_FILE_SUCCESS;
  if (!stream_registered_) return false;

  auto& [bytes, file_offset, buffer_offset, result] = stream_request_;
  stream_request_ = {piece.memory.size(), static_cast<off_t>(piece.offset), place_of(piece), 0};
  if (calls_
          .read_on_stream(file.get(), buffer_.data(), &bytes, &file_offset, &buffer_offset, &result,
                          stream_)
          .err != CU_FILE_SUCCESS) {
    return false;
  }
  abandoned_ = true;  // unless the wait succeeds
  use();
  abandoned_ = false;
  // Another thread ran it, so its errno is lost. A blocking call finds the cause, or the bytes.
  if (const IoPiece rest = rest_of(piece, result); !rest.memory.empty()) {
    read(file, rest);
    use();
  }
  return true;
}

bool CuFileChannel::read_batched(const CuFileHandle& file, std::span<const IoPiece> pieces) {
  const std::size_t limit = driver_.batch_limit();
  if (limit == 0) return false;
  const std::vector<IoPiece> entries = split_pieces(pieces, kLargestEntry);
  for (std::size_t at = 0; at < entries.size(); at += limit) {
    const auto batch = std::span(entries).subspan(at, std::min(limit, entries.size() - at));
    if (!run_batch(file, batch)) return false;
  }
  return true;
}

bool CuFileChannel::run_batch(const CuFileHandle& file, std::span<const IoPiece> entries) {
  require_trusted(entries.front().offset);
  if (batch_ == nullptr &&
      calls_.set_up_batch(&batch_, driver_.batch_limit()).err != CU_FILE_SUCCESS) {
    batch_ = nullptr;
    return false;
  }
  std::vector<CUfileIOParams_t> requests(entries.size());
  for (std::size_t i = 0; i < entries.size(); ++i) {
    requests[i].mode = CUFILE_BATCH;
    requests[i].u.batch = {buffer_.data(), static_cast<off_t>(entries[i].offset),
                           place_of(entries[i]), entries[i].memory.size()};
    requests[i].fh = file.get();
    requests[i].opcode = CUFILE_READ;
    requests[i].cookie = const_cast<IoPiece*>(&entries[i]);
  }
  // Past that wait, a batch on some other drive is stuck.
  std::unique_lock turn(one_batch_at_a_time, std::chrono::system_clock::now() + patience_);
  if (!turn) return false;
  const CUfileError_t status =
      calls_.submit_batch(batch_, static_cast<unsigned>(requests.size()), requests.data(), 0);
  if (status.err != CU_FILE_SUCCESS) {
    abandoned_ = true;  // some entries may have started
    drop_batch();
    fail_at(entries.front().offset, Errc::io, "cuFile cannot read {}: {}", quote(file.name()),
            describe(status));
  }
  const std::vector<std::int64_t> results = await_batch(file, entries);
  turn.unlock();
  // A blocking call finishes an entry that is short, and finds the cause of one that failed.
  for (std::size_t i = 0; i < entries.size(); ++i) read(file, rest_of(entries[i], results[i]));
  return true;
}

std::vector<std::int64_t> CuFileChannel::await_batch(const CuFileHandle& file,
                                                     std::span<const IoPiece> entries) {
  using Clock = std::chrono::steady_clock;
  std::vector<std::int64_t> results(entries.size());
  std::vector<bool> ended(entries.size());
  std::vector<CUfileIOEvents_t> events(entries.size());
  auto deadline = Clock::now() + patience_;
  for (auto open = ended.begin(); open != ended.end(); open = std::find(open, ended.end(), false)) {
    auto count = static_cast<unsigned>(events.size());
    timespec pause{.tv_sec = 0, .tv_nsec = 100'000'000};
    const CUfileError_t status = calls_.poll_batch(batch_, 1, &count, events.data(), &pause);
    for (unsigned i = 0; status.err == CU_FILE_SUCCESS && i < count; ++i) {
      const CUfileIOEvents_t& event = events[i];
      if (event.status == CUFILE_WAITING || event.status == CUFILE_PENDING) continue;
      const std::size_t entry = static_cast<const IoPiece*>(event.cookie) - entries.data();
      if (entry >= entries.size() || ended[entry]) continue;
      ended[entry] = true;
      // The field is unsigned, but carries negative errors.
      if (event.status == CUFILE_COMPLETE) results[entry] = static_cast<std::int64_t>(event.ret);
      abandoned_ = abandoned_ || event.status == CUFILE_TIMEOUT;
      deadline = Clock::now() + patience_;
    }
    if (status.err != CU_FILE_SUCCESS || abandoned_ || Clock::now() > deadline) {
      abandoned_ = true;
      drop_batch();
      fail_at(entries[open - ended.begin()].offset, Errc::io, "cuFile cannot read {}: {}",
              quote(file.name()),
              status.err != CU_FILE_SUCCESS ? describe(status) : "the drive does not answer");
    }
  }
  return results;
}

void CuFileChannel::drop_batch() {
  calls_.cancel_batch(batch_);
  calls_.destroy_batch(std::exchange(batch_, nullptr));
}

}  // namespace pmgpu::detail
