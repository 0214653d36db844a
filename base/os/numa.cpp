#include "base/os/numa.hpp"

#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <fstream>
#include <string>

#include "base/text.hpp"

namespace pmgpu::detail {

std::filesystem::path pci_device_folder(std::string_view pci_address,
                                        const std::filesystem::path& sysfs) {
  return sysfs / "bus/pci/devices" / to_lower(pci_address);
}

int numa_node_of(const std::filesystem::path& pci_device) {
  int node = kAnyNode;
  return std::ifstream(pci_device / "numa_node") >> node ? node : kAnyNode;
}

std::vector<unsigned> cpus_of_node(int node, const std::filesystem::path& sysfs) {
  // Like "0-15,32,40-47".
  std::ifstream list(sysfs / "devices/system/node" / ("node" + std::to_string(node)) / "cpulist");
  std::vector<unsigned> cpus;
  for (unsigned first = 0; list >> first;) {
    unsigned last = first;
    if (list.get() == '-') (list >> last).get();
    for (unsigned cpu = first; cpu <= last && cpu < CPU_SETSIZE; ++cpu) cpus.push_back(cpu);
  }
  return cpus;
}

void confine_thread_to(std::span<const unsigned> cpus) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t chosen;
  CPU_ZERO(&chosen);
  for (const unsigned cpu : cpus) {
    if (CPU_ISSET(cpu, &allowed)) CPU_SET(cpu, &chosen);
  }
  if (CPU_COUNT(&chosen) > 0) sched_setaffinity(0, sizeof chosen, &chosen);
}

void prefer_node(std::span<std::byte> pages, int node) {
  constexpr int kWordBits = sizeof(unsigned long) * CHAR_BIT;
  constexpr int kMostNodes = 1024;
  if (node < 0 || node >= kMostNodes) return;
  std::array<unsigned long, kMostNodes / kWordBits> mask{};
  mask[node / kWordBits] = 1UL << (node % kWordBits);
  // The kernel reads one bit fewer than it is told.
  syscall(SYS_mbind, pages.data(), pages.size(), MPOL_PREFERRED, mask.data(), kMostNodes + 1, 0);
}

}  // namespace pmgpu::detail
