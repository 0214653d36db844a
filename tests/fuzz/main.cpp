// libFuzzer's entry points. PMGPU_FUZZ_TARGET names the target; scripts/fuzz runs them all.

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>

#include <pmgpu/error.hpp>

#include "fuzz/targets.hpp"

namespace pmgpu::fuzz {
namespace {

std::string setting(const char* name) {
  const char* const value = std::getenv(name);
  if (value == nullptr)
    throw std::invalid_argument(std::string(name) + " is not set; use scripts/fuzz");
  return value;
}

const Target& chosen_target() {
  static const Target target = std::map<std::string, Target (*)()>{
      {"namespace", namespace_target},
      {"graph", graph_target},
      {"csv", csv_target},
      {"npy", npy_target},
      {"safetensors", safetensors_target},
      {"query", query_target}}.at(setting("PMGPU_FUZZ_TARGET"))();
  return target;
}

}  // namespace

std::filesystem::path scratch_path(std::string_view name) {
  return std::filesystem::path(setting("PMGPU_FUZZ_FOLDER")) / name;
}

std::filesystem::path write_scratch(std::string_view name, std::string_view bytes) {
  std::ofstream(scratch_path(name), std::ios::binary) << bytes;
  return scratch_path(name);
}

std::string read_whole(const std::filesystem::path& path) {
  std::string bytes(file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

void attempt(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is no finding
  }
}

void insist(const std::function<bool()>& call) {
  try {
    if (call()) return;
  } catch (const Error& error) {
    std::cerr << error.what() << '\n';
  }
  std::abort();
}

}  // namespace pmgpu::fuzz

// libFuzzer and the linker name these.
// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier)
extern "C" {

int LLVMFuzzerInitialize(int*, char***) {
  int number = 0;
  for (const std::string& seed : pmgpu::fuzz::chosen_target().seeds) {
    pmgpu::fuzz::write_scratch("corpus/seed" + std::to_string(++number), seed);
  }
  return 0;
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  pmgpu::fuzz::attempt(
      [&] { pmgpu::fuzz::chosen_target().run({reinterpret_cast<const char*>(data), size}); });
  return 0;
}

/// Every checksum is the same, so that changed bytes reach the code behind the check.
unsigned __wrap_crc32_iscsi(unsigned char*, int, unsigned) { return 0; }
}
// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)
