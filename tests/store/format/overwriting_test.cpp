// Formatting and destroying.

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include <pmgpu/maintenance.hpp>

#include "nvme/disk_medium.hpp"
#include "store/format/formatting.hpp"
#include "support/base/system.hpp"
#include "support/store/crash_lab.hpp"

namespace pmgpu::test {
namespace {

/// Another process, which has the file open or only mapped, and takes no locks.
class Bystander {
 public:
  Bystander(const fs::path& path, bool only_mapped) {
    const File file = File::open(path, O_RDONLY);
    const auto mapping =
        only_mapped ? Mapping::of_file(file, {0, 1}, Mode::read, page_size()) : nullptr;
    std::array<int, 2> ready{};
    EXPECT_EQ(pipe(ready.data()), 0);
    child_ = start_child([&] {
      if (only_mapped) close(file.descriptor());
      close(ready[1]);
      return pause() == 0;
    });
    close(ready[1]);
    char nothing = 0;
    EXPECT_EQ(read(ready[0], &nothing, 1), 0);
    close(ready[0]);
  }
  Bystander(const Bystander&) = delete;
  Bystander& operator=(const Bystander&) = delete;
  ~Bystander() {
    kill(child_, SIGKILL);
    wait_for(child_);
  }

  [[nodiscard]] std::string name() const { return "in use by process " + std::to_string(child_); }

