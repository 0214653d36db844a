#include "support/support.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <mutex>
#include <sstream>

#include "base/error.hpp"
#include "base/os/file.hpp"
#include "base/random.hpp"

namespace pmgpu::test {

namespace {

/// All that this process has made, for an exit that runs no destructor.
std::vector<fs::path> folders_made;
std::mutex folders_mutex;

[[noreturn]] void remove_folders_and_exit(bool passed) {
  std::error_code ignored;
  for (const fs::path& folder : folders_made) fs::remove_all(folder, ignored);
  _exit(passed ? 0 : 1);
}

}  // namespace

void expect_in_a_new_process(const std::function<bool()>& body) {
  testing::GTEST_FLAG(death_test_style) = "threadsafe";
  EXPECT_EXIT(remove_folders_and_exit(body()), testing::ExitedWithCode(0), "");
}

TempFolder::TempFolder(const fs::path& parent) {
  std::string pattern = (parent.empty() ? system_temp_folder() : parent) / "pmgpu-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) fail_system(errno, "create", pattern);
  path_ = pattern;
  const std::scoped_lock guard(folders_mutex);
  folders_made.push_back(path_);
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string TempFolder::write(const fs::path& name, std::string_view content) const {
  std::ofstream(path_ / name, std::ios::binary) << content;
  return path_ / name;
}

std::string read_file(const fs::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

void drop_page_cache(const fs::path& path) {
  if (fs::is_character_file(path)) return;
  const File file = File::open(path, O_RDONLY);
  file.sync();
  posix_fadvise(file.descriptor(), 0, 0, POSIX_FADV_DONTNEED);
}

Bytes random_bytes(std::size_t count, std::uint64_t seed) {
  Bytes bytes(count);
  for (std::size_t i = 0; i < count; ++i) bytes[i] = static_cast<std::uint8_t>(random_at(seed, i));
  return bytes;
}

void put(Namespace& ns, std::string_view name, const Bytes& bytes) {
  Transaction tx = ns.begin();
  if (ns.contains(name)) tx.remove(name);
  tx.create<std::uint8_t>(name, {bytes.size()}).write<std::uint8_t>(0, bytes);
  tx.commit();
}

Bytes get(const Namespace& ns, std::string_view name) {
  return ns.array(name).to_vector<std::uint8_t>();
}

void write_to(Namespace& ns, std::string_view name, std::uint64_t first, const Bytes& bytes) {
  Transaction tx = ns.begin();
  tx.write<std::uint8_t>(name, first, bytes);
  tx.commit();
}

void append_to(Namespace& ns, std::string_view name, const Bytes& bytes) {
  Transaction tx = ns.begin();
  tx.append(name, bytes.size()).write<std::uint8_t>(0, bytes);
  tx.commit();
}

void erase(Namespace& ns, std::string_view name) {
  Transaction tx = ns.begin();
  tx.remove(name);
  tx.commit();
}

testing::AssertionResult fails(Errc code, std::string_view words,
                               const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (error.code() == code && message.find(words) != message.npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "threw " << to_string(error.code()) << ": " << message;
  }
  return testing::AssertionFailure() << "did not throw";
}

pid_t start_child(const std::function<bool()>& body) {
  const pid_t child = fork();
  // Passed on to kill(), -1 would mean every process.
  if (child < 0) fail_system(errno, "fork", "a child");
  if (child != 0) return child;
  try {
    _exit(body() ? 0 : 1);
  } catch (const std::exception& error) {
    std::cerr << "child: " << error.what() << '\n';
  }
  _exit(2);
}

int wait_for(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace pmgpu::test
