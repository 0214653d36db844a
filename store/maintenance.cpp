#include <pmgpu/maintenance.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/media.hpp"
#include "store/object_copy.hpp"
#include "store/resizing.hpp"

namespace pmgpu {

using namespace detail;

CopyReport copy_objects(const std::filesystem::path& source, const std::filesystem::path& target,
                        const CopyOptions& options) {
  if (is_same_place(source, target)) {
    fail(Errc::invalid_argument, "{} and {} are the same namespace", quote(source.string()),
         quote(target.string()));
  }
  return copy_between(
      Store::open(open_medium(source, Mode::read), Mode::read, IfCutShort::read_what_is_left),
      [&] { return store_of(Namespace::open_or_create(target)); }, options);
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
