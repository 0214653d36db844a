#include <fmt/core.h>

#include <sstream>

#include "access/host_memory.hpp"
#include "base/sysfs.hpp"
#include "tools/doctor/diagnosis.hpp"

namespace pmgpu::detail {
namespace {

Finding check_uring(const Survey& survey) {
  if (survey.uring_refusal.empty()) return {"io_uring", Level::ok, "io_uring is allowed"};
  const bool by_sysctl = read_integer(survey.root / "proc/sys/kernel/io_uring_disabled") > 0U;
  return {"io_uring", Level::warning,
          "io_uring is refused (" + survey.uring_refusal + "), so threads read in its place",
          by_sysctl ? "set the sysctl kernel.io_uring_disabled to 0"
                    : "allow io_uring in the container's seccomp profile"};
}

Finding check_memlock(const Survey& survey) {
  if (!survey.memlock_limit) return {"memlock", Level::ok, "locked memory has no limit"};
  const std::string state = "locked memory is limited to " + format_size(*survey.memlock_limit);
  std::pair<int, int> release;
  char dot = 0;
  std::istringstream(survey.kernel_release) >> release.first >> dot >> release.second;
  if (release < std::pair(5, 12) && *survey.memlock_limit < 8_MiB) {
    return {"memlock", Level::warning,
            state + ", and before Linux 5.12 io_uring's rings count against that",
            "raise it with `ulimit -l`"};
  }
  return {"memlock", Level::ok, state + ", which CUDA's pinning does not count against"};
}

Finding check_cgroup(const Survey& survey) {
  const std::uint64_t room = available_host_memory(survey.root);
  const std::uint64_t machine = available_machine_memory(survey.root);
  const std::string budget = "the default host budget is " + format_size(room / 2);
  // The two are read a moment apart.
  if (room >= machine / 10 * 9) {
    return {"cgroup", Level::ok,
            fmt::format("{} of memory is available, so {}", format_size(room), budget)};
  }
  return {"cgroup", room < 1_GiB ? Level::warning : Level::note,
          fmt::format("a cgroup leaves {} of the machine's available {}, so {}", format_size(room),
                      format_size(machine), budget),
          "raise the limit, as by `docker run --memory` or systemd's MemoryMax; tmpfs and pinned "
          "pages count against it"};
}

Finding check_shm(const Survey& survey) {
  if (!survey.shm_size) return {"shm", Level::ok, "/dev/shm has no limit of its own"};
  const std::string state = "/dev/shm holds " + format_size(*survey.shm_size);
  if (*survey.shm_size > 64_MiB && *survey.shm_size >= available_host_memory(survey.root) / 8)
    return {"shm", Level::ok, state};
  return {"shm", Level::warning,
          state + ", which is small for a namespace in memory or for the bench suite",
          "`docker run --shm-size`, or `mount -o remount,size=... /dev/shm`"};
}

}  // namespace

void check_limits(const Survey& survey, Findings& findings) {
  for (const auto check : {check_uring, check_memlock, check_cgroup, check_shm})
    findings.push_back(check(survey));
}

}  // namespace pmgpu::detail