 private:
  pid_t child_;
};

TEST(Overwriting, WhatAnyProgramHasOpenIsRefused) {
  const TestMedium medium(MediumKind::file);
  {
    Namespace ns = medium.create();
    put(ns, "x", {1});
    EXPECT_FAILS(busy, "another writer", destroy_namespace(medium.path()));
  }
  {
    const Namespace reader = medium.open();
    EXPECT_FAILS(busy, "open for reading", destroy_namespace(medium.path()));
  }
  for (const bool only_mapped : {false, true}) {
    const Bystander other(medium.path(), only_mapped);
    EXPECT_FAILS(busy, other.name(), destroy_namespace(medium.path()));
    EXPECT_FAILS(busy, other.name(), medium.create());
  }
  EXPECT_EQ(get(medium.open(), "x"), Bytes{1});
}

TEST(Overwriting, WhatATargetHoldsIsNamed) {
  const TempFolder folder;
  std::string image(1_MiB, '\0');
  EXPECT_FAILS(already_exists, "other data", Namespace::create(folder.write("zeros", image)));
  image.replace(446, 16, std::string("\0\0\0\0\x83\0\0\0\1\0\0\0\xff\7\0\0", 16));
  image.replace(510, 2, "\x55\xaa");
  const std::string path = folder.write("disk", image);
  EXPECT_FAILS(already_exists, "a partition table (dos)", Namespace::create(path));
  EXPECT_FAILS(not_a_namespace, "a partition table (dos)", destroy_namespace(path));
  EXPECT_TRUE(read_file(path) == image);

  Namespace::create(folder / "reused", {.size = 1_MiB});
  image = image.substr(0, 512) + read_file(folder / "reused").substr(512);
  folder.write("reused", image);
  EXPECT_FAILS(not_a_namespace, "over the remains of one", destroy_namespace(folder / "reused"));
  EXPECT_FAILS(not_a_namespace, "partition table", Namespace::open(folder / "reused", Mode::write));
  EXPECT_TRUE(read_file(folder / "reused") == image);
}

/// Returns its path. The signal for a file that grows too large ends the process.
std::string kill_while_formatting(const TempFolder& folder) {
  std::string path = folder.write("empty", "");
  const pid_t child = start_child([&] {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    const FileSizeLimit limit(128_KiB);
    static_cast<void>(std::signal(SIGXFSZ, SIG_DFL));
    return Namespace::create(path).list().empty();
  });
  EXPECT_EQ(wait_for(child), -SIGXFSZ);
  EXPECT_GT(fs::file_size(path), 0U);
  return path;
}

TEST(Overwriting, AnEmptyFileWhoseFormattingWasKilledNeedsNoForce) {
  for (const TempFolder& folder : {TempFolder(), TempFolder("/dev/shm")}) {
    EXPECT_TRUE(Namespace::create(kill_while_formatting(folder)).check().ok());
    for (int round = 0; round < 40; ++round) {
      const std::string path = folder.write("empty", "");
      const pid_t child =
          start_child([&] { return Namespace::create(path, {8_MiB}).list().empty(); });
      for (int looks = 0; fs::is_empty(path) && looks < 1'000'000; ++looks)
        std::this_thread::yield();
      std::this_thread::sleep_for(std::chrono::microseconds(round * round));
      kill(child, SIGKILL);
      wait_for(child);
      Namespace ns = Namespace::open_or_create(path);
      put(ns, "x", {1});
      EXPECT_TRUE(ns.check().ok());
    }
  }
}

TEST(Overwriting, WhatWasPutInSuchAFileSinceIsKept) {
  const TempFolder folder;
  for (const std::uint64_t offset : {0_KiB, 8_KiB}) {
    const std::string path = kill_while_formatting(folder);
    File::open(path, O_RDWR).write(offset, std::as_bytes(std::span("theirs")));
    EXPECT_FAILS(already_exists, "other data", Namespace::create(path));
    EXPECT_FAILS(not_a_namespace, "", Namespace::open_or_create(path));
  }
}

TEST(Overwriting, AnEmptyFileThatCannotGrowStaysEmpty) {
  const TempFolder folder;
  const std::string path = folder.write("empty", "");
  const FileSizeLimit limit(128_KiB);
  EXPECT_FAILS(no_space, "", Namespace::create(path));
  EXPECT_TRUE(fs::is_empty(path));
}

TEST(Destroying, RemovesAFileHoweverDamagedButNotItsOtherNames) {
  const TestMedium medium(MediumKind::file);
  medium.create();
  const TempFolder folder;
  fs::create_hard_link(medium.path(), folder / "kept");
  fs::create_symlink(medium.path(), folder / "link");
  destroy_namespace(folder / "link");
  EXPECT_FALSE(fs::exists(medium.path()) || fs::is_symlink(folder / "link"));
  EXPECT_TRUE(Namespace::open(folder / "kept").check().ok());
  fs::resize_file(folder / "kept", 100);
  destroy_namespace(folder / "kept");
  EXPECT_TRUE(fs::is_empty(folder.path()));
  EXPECT_FAILS(not_found, "kept", destroy_namespace(folder / "kept"));
}

TEST(Destroying, APowerCutLeavesADevicesNamespaceWholeOrGone) {
  constexpr std::uint64_t kSize = 256_KiB;
  const TempFolder folder("/dev/shm");
  const auto device = [&](const std::string& path) {
    return make_block_medium(File::open(path, O_RDWR), Mode::write, kSize);
  };
  const std::string path = folder.write("device", std::string(kSize, '\0'));
  {
    Namespace ns = wrap(Store::format(device(path), {}));
    put(ns, "x", random_bytes(9000, 1));
  }
  DurableState durable{.image = Image(kSize)};
  device(path)->read(0, durable.image);
  std::mt19937 random(1);
  std::map<bool, int> outcomes;
  durable.at_sync = [&](const Image& live) {
    for_each_crash_image(durable.image, live, random, [&](const Image& image) {
      const std::string crashed =
          folder.write("crashed", {reinterpret_cast<const char*>(image.data()), image.size()});
      const bool is_gone = fails(Errc::not_a_namespace, "", [&] { Namespace::open(crashed); });
      ++outcomes[is_gone];
      EXPECT_TRUE(is_gone || get(Namespace::open(crashed), "x") == random_bytes(9000, 1));
    });
  };
  PowerLossMedium medium(device(path), durable);
  blank_device(medium);
  EXPECT_EQ(outcomes.size(), 2U);
  EXPECT_TRUE(durable.image == Image(kSize));
}

}  // namespace
}  // namespace pmgpu::test
