#include "support/store/media.hpp"

#include <fcntl.h>

#include <cstdlib>

#include "nvme/disk_medium.hpp"
#include "pmem/mapped_medium.hpp"
#include "store/handles.hpp"
#include "store/media.hpp"

namespace pmgpu::test {
namespace {

const char* real_place(MediumKind kind) {
  if (kind == MediumKind::fsdax) return std::getenv("PMGPU_TEST_FSDAX");
  if (kind == MediumKind::devdax) return std::getenv("PMGPU_TEST_DEVDAX");
  if (kind == MediumKind::block) return std::getenv("PMGPU_TEST_BLOCK");
  return kind == MediumKind::memory ? "/dev/shm" : "";
}

fs::path parent_folder(MediumKind kind) {
  if (kind == MediumKind::block) return {};
  return real_place(kind) == nullptr || is_device(kind) ? "/dev/shm" : real_place(kind);
}

}  // namespace

bool is_device(MediumKind kind) { return kind == MediumKind::devdax || kind == MediumKind::block; }
bool is_on_disk(MediumKind kind) { return kind == MediumKind::file || kind == MediumKind::block; }

TestMedium::TestMedium(MediumKind kind)
    : kind_(kind),
      stands_in_(real_place(kind) == nullptr),
      folder_(parent_folder(kind)),
      path_(is_device(kind) && !stands_in_ ? real_place(kind) : folder_ / "test.pm") {
  if (!stands_in_) return;
  setenv("PMEM2_FORCE_GRANULARITY", "CACHE_LINE", 1);
  // A device comes with whatever its last user left.
  folder_.write("test.pm", std::string(is_device(kind) ? kDeviceBytes : 0, '\x5a'));
}

TestMedium::~TestMedium() { unsetenv("PMEM2_FORCE_GRANULARITY"); }

std::unique_ptr<Medium> TestMedium::raw(Mode mode) const {
  if (!stands_in_) return open_medium(path_, mode);
  File file = File::open(path_, mode == Mode::write ? O_RDWR : O_RDONLY);
  if (kind_ == MediumKind::block) return make_block_medium(std::move(file), mode, kDeviceBytes);
  const bool device = kind_ == MediumKind::devdax;
  return make_mapped_medium(std::move(file), mode,
                            {.kind = kind_,
                             .alignment = device ? 2_MiB : page_size(),
                             .device_size = device ? kDeviceBytes : 0});
}

Namespace TestMedium::create(CreateOptions options) const {
  if (is_device(kind_) && options.size == 0) options.size = kDeviceBytes;
  return stands_in_ ? wrap(Store::format(raw(), options)) : Namespace::create(path_, options);
}

Namespace TestMedium::open(Mode mode) const {
  return stands_in_ ? wrap(Store::open(raw(mode), mode)) : Namespace::open(path_, mode);
}

void TestMedium::overwrite(std::uint64_t offset, std::span<const std::byte> bytes) const {
  if (kind_ == MediumKind::block) return File::open(path_, O_RDWR).write(offset, bytes);
  raw()->write(offset, bytes);
}

void TestMedium::flip(std::uint64_t offset) const {
  std::byte byte{};
  raw(Mode::read)->read(offset, {&byte, 1});
  byte = ~byte;
  overwrite(offset, {&byte, 1});
}

Path best_read_path(MediumKind kind, bool on_gpu) {
  if (kind == MediumKind::file) return Path::page_cache;
  if (kind == MediumKind::block) return Path::staged;
  return kind == MediumKind::fsdax && on_gpu ? Path::staged : Path::mapped;
}

std::string label_of(MediumKind medium, Path path) {
  std::string label = std::string(to_string(medium)).append("_").append(to_string(path));
  std::erase(label, '-');
  return label;
}

const ArrayRecord& record_of(const Array& array) { return Handles::state(array)->record(); }

std::function<void(int)> clock_of(const Namespace& ns) {
  const auto ahead = std::make_shared<std::atomic<int>>(0);
  // It ticks at each look, since only what is later than a revocation is trusted.
  store_of(ns)->trust().use_clock([ahead, now = std::chrono::steady_clock::now()]() mutable {
    now += std::chrono::nanoseconds(1);
    return now + std::chrono::seconds(*ahead);
  });
  return [ahead](int seconds) { *ahead += seconds; };
}

void crash_in_edit(const std::function<Namespace()>& open_writer, const std::string& name,
                   const EditOptions& options, const Bytes& bytes) {
  Namespace ns = open_writer();
  const Edit edit = ns.edit(name, options);
  edit.write<std::uint8_t>(0, bytes);
  edit.persist();
  store_of(ns)->fail_for_good(Error(Errc::io, "crashed"));
}

Namespace wrap(std::shared_ptr<Store> store) { return Handles::wrap<Namespace>(std::move(store)); }

}  // namespace pmgpu::test
