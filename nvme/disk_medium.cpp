#include "nvme/disk_medium.hpp"

#include <algorithm>
#include <mutex>
#include <optional>
#include <vector>

#include "base/error.hpp"
#include "base/medium/file_backed_medium.hpp"
#include "base/os/sysfs.hpp"
#include "base/text.hpp"
#include "nvme/disk.hpp"
#include "nvme/volatility.hpp"

namespace pmgpu::detail {
namespace {

std::filesystem::path block_folder_of(const File& file) {
  const struct stat status = file.status();
  return device_folder(S_ISBLK(status.st_mode) ? status.st_rdev : status.st_dev, true);
}

/// That of the slowest drive under it.
Speed speed_of(const File& file) {
  const auto disks = disks_under(block_folder_of(file));
  Speed slowest = disks.empty() ? Speed::drive : Speed::nvme;
  for (const auto& disk : disks) {
    if (disk.filename().string().starts_with("nvme")) continue;
    slowest = std::max(
        slowest, read_integer(disk / "queue/rotational") == 1U ? Speed::rotating : Speed::drive);
  }
  return slowest;
}

class DiskMedium final : public FileBackedMedium {
 public:
  DiskMedium(File opened, Mode mode, std::optional<std::uint64_t> device_size)
      : FileBackedMedium(std::move(opened), mode), device_size_(device_size), disk_(file(), mode) {}

  [[nodiscard]] MediumKind kind() const override {
    return device_size_ ? MediumKind::block : MediumKind::file;
  }
  Durability durability() override {
    std::call_once(judging_, [&] {
      is_volatile_ = is_volatile_disk(mount_of(file()), block_folder_of(file()));
    });
    return is_volatile_ ? Durability::none : Durability::sync;
  }
  Speed speed() override {
    std::call_once(ranking_, [&] { speed_ = speed_of(file()); });
    return speed_;
  }
  [[nodiscard]] std::uint64_t size() const override {
    return device_size_ ? *device_size_ : file().size();
  }

  void write(std::uint64_t offset, std::span<const std::byte> bytes) override {
    disk_.write_buffered(offset, bytes);
  }
  IoTally read_bulk(std::span<const IoPiece> pieces) override { return disk_.read(pieces); }
  IoTally write_bulk(std::span<const IoPiece> pieces) override { return disk_.write(pieces); }
  void read_uncached(std::uint64_t offset, std::span<std::byte> out) override {
    const Extent blocks = Extent{offset, out.size()}.widened(kBlockBytes);
    const auto buffer = Mapping::scratch(blocks.bytes);
    disk_.read(back_to_back({&blocks, 1}, buffer->bytes().data()), Disk::Cached::is_ignored);
    std::ranges::copy(buffer->bytes().subspan(offset - blocks.offset, out.size()), out.begin());
  }
  void expect_read(Extent extent) override { disk_.cache().fetch(extent); }
  [[nodiscard]] Disk* disk() override { return &disk_; }

  // sync() covers every write to the file, through any descriptor, and the drive's own cache.
  void flush(Extent /*extent*/) override {}
  void sync() override { file().sync(); }
  bool drop_cache(Extent extent) override {
    disk_.cache().drop(extent);
    const std::vector<Extent> staying = disk_.cache().may_hold(extent);
    std::vector<std::byte> piece;
    for (const Extent run : staying) {
      for (std::uint64_t at = run.offset; at < run.end(); at += piece.size()) {
        piece.resize(std::min<std::uint64_t>(1_MiB, run.end() - at));
        read(at, piece);
        write(at, piece);
      }
    }
    return !staying.empty();
  }

  std::shared_ptr<Mapping> map(Extent extent, Mode mode) override {
    // The kernel cannot see a GPU's stores, so it would not write those pages back.
    if (mode == Mode::write) {
      fail(Errc::path_unavailable, "{} is on a disk and cannot be mapped for writing",
           quote(name()));
    }
    return Mapping::of_file(file(), extent, mode, page_size());
  }

 private:
  std::optional<std::uint64_t> device_size_;
  Disk disk_;
  std::once_flag judging_;
  bool is_volatile_ = false;
  std::once_flag ranking_;
  Speed speed_{};
};

}  // namespace

std::unique_ptr<Medium> make_file_medium(File file, Mode mode) {
  return std::make_unique<DiskMedium>(std::move(file), mode, std::nullopt);
}

std::unique_ptr<Medium> make_block_medium(File device, Mode mode, std::uint64_t size) {
  return std::make_unique<DiskMedium>(std::move(device), mode, size);
}

}  // namespace pmgpu::detail
