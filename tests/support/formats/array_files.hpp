#pragma once

#include <cstdint>
#include <string>

namespace pmgpu::test {

/// As NumPy lays it out. `type` and `shape` are Python.
inline std::string npy_file(const std::string& type, const std::string& shape,
                            const std::string& data, bool is_fortran = false) {
  std::string header = "{'descr': " + type +
                       ", 'fortran_order': " + (is_fortran ? "True" : "False") +
                       ", 'shape': " + shape + ", }";
  header.append(63 - ((header.size() + 10) % 64), ' ').push_back('\n');
  const std::string version_and_length{1, 0, static_cast<char>(header.size() % 256),
                                       static_cast<char>(header.size() / 256)};
  return "\x93NUMPY" + version_and_length + header + data;
}

inline std::string safetensors_file(std::string header, const std::string& data) {
  header.append((8 - (header.size() % 8)) % 8, ' ');
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
}

}  // namespace pmgpu::test
