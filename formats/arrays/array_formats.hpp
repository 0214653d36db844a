#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/arrays/records.hpp"

namespace pmgpu::detail {

bool starts_as_npy(std::string_view start);
bool starts_as_safetensors(std::string_view start);

Records read_npy_header(const InputFile& input);
std::vector<Records> read_safetensors_header(const InputFile& input,
                                             std::vector<std::string>& warnings);

/// An array, and its name in a file.
struct NamedArray {
  std::string name;
  Array array;
};

/// Of one array if `name` is empty. Otherwise each is a field, and their first `record_dimensions`
/// agree.
std::string npy_header(const std::vector<NamedArray>& arrays, std::size_t record_dimensions);
/// Their bytes follow it in this order.
std::string safetensors_header(const std::vector<NamedArray>& arrays, std::string_view metadata);

}  // namespace pmgpu::detail
