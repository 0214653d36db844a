#include <gtest/gtest.h>

#include <filesystem>
#include <string>

int main(int argc, char** argv) {
  // A death test starts argv[0] again without searching PATH.
  std::string program = std::filesystem::read_symlink("/proc/self/exe");
  argv[0] = program.data();
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
