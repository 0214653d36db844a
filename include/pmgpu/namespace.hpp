#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <pmgpu/array.hpp>
#include <pmgpu/devices.hpp>
#include <pmgpu/edit.hpp>
#include <pmgpu/error.hpp>
#include <pmgpu/medium.hpp>
#include <pmgpu/progress.hpp>
#include <pmgpu/transaction.hpp>
#include <pmgpu/units.hpp>

namespace pmgpu {

namespace detail {
class Store;
}

struct CreateOptions {
  /// Bytes to reserve. A file grows past them by itself. 0 is a small file, or a whole device.
  std::uint64_t size = 0;
  /// Overwrite what the target holds. One that is mounted or open is still refused.
  bool force = false;
  /// It never grows past this: a write that would gets Errc::no_space. 0 is no limit.
  std::uint64_t max_size = 0;
  /// Without it, damage that no other device has a copy of cannot be mended.
  bool parity = true;
};

/// The medium and the durability are those of the device that was opened, or of a durable one if
/// that is not. Sizes are summed over the durable devices.
struct NamespaceInfo {
  MediumKind medium{};
  Durability durability{};
  std::uint32_t format_version = 0;
  std::string uuid;
  std::uint64_t generation = 0;  ///< rises by one with each commit
  std::uint64_t size = 0;
  std::uint64_t used = 0;
  /// What opening it found, such as a damaged copy of metadata whose twin served in its place.
  std::vector<std::string> warnings;
  /// In blocks that the hardware reports as lost, used or free; check() names their arrays.
  std::uint64_t bad_bytes = 0;
  /// The modules lost power unsafely while it had a writer. A repairing check that passes ends it.
  bool unsafe_shutdown = false;
  /// There may be more than `bad_bytes`: Linux lists none for CXL, and some cannot be located.
  bool bad_bytes_unknown = false;
  std::uint64_t max_size = 0;        ///< 0 if it has none
  std::uint64_t snapshot_bytes = 0;  ///< the part of `used` that only snapshots have
  std::vector<NamespaceDevice> devices;
  bool parity = false;  ///< whether new arrays get it
  /// Summed over the devices.
  std::uint64_t repaired_blocks = 0;
};

struct SnapshotInfo {
  std::string name;
  std::uint64_t generation = 0;
  std::chrono::sys_seconds time;
};

struct ObjectInfo {
  std::string name;
  std::string kind;  ///< "array", or a group's kind
  std::uint64_t bytes = 0;
  /// The paths of those that have some of it, or a copy.
  std::vector<std::string> devices;
  /// Those that are not present, if it cannot be read without one of them.
  std::vector<std::string> needs;
};

struct CheckOptions {
  /// Rewrite what is damaged from parity or a second copy, add parity that is missing, accept what
  /// a crash left of an edit, and give up a batch that cannot be applied. It removes no object.
  /// Needs Mode::write.
  bool repair = false;
  Progress progress;
  /// Leave out what has passed within this time, in a check of this user's that named one too. 0
  /// leaves out nothing. Such a check may be stopped, and the next goes on.
  std::optional<std::chrono::seconds> older_than;
};

struct CheckReport {
  std::vector<std::string>
      damaged;  ///< objects that cannot be read whole; "x@monday" in a snapshot
  /// Arrays with an edit that is open or was cut short by a crash, or that are being moved.
  std::vector<std::string> unsealed;
  /// Those of them with blocks that no checksum vouches for, which need not be damaged.
  std::vector<std::string> unverified;
  std::vector<std::string> problems;     ///< every fault that remains, in words
  std::vector<std::string> repaired;     ///< every fault that was mended, in words
  std::vector<std::string> unavailable;  ///< objects that need a device which is not present
  std::vector<std::string> warnings;     ///< of what is no fault
  std::uint64_t bytes_checked = 0;
  std::uint64_t bytes_skipped = 0;  ///< for CheckOptions::older_than
  /// Whether everything was verified, and is sound.
  [[nodiscard]] bool ok() const noexcept { return problems.empty() && unverified.empty(); }
};

/// A crash-consistent container of named arrays. It has one writer and any number of readers,
/// across processes. A reader sees the commit that was current when it opened, however long it
/// lives, apart from changes in place to its arrays; open again to see later ones.
///
/// Any thread may call it. It stays open until the last array, map or transaction that came from it
/// is gone. A forked child must open the namespace anew.
class Namespace {
 public:
  /// Formats `path` and opens it for writing.
  static Namespace create(const std::filesystem::path& path, const CreateOptions& options = {});
  /// By any of its devices. It looks for the others at `devices` too, where it would not find them.
  static Namespace open(const std::filesystem::path& path, Mode mode = Mode::read,
                        const std::vector<std::filesystem::path>& devices = {});
  /// Opens a snapshot for reading. Nothing changes in it, not even if it is removed meanwhile.
  static Namespace open_snapshot(const std::filesystem::path& path, std::string_view snapshot,
                                 const std::vector<std::filesystem::path>& devices = {});
  /// Opens for writing; a missing or empty file is formatted first.
  static Namespace open_or_create(const std::filesystem::path& path,
                                  const std::vector<std::filesystem::path>& devices = {});

  Namespace(Namespace&&) noexcept = default;
  Namespace& operator=(Namespace&&) noexcept = default;
  ~Namespace() = default;

  [[nodiscard]] NamespaceInfo info() const;
  /// In byte order of the names.
  [[nodiscard]] std::vector<ObjectInfo> list() const;
  [[nodiscard]] ObjectInfo describe(std::string_view name) const;
  [[nodiscard]] bool contains(std::string_view name) const;
  [[nodiscard]] Array array(std::string_view name) const;
  [[nodiscard]] Group group(std::string_view name) const;

  /// One transaction may be open at a time.
  [[nodiscard]] Transaction begin();

  /// Opens a plain array, or a range of it, for changes in place: verifies it, and durably marks it
  /// unsealed. It waits for reads of the array. Errc::busy while the array is mapped for reading,
  /// here or in another process.
  [[nodiscard]] Edit edit(std::string_view name, const EditOptions& options = {});

  /// Keeps all objects as they are now, under a name. It copies nothing, and later takes the space
  /// of what is changed or removed. Errc::busy while an edit is open.
  void snapshot(std::string_view name);
  /// The oldest first.
  [[nodiscard]] std::vector<SnapshotInfo> snapshots() const;
  void remove_snapshot(std::string_view name);
  /// Makes all objects those of the snapshot, in one commit. Every snapshot stays.
  void restore(std::string_view snapshot);

  /// Formats `device` as one more of this namespace's, with the guards of create().
  PlaceReport attach(const std::filesystem::path& device, const AttachOptions& options = {});
  /// Moves all that it holds to the others, and then removes its file or leaves it blank. One that
  /// is not present is only forgotten. Errc::busy while the namespace has readers.
  PlaceReport detach(const std::filesystem::path& device, const Progress& progress = {});
  /// Moves objects, or gives them copies, while readers go on. It holds for later changes too, and
  /// for what replaces them. Arrays that were looked up before read from the old places.
  PlaceReport place(const PlaceOptions& options = {});

  /// Reads every stored byte, its parity, and both copies of all metadata.
  [[nodiscard]] CheckReport check(const CheckOptions& options = {}) const;

 private:
  friend struct detail::Handles;
  explicit Namespace(std::shared_ptr<detail::Store> state) : state_(std::move(state)) {}
  [[nodiscard]] detail::Store& store() const;

  std::shared_ptr<detail::Store> state_;
};

}  // namespace pmgpu
