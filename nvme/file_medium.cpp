#include "nvme/file_medium.hpp"

#include "base/error.hpp"
#include "base/file_backed_medium.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

class FileMedium final : public FileBackedMedium {
 public:
  using FileBackedMedium::FileBackedMedium;

  [[nodiscard]] MediumKind kind() const override { return MediumKind::file; }
  Durability durability() override { return Durability::sync; }

  void write(std::uint64_t offset, std::span<const std::byte> bytes) override {
    file().write(offset, bytes);
  }
  // sync() covers every dirty page of the file, whoever wrote it.
  void flush(Extent /*extent*/) override {}
  void sync() override { file().sync(); }

  std::shared_ptr<Mapping> map(Extent extent, Mode mode) override {
    // The kernel cannot see a GPU's stores, so it would not write those pages back.
    if (mode == Mode::write) {
      fail(Errc::path_unavailable, "{} is on a disk and cannot be mapped for writing",
           quote(name()));
    }
    return Mapping::of_file(file(), extent, mode, page_size());
  }
};

}  // namespace

std::unique_ptr<Medium> make_file_medium(File file, Mode mode) {
  return std::make_unique<FileMedium>(std::move(file), mode);
}

}  // namespace pmgpu::detail
