#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <pmgpu/progress.hpp>

#include "formats/arrays/records.hpp"
#include "formats/text/text_output.hpp"

namespace pmgpu::detail {

bool starts_as_npy(std::string_view start);
bool starts_as_safetensors(std::string_view start);

std::vector<Records> read_npy_header(const InputFile& input, std::vector<std::string>& warnings);
std::vector<Records> read_safetensors_header(const InputFile& input,
                                             std::vector<std::string>& warnings);

/// An array, and its name in a file.
struct NamedArray {
  std::string name;
  Array array;
};

/// What the writers of all array formats share.
struct ArrayOutput {
  std::vector<NamedArray> arrays;
  TextOutput file;
  const Progress& progress;
  std::uint64_t total_bytes = 0;
  std::uint64_t done_bytes = 0;

  /// All its bytes, as they are stored.
  void add(const Array& array);
  void report(std::uint64_t bytes);
};

void write_npy(ArrayOutput& output);
void write_safetensors(ArrayOutput& output);
void write_array_as_csv(ArrayOutput& output);

/// Of one array if `name` is empty. Otherwise each is a field, and their first `record_dimensions`
/// agree.
std::string npy_header(const std::vector<NamedArray>& arrays, std::size_t record_dimensions);
/// Their bytes follow it in this order.
std::string safetensors_header(const std::vector<NamedArray>& arrays, std::string_view metadata);

}  // namespace pmgpu::detail
