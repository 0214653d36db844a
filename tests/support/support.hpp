#pragma once

#include <gtest/gtest.h>
#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <pmgpu/namespace.hpp>

namespace pmgpu::test {

using namespace detail;
namespace fs = std::filesystem;
using Bytes = std::vector<std::uint8_t>;

class TempFolder {
 public:
  /// On a disk, unless `parent` says otherwise.
  explicit TempFolder(const fs::path& parent = {});
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  [[nodiscard]] const fs::path& path() const { return path_; }
  std::string operator/(const fs::path& name) const { return path_ / name; }
  /// Returns the file's path.
  std::string write(const fs::path& name, std::string_view content) const;

 private:
  fs::path path_;
};

/// For what spoils a CUDA context, or must come before one.
void expect_in_a_new_process(const std::function<bool()>& body);

std::string read_file(const fs::path& path);
void drop_page_cache(const fs::path& path);
Bytes random_bytes(std::size_t count, std::uint64_t seed);

/// Creates or replaces a uint8 array, in a transaction of its own.
void put(Namespace& ns, std::string_view name, const Bytes& bytes);
Bytes get(const Namespace& ns, std::string_view name);
/// Changes part of one, in a transaction of its own.
void write_to(Namespace& ns, std::string_view name, std::uint64_t first, const Bytes& bytes);
void append_to(Namespace& ns, std::string_view name, const Bytes& bytes);
void erase(Namespace& ns, std::string_view name);

/// Passes if `call` throws an Error with this code whose message holds `words`.
testing::AssertionResult fails(Errc code, std::string_view words,
                               const std::function<void()>& call);

/// Runs `body` in a forked child, which exits with 0 if it returns true.
pid_t start_child(const std::function<bool()>& body);
/// The exit status, or the negated signal.
int wait_for(pid_t child);

/// Skips the test if no GPU can be used, or fails it under PMGPU_REQUIRE_GPU=1. Call it in SetUp.
void require_gpu();

}  // namespace pmgpu::test

#define EXPECT_FAILS(code, words, ...) \
  EXPECT_TRUE(::pmgpu::test::fails(::pmgpu::Errc::code, words, [&] { (void)(__VA_ARGS__); }))
