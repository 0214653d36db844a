#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <pmgpu/graph_import.hpp>
#include <pmgpu/namespace.hpp>
#include <pmgpu/run_options.hpp>

namespace pmgpu::detail {

/// A parsed command line. Each command reads the fields that its flags set.
struct Arguments {
  std::string command;
  /// If not empty, what to print in place of running a command.
  std::string help;
  bool json = false;

  std::string ns;
  std::string name;
  std::string file;
  std::string import_as;
  std::string source;
  std::string output;
  std::string temp_dir;
  bool replace = false;
  bool repair = false;
  CreateOptions create;
  GraphImportOptions import;
  GenerateOptions generate;
  RunOptions run;
};

/// Wrong usage is Errc::invalid_argument.
Arguments parse_command_line(const std::vector<std::string>& words);

}  // namespace pmgpu::detail
