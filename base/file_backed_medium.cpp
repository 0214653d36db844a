#include "base/file_backed_medium.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {

void FileBackedMedium::resize(std::uint64_t size) {
  const std::uint64_t old_size = file_.size();
  if (size <= old_size) {
    file_.truncate(size);
    return;
  }
  // Asking first spares other programs a disk that fills up before the request fails.
  if (const auto room = file_.free_space(); room && *room < size - old_size) {
    fail(Errc::no_space,
         "no space left for {}: it must grow by {}, and its file system has {} free; make room "
         "there or remove objects from the namespace",
         quote(name()), format_size(size - old_size), format_size(*room));
  }
  try {
    file_.allocate({old_size, size - old_size});
  } catch (const Error&) {
    file_.truncate(old_size);
    throw;
  }
}

void FileBackedMedium::reserve(Extent extent) {
  // On a full disk some file systems refuse even a range that they already back.
  const struct stat status = file_.status();
  if (S_ISREG(status.st_mode) && status.st_blocks * 512 < status.st_size) file_.allocate(extent);
}

}  // namespace pmgpu::detail
