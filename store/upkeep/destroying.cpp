#include "store/upkeep/destroying.hpp"

#include <fcntl.h>

#include <list>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/format/formatting.hpp"
#include "store/media.hpp"
#include "store/upkeep/check_times.hpp"

namespace pmgpu::detail {
namespace {

/// A device that nobody else has open.
class Doomed {
 public:
  explicit Doomed(const std::filesystem::path& path)
      : path_(path),
        file_(open_target(path, Mode::write)),
        medium_(make_medium(file_.reopen(O_RDWR), Mode::write)) {
    claim_for_destroying(*medium_);
  }

  void destroy() const {
    if (!medium_->resizable()) return blank_device(*medium_);
    if (!is_same_place(path_, fmt::format("/proc/self/fd/{}", file_.descriptor())))
      fail(Errc::busy, "{} has just been replaced by another file", quote(path_.string()));
    remove_file(path_);
    // A program that has opened it and waits for its lock must not go on in a file that has no
    // name.
    if (file_.status().st_nlink == 0) file_.truncate(0);
  }

 private:
  std::filesystem::path path_;
  File file_;
  std::unique_ptr<Medium> medium_;
};

/// None for an old image, one of several names of a file, a half that has diverged, and what is
/// left of an attach that the others never got.
std::vector<std::string> others_of(const Store& store, const std::filesystem::path& path) {
  const DeviceSet& devices = store.devices();
  DeviceMask named;
  for (const unsigned device : devices.known()) {
    if (devices.status(device).state == DeviceState::diverged) return {};
    if (devices.present().has(device) && is_same_place(devices.status(device).path, path))
      named = DeviceMask::of(device);
  }
  if (!named || (is_regular_file(path) && hard_link_count(path) > 1)) return {};
  // A file in a new place may be a backup, whose original has moved too.
  const bool may_be_a_copy = devices.finder().has_moved() && devices.own(named.first()).resizable();
  DeviceMask others;
  bool is_known = false;
  for (const unsigned device : devices.present() - named) {
    is_known |=
        read_superblock(devices.own(device)).generation >= devices.status(named.first()).joined;
    if (!may_be_a_copy || devices.status(device).path != store.catalog()->devices->at(device).path)
      others |= DeviceMask::of(device);
  }
  return store.paths_of(is_known ? others : DeviceMask());
}

struct Others {
  std::vector<std::string> paths;
  std::optional<ReadCounts> counts;
  std::filesystem::path check_times;
};

/// One that does not open goes alone.
void find_others(const std::filesystem::path& path, Others& others) {
  try {
    const auto store = open_remains(path);
    others.paths = others_of(*store, path);
    others.check_times = CheckTimes::file_of(*store);
    if (!others.paths.empty() && !store->devices().finder().is_copy())
      others.counts.emplace(store->uuid_text());
  } catch (const Error& error) {
    if (error.code() == Errc::busy) throw;
  }
}

}  // namespace

std::vector<std::string> devices_destroyed_with(const std::filesystem::path& path) {
  Others others;
  find_others(path, others);
  return others.paths;
}

void destroy_store(const std::filesystem::path& path) {
  Others others;
  find_others(path, others);
  // The named one goes last, so that it leads to the rest after a crash.
  std::list<Doomed> all;
  all.emplace_back(path);
  for (const std::string& other : others.paths) all.emplace_front(other);
  for (const Doomed& device : all) device.destroy();
  if (others.counts) others.counts->remove();
  std::error_code ignored;
  std::filesystem::remove(others.check_times, ignored);
}

}  // namespace pmgpu::detail
