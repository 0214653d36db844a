#include "base/threads/parallel.hpp"

#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <fstream>
#include <future>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "base/sizes.hpp"
#include "base/threads/interruption.hpp"

namespace pmgpu::detail {
namespace {

thread_local bool inside_parallel_for = false;

bool was_forked_without_exec() {
  constexpr unsigned kForkNoExec = 0x40;  // the kernel's PF_FORKNOEXEC
  constexpr int kFieldsBeforeFlags = 6;
  std::string line;
  std::getline(std::ifstream("/proc/self/stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string skipped;
  for (int i = 0; i < kFieldsBeforeFlags; ++i) fields >> skipped;
  unsigned flags = 0;
  fields >> flags;
  return (flags & kForkNoExec) != 0;
}

// None if this library was loaded only after a fork.
const pid_t kFirstProcess = was_forked_without_exec() ? 0 : getpid();

// libgomp hangs in a forked child, whose pool threads are gone, and misleads ThreadSanitizer.
bool openmp_is_safe() {
#ifdef __SANITIZE_THREAD__
  return false;
#else
  return getpid() == kFirstProcess;
#endif
}

void run_on_all_threads(const std::function<void()>& work) {
  if (openmp_is_safe()) {
#pragma omp parallel
    work();
    return;
  }
  std::vector<std::jthread> helpers;
  for (unsigned i = 1; i < thread_count(); ++i) helpers.emplace_back(work);
  work();
}

}  // namespace

unsigned thread_count() { return static_cast<unsigned>(omp_get_max_threads()); }

void set_thread_count(unsigned threads) { omp_set_num_threads(static_cast<int>(threads)); }

void keep_parallel_for_serial() { inside_parallel_for = true; }

void run_beside(const std::function<void()>& aside, const std::function<void()>& work) {
  std::future<void> other = std::async(std::launch::async, aside);
  work();
  other.get();
}

void parallel_for(std::uint64_t count, std::uint64_t grain,
                  const std::function<void(std::uint64_t, std::uint64_t)>& body) {
  const std::uint64_t pieces = ceil_div(count, grain);
  const auto run_piece = [&](std::uint64_t piece) {
    poll_interruption();
    body(piece * grain, std::min(count, (piece + 1) * grain));
  };
  if (pieces <= 1 || inside_parallel_for) {
    for (std::uint64_t piece = 0; piece < pieces; ++piece) run_piece(piece);
    return;
  }

  std::atomic<std::uint64_t> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr failure;
  run_on_all_threads([&] {
    inside_parallel_for = true;
    try {
      for (auto piece = next++; piece < pieces && !failed; piece = next++) run_piece(piece);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
    inside_parallel_for = false;
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace pmgpu::detail
