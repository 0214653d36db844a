#include "store/devices/finding.hpp"

#include <cerrno>
#include <cstdlib>
#include <sstream>

#include "base/error.hpp"
#include "base/os/sysfs.hpp"
#include "base/text.hpp"
#include "store/format/formatting.hpp"
#include "store/format/stored_state.hpp"
#include "store/sharing/locking.hpp"

namespace pmgpu::detail {
namespace {

namespace fs = std::filesystem;

bool is_off_limits(const Error& error) {
  const auto* const system = dynamic_cast<const SystemError*>(&error);
  return system != nullptr && (system->number() == EACCES || system->number() == EPERM);
}

bool is_node(const DeviceRecord& record) {
  return record.kind == MediumKind::block || record.kind == MediumKind::devdax;
}

bool has_holders(const fs::path& folder) { return !list_folder(folder / "holders").empty(); }

}  // namespace

std::vector<fs::path> device_nodes(MediumKind kind) {
  const bool is_block = kind == MediumKind::block;
  std::vector<fs::path> nodes;
  for (const fs::path& folder :
       list_folder(is_block ? "/sys/class/block" : "/sys/bus/dax/devices")) {
    if (read_integer(folder / "size").value_or(0) > 0 && !has_holders(folder))
      nodes.push_back("/dev" / folder.filename());
  }
  return nodes;
}

std::string path_to_record(const fs::path& path) {
  const fs::path whole = fs::absolute(path);
  // A link before ".." changes where that leads.
  const fs::path plain = whole.lexically_normal();
  return plain == whole || is_same_place(plain, whole) ? plain : whole;
}

std::uint64_t id_of_this_boot() {
  static const std::uint64_t kId = [] {
    std::string digits = read_text("/proc/sys/kernel/random/boot_id");
    std::erase(digits, '-');
    return std::strtoull(digits.substr(0, 16).c_str(), nullptr, 16) | 1U;
  }();
  return kId;
}

DeviceFinder::DeviceFinder(DeviceSearch search, const Uuid& uuid, Mode mode)
    : search_(std::move(search)), uuid_(uuid), mode_(mode) {}

void DeviceFinder::start_from(const Medium& opened, const DeviceRecord& record) {
  if (is_same_place(opened.name(), record.path)) return;
  opened_ = path_to_record(opened.name());
  original_ = record.path;
  const FoundDevice original = probe(original_, record);
  // An unreadable node in its place is only another drive.
  const fs::path beside = opened_.parent_path() / original_.filename();
  if (!is_node(record) && !original.medium && !is_same_place(beside, opened_) &&
      is_at(beside, record))
    moved_original_ = beside;
  is_copy_ = is_copy_ || !moved_original_.empty() || original.medium ||
             (original.refusal && !is_node(record));
}

FoundDevice DeviceFinder::probe(const fs::path& path, const DeviceRecord& record) const {
  FoundDevice found{{.path = path_to_record(path), .joined = record.joined}};
  try {
    found.medium = search_.open(path, Mode::read);
    require_not_reused(*found.medium);
    found.superblock = read_superblock(*found.medium);
    if (found.superblock.uuid != uuid_) {
      found.leave_out(DeviceState::foreign, "is foreign: another namespace is in its place");
    } else if (found.superblock.device_id != record.id) {
      found.leave_out(DeviceState::foreign, "is foreign: another device is in its place");
    }
  } catch (const Error& error) {
    if (is_off_limits(error)) found.refusal = std::current_exception();
    if (error.code() == Errc::not_a_namespace) {
      found.leave_out(DeviceState::foreign, "is foreign: what is in its place holds no namespace");
    } else {
      found.leave_out(DeviceState::missing, error.code() == Errc::not_found
                                                ? "is missing"
                                                : fmt::format("cannot be read: {}", error.what()));
    }
  }
  return found;
}

FoundDevice DeviceFinder::among_named(const DeviceRecord& record) const {
  std::vector<fs::path> named = search_.named;
  const char* const variable = std::getenv(kDevicesVariable);
  std::istringstream lines(variable != nullptr ? variable : "");
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty()) named.emplace_back(line);
  }
  for (const fs::path& path : named) {
    if (is_same_place(path, record.path)) continue;
    FoundDevice found = probe(path, record);
    if (!found.medium) continue;
    if (is_copy_ || !is_at(record.path, record)) return found;
    fail(Errc::invalid_argument, "{} is only a copy of the device {}, which is still there",
         quote(path.string()), quote(record.path));
  }
  return {};
}

FoundDevice DeviceFinder::among_nodes(const DeviceRecord& record, FoundDevice otherwise) const {
  FoundDevice only;
  for (const fs::path& node : search_.nodes(record.kind)) {
    FoundDevice found = probe(node, record);
    if (!found.medium) continue;
    if (only.medium) {
      otherwise.leave_out(DeviceState::missing,
                          fmt::format("may be {} or {}; name one with --device",
                                      quote(only.status.path), quote(found.status.path)));
      return otherwise;
    }
    only = std::move(found);
  }
  return only.medium ? std::move(only) : std::move(otherwise);
}

FoundDevice DeviceFinder::locate(const DeviceRecord& record) const {
  if (FoundDevice found = among_named(record); found.medium) return found;
  std::exception_ptr refusal;
  if (has_moved() && moved_original_.empty() && !is_node(record)) {
    const fs::path beside =
        (opened_.parent_path() / fs::path(record.path).lexically_relative(original_.parent_path()))
            .lexically_normal();
    FoundDevice found = probe(beside, record);
    if (found.medium && !is_same_place(beside, record.path)) return found;
    refusal = found.refusal;
  }
  FoundDevice found = probe(record.path, record);
  found.status.path = record.path;
  if (!found.medium && refusal) found.refusal = refusal;
  if (found.medium && is_copy_) {
    found.leave_out(DeviceState::foreign, fmt::format("belongs to {}, of which this is a copy",
                                                      quote(original_.string())));
  }
  return found.medium || is_copy_ || !is_node(record) ? std::move(found)
                                                      : among_nodes(record, std::move(found));
}

FoundDevice DeviceFinder::find(const DeviceRecord& record) const {
  FoundDevice found = locate(record);
  if (found.refusal && mode_ == Mode::write && !record.is_volatile && !is_copy_)
    std::rethrow_exception(found.refusal);
  if (!found.medium) return found;
  try {
    if (mode_ == Mode::write) found.medium = search_.open(found.status.path, mode_);
    lock_for(*found.medium, mode_);
    const Superblock locked = read_superblock(*found.medium);
    if (locked.uuid != uuid_ || locked.device_id != record.id)
      fail(Errc::busy, "{} has just been overwritten", quote(found.status.path));
    found.superblock = locked;
  } catch (const Error& error) {
    if (mode_ == Mode::write || error.code() == Errc::busy) throw;
    found.leave_out(DeviceState::missing, fmt::format("cannot be read: {}", error.what()));
  }
  return found;
}

}  // namespace pmgpu::detail
