#include "base/os/host_memory.hpp"

#include "support/support.hpp"

namespace pmgpu::test {
namespace {

TEST(HostMemory, IsTheLeastOfTheMachinesAndEachCgroups) {
  const TempFolder root;
  for (const char* folder : {"proc/self", "sys/fs/cgroup/job/step", "sys/fs/cgroup/memory"}) {
    fs::create_directories(root / folder);
  }
  root.write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    8000 kB\n");
  root.write("proc/self/cgroup", "0::/job/step\n");
  root.write("sys/fs/cgroup/job/step/memory.max", "max\n");
  EXPECT_EQ(available_host_memory(root.path()), 8000_KiB);

  root.write("sys/fs/cgroup/job/memory.max", "5000\n");
  root.write("sys/fs/cgroup/job/memory.current", "3000\n");
  root.write("sys/fs/cgroup/job/memory.stat", "anon 2000\ninactive_file 1000\n");
  EXPECT_EQ(available_host_memory(root.path()), 3000U);

  root.write("proc/self/cgroup", "4:memory:/docker/abc\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "700\n");
  EXPECT_EQ(available_host_memory(root.path()), 700U);
}

}  // namespace
}  // namespace pmgpu::test
