#include "bench/machine.hpp"

#include <sys/utsname.h>

#include <cstdlib>
#include <fstream>

#include "access/host_memory.hpp"
#include "base/parallel.hpp"
#include "bench/workspace.hpp"
#include "graph/dispatch.hpp"

namespace pmgpu::bench {
namespace {

std::string cpu_name() {
  std::ifstream cpus("/proc/cpuinfo");
  for (std::string line; std::getline(cpus, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != line.npos) return line.substr(colon + 2);
  }
  return "unknown";
}

}  // namespace

Json prepare_machine(const Settings& settings) {
  const NamespaceInfo pmem = Workspace(settings.pmem).ns().info();
  const bool is_dram = pmem.medium == MediumKind::memory;
  if (is_dram) setenv("PMEM2_FORCE_GRANULARITY", "CACHE_LINE", 1);

  const Placement placement = detail::Backend({}).placement();
  utsname system{};
  uname(&system);
  return {{"gpu", placement.on == On::gpu ? Json(placement.processor) : Json()},
          {"cpu", cpu_name()},
          {"threads", detail::thread_count()},
          {"available_memory", detail::available_host_memory()},
          {"kernel", system.release},
          {"pmem", settings.pmem},
          {"pmem_medium", to_string(pmem.medium)},
          {"pmem_durability", to_string(pmem.durability)},
          {"pmem_note", is_dram ? "DRAM stands in for PMem, with cache-line flushing forced" : ""},
          {"disk", settings.disk},
          {"disk_medium", to_string(Workspace(settings.disk).ns().info().medium)},
          {"quick", settings.quick}};
}

}  // namespace pmgpu::bench
