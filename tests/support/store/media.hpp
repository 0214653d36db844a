#pragma once

#include <memory>
#include <vector>

#include <pmgpu/path.hpp>

#include "base/medium/medium.hpp"
#include "store/arrays/stored_array.hpp"
#include "support/support.hpp"

namespace pmgpu::test {

/// Room for one namespace on one kind of medium.
///
/// A medium is real where PMGPU_TEST_FSDAX names a folder, or PMGPU_TEST_DEVDAX or PMGPU_TEST_BLOCK
/// a device, WHICH IS OVERWRITTEN. Otherwise a file stands in, driven by the same code; for DAX it
/// is on tmpfs, with flushing forced.
class TestMedium {
 public:
  static constexpr std::uint64_t kDeviceBytes = 32_MiB;

  explicit TestMedium(MediumKind kind);
  TestMedium(const TestMedium&) = delete;
  TestMedium& operator=(const TestMedium&) = delete;
  ~TestMedium();

  [[nodiscard]] MediumKind kind() const { return kind_; }
  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] std::unique_ptr<Medium> raw(Mode mode = Mode::write) const;
  Namespace create(CreateOptions options = {.force = true}) const;
  [[nodiscard]] Namespace open(Mode mode = Mode::read) const;
  /// These two also work beside a writer.
  void overwrite(std::uint64_t offset, std::span<const std::byte> bytes) const;
  /// Inverts one byte.
  void flip(std::uint64_t offset) const;

 private:
  MediumKind kind_;
  bool stands_in_;
  TempFolder folder_;
  fs::path path_;
};

inline const std::vector<MediumKind> kAllMedia{
    MediumKind::memory, MediumKind::file, MediumKind::fsdax, MediumKind::devdax, MediumKind::block};

bool is_device(MediumKind kind);
bool is_on_disk(MediumKind kind);

/// The best path by which a processor reads this medium.
Path best_read_path(MediumKind kind, bool on_gpu);

/// Such as "file_pagecache", for a test's name.
std::string label_of(MediumKind medium, Path path);

class MediumTest : public testing::TestWithParam<MediumKind> {
 protected:
  TestMedium medium_{GetParam()};
};

const ArrayRecord& record_of(const Array& array);
/// Stops the namespace's clock, and returns a call that sets it ahead by so many seconds.
std::function<void(int)> clock_of(const Namespace& ns);
/// Leaves what a crash would: an edit that is open, with `bytes` stored at its start.
void crash_in_edit(const std::function<Namespace()>& open_writer, const std::string& name,
                   const EditOptions& options, const Bytes& bytes = {});
Namespace wrap(std::shared_ptr<Store> store);

}  // namespace pmgpu::test

#define ON_ALL_MEDIA(suite)                                            \
  INSTANTIATE_TEST_SUITE_P(Media, suite, testing::ValuesIn(kAllMedia), \
                           [](const auto& test) { return std::string(to_string(test.param)); })
