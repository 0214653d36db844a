#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "base/stopwatch.hpp"

namespace pmgpu::detail {

/// The bytes that this user's programs have read of each array of one namespace. Readers write
/// nothing to a namespace, so they are kept in the user's state folder, and a failure there only
/// loses counts. Any thread may call it.
class ReadCounts {
 public:
  /// By key_of().
  using Counts = std::map<std::uint64_t, std::uint64_t>;

  explicit ReadCounts(std::string uuid) : uuid_(std::move(uuid)) {}

  static std::uint64_t key_of(std::string_view array_name);

  /// It saves them now and then.
  void add(std::string_view array_name, std::uint64_t bytes);
  void save();
  /// All that were saved, and this handle's. It halves them, so that later reads count for more.
  [[nodiscard]] Counts take();
  /// When the namespace is destroyed.
  void remove() const;

 private:
  /// Empty if the user has no such folder.
  [[nodiscard]] std::filesystem::path file() const;
  /// Adds the file's counts to this handle's, and returns them. It keeps a `divisor`th.
  Counts merge(std::uint64_t divisor);

  const std::string uuid_;
  std::mutex mutex_;  // guards the rest
  Counts unsaved_;
  Stopwatch since_saving_;
};

}  // namespace pmgpu::detail
