#include "store/media.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/os/lock_reach.hpp"
#include "base/text.hpp"
#include "store/format/formatting.hpp"

namespace pmgpu::detail {
namespace {

namespace fs = std::filesystem;

std::shared_ptr<Store> format_new_file(const fs::path& path, const CreateOptions& options) {
  if (const auto unnamed = File::open_unnamed(folder_of(path), path)) {
    require_shared_locks(*unnamed, path);
    auto store = Store::format(make_medium(unnamed->reopen(O_RDWR), Mode::write), options);
    unnamed->link_as(path);
    // The link count is metadata that fdatasync may skip.
    if (fsync(unnamed->descriptor()) != 0) fail_system(errno, "sync", path.string());
    return store;
  }
  require_shared_locks(File::open(folder_of(path), O_PATH), path);
  File named = File::open(path, O_RDWR | O_CREAT | O_EXCL);
  try {
    return Store::format(make_medium(std::move(named), Mode::write), options);
  } catch (const Error& error) {
    // If someone else got in first, the file is theirs now.
    if (error.code() != Errc::busy && error.code() != Errc::already_exists) unlink(path.c_str());
    throw;
  }
}

}  // namespace

std::shared_ptr<Store> create_store(const fs::path& path, const CreateOptions& options) {
  refuse_missing_device(path);
  std::error_code ignored;
  const bool exists = fs::exists(fs::symlink_status(path, ignored));
  auto store = exists ? Store::format(open_medium(path, Mode::write), options)
                      : format_new_file(path, options);
  if (store->devices().own(0).resizable()) sync_folder_of(path);
  return store;
}

std::shared_ptr<Store> open_store(const fs::path& path, Mode mode, const DeviceSearch& search) {
  auto store = Store::open(search.open(path, mode), mode, {.search = search});
  const DeviceSet& devices = store->devices();
  for (const unsigned device : mode == Mode::write ? devices.durable() : DeviceMask()) {
    try {
      // Whoever made or moved the file may not have made its name durable.
      if (devices.own(device).resizable()) sync_folder_of(devices.own(device).name());
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): its folder may be off limits
    }
  }
  return store;
}

std::shared_ptr<Store> reopen_reader(const fs::path& path, Store& reader) {
  const Commit known = reader.revisions().newest_commit();
  const DeviceSearch& search = reader.known_devices().finder().search();
  return Store::open(search.open(path, Mode::read), Mode::read,
                     {.known = &known, .search = search});
}

std::shared_ptr<Store> open_remains(const fs::path& path) {
  return Store::open(open_medium(path, Mode::read), Mode::read, {IfCutShort::read_what_is_left});
}

bool is_occupied(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (status.type() == fs::file_type::not_found) return false;
  if (!fs::is_regular_file(status)) return true;
  if (fs::file_size(path, error) == 0) return false;
  try {
    return !is_half_formatted(*open_medium(path, Mode::read));
  } catch (const Error&) {
    return true;  // whoever opens it next says why
  }
}

}  // namespace pmgpu::detail
