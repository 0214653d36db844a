#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace pmgpu::fuzz {

/// An Error from `run` is a clean refusal; anything else that goes wrong is a finding.
struct Target {
  std::vector<std::string> seeds;
  std::function<void(std::string_view input)> run;
};

Target namespace_target();
Target graph_target();
Target csv_target();
Target npy_target();
Target safetensors_target();
Target query_target();

/// In the folder that PMGPU_FUZZ_FOLDER names.
std::filesystem::path scratch_path(std::string_view name);
std::filesystem::path write_scratch(std::string_view name, std::string_view bytes);
std::string read_whole(const std::filesystem::path& path);

/// Goes on after an Error.
void attempt(const std::function<void()>& call);
/// For what must work once the input has been accepted.
void insist(const std::function<bool()>& call);

}  // namespace pmgpu::fuzz
