#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <pmgpu/namespace.hpp>

namespace pmgpu {

struct ArrayImportOptions {
  /// "npy" or "safetensors". Empty tells it from the content.
  std::string format;
  /// Where a pipe or a compressed file is unpacked first. Empty is the system's temporary folder,
  /// or /var/tmp if that is memory.
  std::filesystem::path temp_dir;
  Progress progress;
};

/// A .npy or safetensors file whose header has been checked against its size; "-" is standard
/// input. A malformed one is Errc::bad_input.
class ArrayFile {
 public:
  explicit ArrayFile(const std::filesystem::path& file, const ArrayImportOptions& options = {});
  ArrayFile(ArrayFile&&) noexcept;
  ArrayFile& operator=(ArrayFile&&) noexcept;
  ~ArrayFile();

  /// What write() creates: `name` itself, or `name/<tensor or field>` for each of those.
  [[nodiscard]] std::vector<std::string> names(std::string_view name) const;
  /// What cannot be kept, in words.
  [[nodiscard]] const std::vector<std::string>& warnings() const&;
  [[nodiscard]] std::vector<std::string> warnings() const&& { return warnings(); }
  /// Little-endian and row-major, bit for bit, in fixed memory. If it throws, it has added nothing.
  void write(Transaction& transaction, std::string_view name) const;
  /// Adds its rows to those arrays, which must have its types and its shape of a row. If it throws,
  /// it has added nothing, or the transaction refuses to commit.
  void append(Transaction& transaction, std::string_view name) const;

 private:
  struct State;
  [[nodiscard]] const State& state() const;

  std::unique_ptr<State> state_;
};

struct ArrayExportOptions {
  /// "npy", "safetensors" or "csv". Empty tells it from the extension.
  std::string format;
  Progress progress;
};

struct ExportedArrays {
  std::string format;
  std::vector<std::string> names;
  std::uint64_t bytes = 0;  ///< of those arrays
};

/// Writes the array `name`, or else all arrays `name/...` as tensors or as the fields of a
/// structured array; "-" is standard output. A file that is there is replaced once the new one is
/// whole, unless it is a namespace.
ExportedArrays export_arrays(const Namespace& ns, std::string_view name,
                             const std::filesystem::path& file,
                             const ArrayExportOptions& options = {});

}  // namespace pmgpu
