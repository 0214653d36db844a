#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

namespace pmgpu::detail {

inline constexpr int kAnyNode = -1;

/// `pci_address` is like "0000:3B:00.0", in either case.
std::filesystem::path pci_device_folder(std::string_view pci_address,
                                        const std::filesystem::path& sysfs = "/sys");

/// kAnyNode where the firmware does not say.
int numa_node_of(const std::filesystem::path& pci_device);

std::vector<unsigned> cpus_of_node(int node, const std::filesystem::path& sysfs = "/sys");

/// Keeps this thread on those of `cpus` that it is allowed. With none, it stays as it is.
void confine_thread_to(std::span<const unsigned> cpus);

/// Has untouched `pages` come from `node` while it has room. A refusal costs only speed.
void prefer_node(std::span<std::byte> pages, int node);

}  // namespace pmgpu::detail
