#include "base/os/temp_folder.hpp"

#include <sys/stat.h>

#include "support/support.hpp"

namespace pmgpu::test {
namespace {

TEST(TempFolderChoice, IsBesideOnlyANamespaceThatIsAFileOnADisk) {
  const TempFolder disk;
  const TempFolder memory("/dev/shm");
  const fs::path beside = canonical(disk.path());
  const fs::path system = temp_folder({});
  EXPECT_EQ(temp_folder({}, disk / "new.pm"), beside);
  fs::create_symlink(disk.write("old.pm", ""), memory / "to the disk");
  EXPECT_EQ(temp_folder({}, memory / "to the disk"), beside);

  fs::create_symlink(memory.write("old.pm", ""), disk / "to memory");
  fs::create_symlink("/dev/null", disk / "to a device");
  // A node that is no file, as a drive's is, and that takes no privilege to make.
  ASSERT_EQ(mkfifo((disk / "node").c_str(), 0600), 0);
  for (const std::string& ns :
       {memory / "new.pm", disk / "to memory", disk / "to a device", disk / "node"}) {
    EXPECT_EQ(temp_folder({}, ns), system) << ns;
  }
  EXPECT_EQ(temp_folder(memory.path(), disk / "new.pm"), memory.path());
}

TEST(TempFolderChoice, PassesOverASystemFolderThatIsMemory) {
  expect_in_a_new_process([&] {
    const auto choice_with = [](const fs::path& system) {
      setenv("TMPDIR", system.c_str(), 1);
      return temp_folder({}, "/dev/shm/ns");
    };
    return choice_with("/dev/shm") == "/var/tmp" && choice_with("/") == "/";
  });
}

}  // namespace
}  // namespace pmgpu::test
