#include "support/media.hpp"

#include <fcntl.h>

#include <cstdlib>

#include "pmem/mapped_medium.hpp"
#include "store/handles.hpp"
#include "store/media.hpp"

namespace pmgpu::test {
namespace {

const char* real_place(MediumKind kind) {
  if (kind == MediumKind::fsdax) return std::getenv("PMGPU_TEST_FSDAX");
  if (kind == MediumKind::devdax) return std::getenv("PMGPU_TEST_DEVDAX");
  return kind == MediumKind::memory ? "/dev/shm" : "";
}

}  // namespace

TestMedium::TestMedium(MediumKind kind)
    : kind_(kind),
      stands_in_(real_place(kind) == nullptr),
      folder_(stands_in_ || kind == MediumKind::devdax ? "/dev/shm" : real_place(kind)),
      path_(kind == MediumKind::devdax && !stands_in_ ? real_place(kind) : folder_ / "test.pm") {
  if (!stands_in_) return;
  setenv("PMEM2_FORCE_GRANULARITY", "CACHE_LINE", 1);
  // A device comes with whatever its last user left.
  folder_.write("test.pm", std::string(kind == MediumKind::devdax ? kDeviceBytes : 0, '\x5a'));
}

TestMedium::~TestMedium() { unsetenv("PMEM2_FORCE_GRANULARITY"); }

std::unique_ptr<Medium> TestMedium::raw(Mode mode) const {
  if (!stands_in_) return open_medium(path_, mode);
  const bool device = kind_ == MediumKind::devdax;
  return make_mapped_medium(File::open(path_, mode == Mode::write ? O_RDWR : O_RDONLY), mode,
                            {.kind = kind_,
                             .alignment = device ? 2_MiB : page_size(),
                             .device_size = device ? kDeviceBytes : 0});
}

Namespace TestMedium::create(CreateOptions options) const {
  if (kind_ == MediumKind::devdax && options.size == 0) options.size = kDeviceBytes;
  return stands_in_ ? wrap(Store::format(raw(), options)) : Namespace::create(path_, options);
}

Namespace TestMedium::open(Mode mode) const {
  return stands_in_ ? wrap(Store::open(raw(mode), mode)) : Namespace::open(path_, mode);
}

void TestMedium::flip(std::uint64_t offset) const {
  const auto medium = raw();
  std::byte byte{};
  medium->read(offset, {&byte, 1});
  byte = ~byte;
  medium->write(offset, {&byte, 1});
}

Path best_read_path(MediumKind kind, bool on_gpu) {
  if (kind == MediumKind::file) return Path::page_cache;
  return kind == MediumKind::fsdax && on_gpu ? Path::staged : Path::mapped;
}

const ArrayRecord& record_of(const Array& array) { return Handles::state(array)->record(); }

Namespace wrap(std::shared_ptr<Store> store) { return Handles::wrap<Namespace>(std::move(store)); }

}  // namespace pmgpu::test
