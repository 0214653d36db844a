#pragma once

#include <sys/resource.h>

#include <chrono>
#include <csignal>
#include <functional>

#include "support/support.hpp"

namespace pmgpu::test {

// Each has the kernel refuse calls from this thread and those that it starts, for good, as a
// container's filter does. Use them in a child.

void refuse_io_uring();
void refuse_o_direct();
/// pread and pwrite that start in this range of any file give EIO. It lies below 4 GiB.
void fail_io_between(std::uint64_t begin, std::uint64_t end);

/// Makes files fail to grow past a size, as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(std::uint64_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    static_cast<void>(std::signal(SIGXFSZ, handler_));
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

/// Runs `body` in a forked child, and passes if no expectation failed there.
testing::AssertionResult in_child(const std::function<void()>& body);

/// What a sanitizer's shadow and quarantine may add to the peak.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr std::uint64_t kSanitizerMemory = 1_GiB;
#else
inline constexpr std::uint64_t kSanitizerMemory = 0;
#endif

/// How far `body` raises the resident memory of this process, at its peak.
std::uint64_t peak_memory_of(const std::function<void()>& body);

/// Whether the process soon spends 300 ms using less CPU time than `most`. A busy machine may delay
/// that or spoil one look, while a thread that polls spoils them all.
bool falls_idle(std::chrono::milliseconds most);

}  // namespace pmgpu::test
