#pragma once

// Work on whole namespaces. Each call opens them itself, so the one that it changes must have no
// other writer. A crash or a failure at any point loses nothing.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <pmgpu/error.hpp>
#include <pmgpu/progress.hpp>

namespace pmgpu {

/// An object that was passed over.
struct Skipped {
  std::string name;
  Errc code{};
  std::string reason;
};

struct CopyOptions {
  /// By default, all objects.
  std::vector<std::string> names;
  /// Replace objects of the same name. One whose source is skipped stays.
  bool replace = false;
  Progress progress;
  /// Make the target equal to the source by moving only what has changed. It must be empty, or an
  /// earlier copy of all of it. With `replace` it may have been written to since, or be newer.
  bool sync = false;
  /// Of the source. By default its newest commit is copied.
  std::optional<std::string> snapshot;
};

struct CopyReport {
  std::vector<std::string> copied;
  std::uint64_t bytes = 0;  ///< that were moved
  /// Those of `copied` that a crash in an edit has changed. Their copies are not sealed either.
  std::vector<std::string> unsealed;
  /// Those that cannot be read whole. Look here before you let go of the source.
  std::vector<Skipped> skipped;
  std::vector<std::string> warnings;
  // Of a sync.
  std::vector<std::string> removed;
  std::uint64_t unchanged = 0;
};

/// Copies objects, verified, as one commit left them, in one transaction. `source` is only read,
/// and may be damaged or cut short. A missing or empty `target` file is formatted first.
[[nodiscard]] CopyReport copy_objects(const std::filesystem::path& source,
                                      const std::filesystem::path& target,
                                      const CopyOptions& options = {});

struct SpaceReport {
  std::uint64_t size_before = 0;
  std::uint64_t size = 0;
  std::uint64_t bytes_moved = 0;
  /// Those that stay where they are, since a reader holds them or they are damaged.
  std::vector<Skipped> skipped;
  std::vector<std::string> warnings;
};

/// Moves the arrays together, so that the free space is one run, which a file then gives back. It
/// needs no free space.
SpaceReport compact_namespace(const std::filesystem::path& path, const Progress& progress = {});

/// Grows or shrinks it to `size`, rounded up to the medium's unit, and moves arrays as needed. 0 is
/// all of a device. A file still grows by itself later.
SpaceReport resize_namespace(const std::filesystem::path& path, std::uint64_t size,
                             const Progress& progress = {});

/// Removes a file, or leaves a device blank; this is no secure erase. It refuses a target that is
/// open anywhere, or is no namespace.
void destroy_namespace(const std::filesystem::path& path);

}  // namespace pmgpu
