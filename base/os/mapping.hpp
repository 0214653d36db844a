#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>

#include <pmgpu/medium.hpp>

#include "base/os/file.hpp"
#include "base/sizes.hpp"

namespace pmgpu::detail {

/// Block-aligned memory at an address of its own. No two mappings share a page of address space,
/// so registering one with a GPU never collides with another.
class Mapping {
 public:
  /// Zeroed, and backed only once touched.
  static std::shared_ptr<Mapping> anonymous(std::uint64_t bytes);
  /// The same for a device to fill: on `numa_node`, and absent in a forked child, since
  /// copy-on-write would take a page from under the device.
  static std::shared_ptr<Mapping> for_device(std::uint64_t bytes, int numa_node);
  /// At least `bytes`, with whatever they held. A thread keeps a few MiB, which saves faulting them
  /// in.
  static std::shared_ptr<Mapping> scratch(std::uint64_t bytes);
  /// `alignment` is what the file demands of both ends of a mapping.
  static std::shared_ptr<Mapping> of_file(const File& file, Extent extent, Mode mode,
                                          std::uint64_t alignment);

  Mapping(std::span<std::byte> bytes, Mode mode, std::function<void()> unmap)
      : bytes_(bytes), mode_(mode), unmap_(std::move(unmap)) {}
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { unmap_(); }

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  [[nodiscard]] Mode mode() const { return mode_; }
  /// bytes(), widened to whole pages.
  [[nodiscard]] std::span<std::byte> pages() const;

  /// Faults every page in, on all threads. False where touching one would raise SIGBUS.
  [[nodiscard]] bool populate() const;

  using MakeTwin = std::function<std::shared_ptr<Mapping>()>;
  /// Before it is shared.
  void allow_writable_twin(MakeTwin make) { make_twin_ = std::move(make); }
  /// The same bytes at another address, for a device that can only pin for writing. Null where the
  /// medium has no such mappings; throws where this user may not write to it.
  [[nodiscard]] std::shared_ptr<Mapping> writable_twin();

 private:
  std::span<std::byte> bytes_;
  Mode mode_;
  std::function<void()> unmap_;
  MakeTwin make_twin_;
  std::mutex mutex_;  // guards the twin
  std::weak_ptr<Mapping> twin_;
};

std::uint64_t page_size();
/// Zeroed, and huge where the system allows. The caller unmaps them.
std::span<std::byte> map_anonymous_pages(std::uint64_t bytes);
/// The whole pages that hold `bytes`.
std::span<std::byte> pages_around(std::span<std::byte> bytes);
/// As Mapping::populate, for any pages.
bool populate_pages(std::span<std::byte> pages, Mode mode);
/// For the pages of a file that are about to be unmapped, which one thread takes ten times as long
/// to do as all.
void depopulate_pages(std::span<std::byte> pages) noexcept;

}  // namespace pmgpu::detail
