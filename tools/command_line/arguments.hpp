#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <pmgpu/namespace.hpp>
#include <pmgpu/pagerank.hpp>
#include <pmgpu/query.hpp>
#include <pmgpu/run_options.hpp>

#include "formats/dispatcher.hpp"
#include "pmem/devices.hpp"

namespace CLI {
class App;
}

namespace pmgpu::detail {

struct Arguments;
struct Report;
using Console = FrontEnd;
using Action = Report (*)(const Arguments& args, const Console& console);

/// A parsed command line. Each command reads the fields that its flags set.
struct Arguments {
  /// Like "ls" or "device list".
  std::string command;
  Action action = nullptr;
  /// If not empty, what to print in place of running a command.
  std::string help;
  bool json = false;

  std::string ns;
  std::string name;
  std::string new_name;
  std::vector<std::string> names;
  std::string file;
  /// Where to look for the namespace's other devices, and where to place objects.
  std::vector<std::string> devices;
  std::vector<std::filesystem::path> on;
  std::string shell;
  std::vector<std::string> sources;
  std::string output;
  std::string temp_dir;
  std::optional<std::string> save;
  std::optional<std::string> checkpoint;
  std::optional<std::string> snapshot;
  bool replace = false;
  bool sync = false;
  bool append = false;
  bool repair = false;
  bool force = false;
  bool automatic = false;
  bool single_host = false;
  bool no_parity = false;
  std::chrono::seconds older_than{};
  std::uint64_t size = 0;
  std::uint64_t max_size = 0;
  std::uint64_t top = 10;
  DeviceRequest device;
  ImportOptions import;
  ExportOptions exporting;
  GenerateOptions generate;
  std::optional<std::uint64_t> rows;
  /// None for lineitem.
  std::optional<GraphModel> graph_model;
  QueryText query;
  PageRankOptions pagerank;
  RunOptions run;

  /// For data, so that the report goes to standard error.
  [[nodiscard]] bool uses_standard_output() const {
    return output == "-" || exporting.vertices == "-";
  }
};

/// Every command and flag. Parsing with it fills `args`.
std::shared_ptr<CLI::App> define_commands(Arguments& args);

/// Wrong usage is Errc::invalid_argument.
Arguments parse_command_line(const std::vector<std::string>& words);

}  // namespace pmgpu::detail
