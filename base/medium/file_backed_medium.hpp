#pragma once

#include "base/medium/medium.hpp"
#include "base/os/file.hpp"
#include "base/os/other_users.hpp"
#include "base/os/reserving.hpp"

namespace pmgpu::detail {

/// What all media on one descriptor have in common: locks, size and plain reads.
class FileBackedMedium : public Medium {
 public:
  FileBackedMedium(File file, Mode mode)
      : file_(std::move(file)), locks_(file_, mode), reflinks_(reflinks_of(file_)) {}

  [[nodiscard]] const std::string& name() const override { return file_.name(); }
  [[nodiscard]] const RangeLocks& locks() const override { return locks_; }
  [[nodiscard]] std::unique_ptr<RangeLocks> open_more_locks() const override {
    return std::make_unique<FileLocks>(file_, Mode::read);
  }
  void require_no_other_user() const override { detail::require_no_other_user(file_); }
  [[nodiscard]] std::uint64_t size() const override { return file_.size(); }
  /// The largest page size in use, so that a copy can be mapped on any machine.
  [[nodiscard]] std::uint64_t size_unit() const override { return 64_KiB; }
  void resize(std::uint64_t size) override;
  void start_with(std::uint64_t offset, std::span<const std::byte> page) override;
  void reserve(Extent extent) override { reserve_space(file_, reflinks_, extent); }
  void read(std::uint64_t offset, std::span<std::byte> out) override { file_.read(offset, out); }
  std::shared_ptr<Mapping> map_around(Extent extent, const std::vector<Extent>& parts,
                                      OnStore on_store, const FillPart& fill) override;
  void cut_off(const Mapping& mapping, Extent extent, OnStore on_store) override;
  [[nodiscard]] bool make_private(const Mapping& mapping, Extent extent) override;

 protected:
  /// Of both ends of a mapping.
  [[nodiscard]] virtual std::uint64_t map_alignment() const { return page_size(); }
  [[nodiscard]] const File& file() const { return file_; }

 private:
  [[nodiscard]] bool remap(const Mapping& mapping, Extent extent, int protection, int flags) const;

  File file_;
  FileLocks locks_;
  Reflinks reflinks_;
};

}  // namespace pmgpu::detail
