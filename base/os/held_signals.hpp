#pragma once

#include <algorithm>
#include <array>
#include <csignal>

namespace pmgpu::detail {

/// While it lives, the signals that would end the process wait. That covers this thread and those
/// that it starts.
class HeldSignals {
 public:
  HeldSignals() {
    sigset_t held{};
    sigemptyset(&held);
    for (const int signal : kEnding) sigaddset(&held, signal);
    pthread_sigmask(SIG_BLOCK, &held, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  /// One that is ignored, as under nohup, also waits while it is held, and does not count.
  static bool is_one_waiting() {
    sigset_t waiting{};
    sigpending(&waiting);
    return std::ranges::any_of(kEnding, [&](int signal) {
      struct sigaction action{};
      sigaction(signal, nullptr, &action);
      return sigismember(&waiting, signal) == 1 && action.sa_handler != SIG_IGN;
    });
  }

 private:
  static constexpr std::array kEnding{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};

  sigset_t before_{};
};

}  // namespace pmgpu::detail
