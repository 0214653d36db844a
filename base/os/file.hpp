#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "base/sizes.hpp"

namespace pmgpu::detail {

/// An open descriptor whose calls finish whole or throw an Error that names the file.
class File {
 public:
  static File open(const std::filesystem::path& path, int flags);
  /// A file in `folder` that has no name, so that a crash leaves nothing behind. Messages call it
  /// `name`. Empty where the file system has no such files.
  static std::optional<File> open_unnamed(const std::filesystem::path& folder,
                                          const std::string& name);
  /// An unnamed file on any file system.
  static File open_temporary(const std::filesystem::path& folder);
  /// A descriptor that the process already has, such as standard input.
  static File duplicate(int descriptor, const std::string& name);

  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  /// Hands the descriptor over to the caller, who closes it.
  [[nodiscard]] int release() { return std::exchange(descriptor_, -1); }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] struct stat status() const;
  [[nodiscard]] std::uint64_t size() const { return status().st_size; }
  /// Of a block device.
  [[nodiscard]] std::uint64_t device_size() const;
  /// Bytes left on the file system; empty where it states no limit.
  [[nodiscard]] std::optional<std::uint64_t> free_space() const;

  /// The same file through a new open file description.
  [[nodiscard]] File reopen(int flags) const;
  /// Gives an unnamed file its name; throws Errc::already_exists rather than replace another.
  void link_as(const std::filesystem::path& path) const;

  void read(std::uint64_t offset, std::span<std::byte> out) const;
  void write(std::uint64_t offset, std::span<const std::byte> bytes) const;
  /// These two use the current position, so they also serve pipes. 0 bytes is the end.
  [[nodiscard]] std::size_t read_some(std::span<std::byte> out) const;
  void append(std::span<const std::byte> bytes) const;

  /// Backs `extent` with real blocks, growing the file if need be.
  void allocate(Extent extent) const;
  /// Frees the blocks of `extent`, where the file system can.
  void punch_hole(Extent extent) const;
  void truncate(std::uint64_t size) const;
  void sync() const;

 private:
  int descriptor_;
  std::string name_;
};

/// The folder that holds `path`: "." for a bare name.
std::filesystem::path folder_of(const std::filesystem::path& path);
/// Makes the names in it durable.
void sync_folder(const std::filesystem::path& path);

/// $TMPDIR, or else /var/tmp, which unlike /tmp is seldom memory.
std::filesystem::path system_temp_folder();

}  // namespace pmgpu::detail
