#include <pmgpu/maintenance.hpp>

#include "base/error.hpp"
#include "base/os/sysfs.hpp"
#include "base/text.hpp"
#include "store/media.hpp"
#include "store/space/resizing.hpp"
#include "store/upkeep/destroying.hpp"
#include "store/upkeep/object_copy.hpp"

namespace pmgpu {

using namespace detail;

namespace {

[[noreturn]] void refuse_same(const std::filesystem::path& source,
                              const std::filesystem::path& target) {
  fail(Errc::invalid_argument, "{} and {} are the same namespace", quote(source.string()),
       quote(target.string()));
}

std::shared_ptr<Store> open_copy_target(const std::filesystem::path& source,
                                        const std::filesystem::path& target) {
  const bool is_new = !is_present(target);
  auto store = store_of(Namespace::open_or_create(target));
  if (is_new) limit_permissions(target, source);
  for (const NamespaceDevice& device : store->info().devices) {
    if (device.state == DeviceState::present && is_same_place(device.path, source))
      refuse_same(source, target);
  }
  return store;
}

}  // namespace

CopyReport copy_objects(const std::filesystem::path& source, const std::filesystem::path& target,
                        const CopyOptions& options) {
  if (is_same_place(source, target)) refuse_same(source, target);
  return copy_between([&] { return open_remains(source); },
                      [&] { return open_copy_target(source, target); }, options);
}

SpaceReport compact_namespace(const std::filesystem::path& path, const Progress& progress) {
  return compact_store(open_store(path, Mode::write), progress);
}

SpaceReport resize_namespace(const std::filesystem::path& path, std::uint64_t size,
                             const Progress& progress) {
  return resize_store(open_store(path, Mode::write), size, progress);
}

void destroy_namespace(const std::filesystem::path& path) { destroy_store(path); }

}  // namespace pmgpu
