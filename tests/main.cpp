#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "support/support.hpp"

namespace {

/// So that the tests' reads are not counted in the user's.
class OwnStateFolder : public testing::Environment {
  void SetUp() override { setenv("XDG_STATE_HOME", folder_.emplace().path().c_str(), 1); }
  void TearDown() override { folder_.reset(); }

  std::optional<pmgpu::test::TempFolder> folder_;
};

}  // namespace

int main(int argc, char** argv) {
  // A death test starts argv[0] again without searching PATH.
  std::string program = std::filesystem::read_symlink("/proc/self/exe");
  argv[0] = program.data();
  testing::InitGoogleTest(&argc, argv);
  testing::AddGlobalTestEnvironment(new OwnStateFolder);
  return RUN_ALL_TESTS();
}
