#include "support/base/system.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <ctime>
#include <fstream>
#include <thread>

namespace pmgpu::test {
namespace {

constexpr sock_filter kLoadCall = BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr));

sock_filter load_argument(unsigned index) {
  return BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                  static_cast<unsigned>(offsetof(seccomp_data, args)) + (8 * index));
}

/// `tests` fall through to the refusal, or jump one past it.
void refuse(std::vector<sock_filter> tests, unsigned error) {
  tests.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error));
  tests.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  const sock_fprog program{static_cast<unsigned short>(tests.size()), tests.data()};
  ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

std::uint64_t memory_status(std::string_view key) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != key) {
  }
  std::uint64_t kibibytes = 0;
  EXPECT_TRUE(status >> kibibytes) << key;
  return kibibytes * 1024;
}

}  // namespace

void refuse_io_uring() {
  refuse({kLoadCall, BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1)}, EPERM);
}

void refuse_o_direct() {
  refuse({kLoadCall, BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3), load_argument(2),
          BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_DIRECT, 0, 1)},
         EINVAL);
}

void fail_io_between(std::uint64_t begin, std::uint64_t end) {
  refuse({kLoadCall, BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pread64, 1, 0),
          BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pwrite64, 0, 4), load_argument(3),
          BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, static_cast<unsigned>(begin), 0, 2),
          BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, static_cast<unsigned>(end), 1, 0)},
         EIO);
}

testing::AssertionResult in_child(const std::function<void()>& body) {
  EXPECT_EQ(std::fflush(stdout), 0);
  const int status = wait_for(start_child([&] {
    body();
    return std::fflush(stdout) == 0 && !testing::Test::HasFailure();
  }));
  if (status == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the child ended with " << status;
}

std::uint64_t peak_memory_of(const std::function<void()>& body) {
  static_cast<void>(malloc_trim(0));
  std::ofstream("/proc/self/clear_refs") << "5";  // the peak starts again from here
  const std::uint64_t before = memory_status("VmRSS:");
  body();
  return std::max(memory_status("VmHWM:"), before) - before;
}

bool falls_idle(std::chrono::milliseconds most) {
  for (int look = 0; look < 40; ++look) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    if (std::clock() - before < most.count() * CLOCKS_PER_SEC / 1000) return true;
  }
  return false;
}

}  // namespace pmgpu::test
