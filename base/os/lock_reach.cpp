#include "base/os/lock_reach.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.hpp"
#include "base/os/sysfs.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

LocalLocks host_only(std::string_view state, std::string_view remedy) {
  return {fmt::format("{}, so its locks may not reach other hosts", state),
          fmt::format("{}, or if no other host uses it, pass --single-host or set {}=1", remedy,
                      kSingleHostVariable)};
}

struct LocalOption {
  /// The start of the type, so that "nfs" covers "nfs4".
  std::string_view type;
  std::string_view option;
  std::string_view remedy;
};

// NFS's local_lock=flock is harmless, since byte-range locks still go to the server.
constexpr std::array<LocalOption, 9> kLocalOptions{{
    {"nfs", "nolock", "mount it with lock"},
    {"nfs", "local_lock=all", "mount it with local_lock=none"},
    {"nfs", "local_lock=posix", "mount it with local_lock=none"},
    {"cifs", "nobrl", "mount it without that option"},
    {"smb3", "nobrl", "mount it without that option"},
    {"lustre", "localflock", "mount it with flock"},
    {"gfs2", "localflocks", "mount it without that option"},
    {"ocfs2", "heartbeat=local", "use a cluster stack other than o2cb"},
    {"ocfs2", "heartbeat=global", "use a cluster stack other than o2cb"},
}};

/// The kernel keeps the locks of FUSE to itself unless the daemon asks for them, which nothing
/// shows. These ask, or serve the disks of one host.
constexpr std::array<std::string_view, 7> kSoundFuseTypes{
    "fuse.glusterfs", "fuse.ceph-fuse", "fuse.juicefs", "fuse.fuse-overlayfs",
    "fuse.mergerfs",  "fuse.gocryptfs", "fuse.encfs"};

bool drops_locks(const Mount& mount) {
  const std::string& type = mount.type;
  if (type == "fuse" || type.starts_with("fuse.")) {
    return std::find(kSoundFuseTypes.begin(), kSoundFuseTypes.end(), type) == kSoundFuseTypes.end();
  }
  // A sandbox's root comes from its host too, but is shared with nobody.
  if (type == "9p" || type == "virtiofs" || type == "vboxsf") return mount.point != "/";
  return type == "afs";
}

/// Nothing ties a client's settings to its mount, so all must have it.
bool beegfs_locks_globally(const std::filesystem::path& root) {
  const auto clients = list_folder(root / "proc/fs/beegfs");
  return !clients.empty() && std::all_of(clients.begin(), clients.end(), [](const auto& client) {
    return read_text(client / "config").find("tuneUseGlobalFileLocks = 1") != std::string::npos;
  });
}

/// How a whole disk is attached, if other hosts can attach it likewise.
std::string_view network_of(const std::filesystem::path& disk) {
  const std::string name = disk.filename();
  if (name.starts_with("rbd")) return "Ceph RBD";
  if (name.starts_with("nbd")) return "NBD";
  if (disk.native().find("/session") != std::string::npos) return "iSCSI";
  if (disk.native().find("/rport-") != std::string::npos) return "Fibre Channel";
  return fabric_of(disk).empty() ? "" : "NVMe-oF";
}

}  // namespace

bool is_single_host() {
  const char* const value = std::getenv(kSingleHostVariable);
  return value != nullptr && std::string_view(value) == "1";
}

std::optional<LocalLocks> local_locks_of_files(const Mount& mount,
                                               const std::filesystem::path& root) {
  const std::string state = "is on " + escape(mount.type);
  for (const auto& [type, option, remedy] : kLocalOptions) {
    if (mount.type.starts_with(type) && mount.has(option)) {
      return host_only(fmt::format("{} mounted with {}", state, option), remedy);
    }
  }
  if (mount.type == "beegfs" && !beegfs_locks_globally(root)) {
    return host_only(state + " without tuneUseGlobalFileLocks", "set that in beegfs-client.conf");
  }
  if (drops_locks(mount)) return host_only(state, "keep it on another file system");
  return std::nullopt;
}

std::optional<LocalLocks> local_locks_of_device(const Mount& mount,
                                                const std::filesystem::path& sysfs_folder) {
  for (const auto& disk : disks_under(sysfs_folder)) {
    if (const std::string_view network = network_of(disk); !network.empty()) {
      return host_only(fmt::format("is attached by {}", network), "keep it on a local drive");
    }
  }
  // Locks are on the node, and there is one devtmpfs for the whole machine.
  if (mount.type.empty() || mount.type == "devtmpfs") return std::nullopt;
  return LocalLocks{
      "is a second node for its device, as `docker run --device` makes, so its locks do not reach "
      "the host or other containers",
      fmt::format("bind-mount the host's node, or if no other node is used, pass --single-host or "
                  "set {}=1",
                  kSingleHostVariable)};
}

void require_shared_locks(const File& place, const std::string& name) {
  if (is_single_host()) return;
  const struct stat status = place.status();
  const bool is_block = S_ISBLK(status.st_mode);
  const Mount mount = mount_of(place);
  const auto local = is_block || S_ISCHR(status.st_mode)
                         ? local_locks_of_device(mount, device_folder(status.st_rdev, is_block))
                         : local_locks_of_files(mount);
  if (!local) return;
  fail(Errc::read_only, "{} {}, and a second writer would ruin it; to write to it, {}", quote(name),
       local->cause, local->remedy);
}

}  // namespace pmgpu::detail
