#include "pmem/device_guards.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <thread>

#include "base/error.hpp"
#include "base/os/other_users.hpp"
#include "base/os/sysfs.hpp"
#include "base/text.hpp"
#include "pmem/mapped_medium.hpp"

namespace pmgpu::detail {
namespace {

File open_node(const DeviceInfo& device) {
  if (device.mode == "system-ram") {
    fail(Errc::busy,
         "{0} is in use as system RAM; `daxctl reconfigure-device --mode=devdax --force {0}` takes "
         "it back",
         device.chardev);
  }
  // Where udev makes the node, a new device's is a moment late.
  for (int waits = 0; waits < 200 && !is_present(device.node()); ++waits) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  File node = File::open(device.node(), O_RDWR);
  // A container may have a node whose number has since gone to another device.
  const struct stat status = node.status();
  if (device_folder(status.st_rdev, S_ISBLK(status.st_mode)).filename() !=
      device.blockdev + device.chardev) {
    fail(Errc::io, "{} is a stale node, and not that of {}", device.node(), device.dev);
  }
  return node;
}

}  // namespace

DeviceChange::DeviceChange() : bus_folder_(File::open("/sys/bus", O_RDONLY | O_DIRECTORY)) {
  if (geteuid() != 0) fail(Errc::read_only, "making and destroying devices takes root; use sudo");
  if (flock(bus_folder_.descriptor(), LOCK_EX | LOCK_NB) != 0) {
    fail(Errc::busy, "another pmgpu is making or destroying a device; try again when it is done");
  }
}

DeviceClaim::DeviceClaim(const DeviceInfo& device)
    : node_(open_node(device)), locks_(node_, Mode::write) {
  if (!locks_.try_lock({0, kLargestSize}, Mode::write)) {
    fail(Errc::busy, "{} is in use: its namespace is open", quote(node_.name()));
  }
  require_no_other_user(node_);
}

EdgeMarks DeviceClaim::marks() const {
  return inspect_edges(node_.device_size(), [&](std::uint64_t offset, std::span<std::byte> out) {
    node_.read(offset, out);
  });
}

void DeviceClaim::blank_edges() const {
  if (const auto target = probe_mapped_target(node_)) {
    const auto medium = make_mapped_medium(node_.reopen(O_RDWR), Mode::write, *target);
    for (const Extent edge : edges_of(medium->size())) {
      medium->write(edge.offset, std::vector<std::byte>(edge.bytes));
    }
    return;
  }
  for (const Extent edge : edges_of(node_.device_size())) {
    node_.write(edge.offset, std::vector<std::byte>(edge.bytes));
  }
  node_.sync();
}

}  // namespace pmgpu::detail
