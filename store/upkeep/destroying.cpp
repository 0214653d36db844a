#include "store/upkeep/destroying.hpp"

#include <fcntl.h>

#include <list>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/format/formatting.hpp"
#include "store/media.hpp"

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

}  // namespace

void destroy_store(const std::filesystem::path& path) {
  std::vector<std::string> others;
  std::optional<ReadCounts> counts;
  try {
    const auto store = open_remains(path);
    // Of a stale one, only that image goes.
    const auto paths = store->paths_of(store->devices().present());
    const auto is_named = [&](const std::string& device) { return is_same_place(device, path); };
    if (std::ranges::any_of(paths, is_named))
      std::ranges::remove_copy_if(paths, std::back_inserter(others), is_named);
    if (!others.empty() && !store->devices().finder().is_copy()) counts.emplace(store->uuid_text());
  } catch (const Error& error) {
    if (error.code() == Errc::busy) throw;
  }
  // The named one goes last, so that it leads to the rest after a crash.
  std::list<Doomed> all;
  all.emplace_back(path);
  for (const std::string& other : others) all.emplace_front(other);
  for (const Doomed& device : all) device.destroy();
  if (counts) counts->remove();
}

}  // namespace pmgpu::detail
