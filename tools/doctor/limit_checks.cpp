#include <fmt/core.h>

#include <sstream>

#include "base/os/host_memory.hpp"
#include "base/os/lock_reach.hpp"
#include "base/os/sysfs.hpp"
#include "base/text.hpp"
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

Finding check_locks(const Survey& survey) {
  const PlaceFacts& place = survey.place;
  const auto local = place.is_device() ? local_locks_of_device(place.mount, place.device_folder)
                                       : local_locks_of_files(place.mount, survey.root);
  if (!local) return {"locks", Level::ok, "nothing is seen that keeps locks to this host"};
  const std::string state = quote(place.path) + ' ' + local->cause;
  if (survey.single_host) {
    return {"locks", Level::note, fmt::format("{}; {} allows writing", state, kSingleHostVariable)};
  }
  return {"locks", Level::warning, state + ", and writing is refused", local->remedy};
}

}  // namespace

void check_limits(const Survey& survey, Findings& findings) {
  for (const auto check : {check_uring, check_memlock, check_cgroup, check_shm, check_locks})
    findings.push_back(check(survey));
}

}  // namespace pmgpu::detail
