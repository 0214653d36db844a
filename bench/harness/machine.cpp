#include "bench/harness/machine.hpp"

#include <sys/utsname.h>

#include <cstdlib>
#include <fstream>

#include "base/os/host_memory.hpp"
#include "base/threads/parallel.hpp"
#include "bench/harness/workspace.hpp"
#include "gpu/processor/processor_choice.hpp"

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

Machine prepare_machine(Settings& settings) {
  const auto [processor, placement] = detail::choose_processor({.on = settings.on});
  const bool on_gpu = placement.on == On::gpu;
  Room room{.host_memory = detail::available_host_memory(),
            .gpu_memory = on_gpu ? processor->own_budget().limit() : Room::kNoLimit};
  const auto survey = [](const std::string& place, std::uint64_t& free) {
    Workspace space(place);
    free = space.free_space().value_or(Room::kNoLimit);
    return space.ns().info();
  };
  const NamespaceInfo pmem = survey(settings.pmem, room.pmem);
  const NamespaceInfo disk = survey(settings.disk, room.disk);
  const bool is_dram = pmem.medium == MediumKind::memory;
  if (is_dram) setenv("PMEM2_FORCE_GRANULARITY", "CACHE_LINE", 1);

  const std::string why_not_gpu =
      settings.on == On::cpu ? "--on cpu rules out the GPU" : placement.why_not_gpu;
  settings.on = placement.on;
  settings.sizes = sizes_for(room, settings.on, settings.quick);
  utsname system{};
  uname(&system);
  return {{{"gpu", on_gpu ? Json(placement.processor) : Json()},
           {"cpu", cpu_name()},
           {"threads", detail::thread_count()},
           {"available_memory", room.host_memory},
           {"kernel", system.release},
           {"pmem", settings.pmem},
           {"pmem_medium", to_string(pmem.medium)},
           {"pmem_durability", to_string(pmem.durability)},
           {"pmem_note", is_dram ? "DRAM stands in for PMem, with cache-line flushing forced" : ""},
           {"disk", settings.disk},
           {"disk_medium", to_string(disk.medium)},
           {"quick", settings.quick},
           {"scaled_down", settings.sizes != sizes_for({}, settings.on, settings.quick)}},
          why_not_gpu};
}

}  // namespace pmgpu::bench
