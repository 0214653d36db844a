#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <pmgpu/graph_export.hpp>
#include <pmgpu/graph_import.hpp>
#include <pmgpu/namespace.hpp>
#include <pmgpu/pagerank.hpp>
#include <pmgpu/query.hpp>
#include <pmgpu/run_options.hpp>
#include <pmgpu/table_files.hpp>

#include "formats/files/file_type.hpp"
#include "pmem/devices.hpp"

namespace CLI {
class App;
}

namespace pmgpu::detail {

/// A parsed command line. Each command reads the fields that its flags set.
struct Arguments {
  /// Like "ls" or "device list".
  std::string command;
  /// If not empty, what to print in place of running a command.
  std::string help;
  bool json = false;

  std::string ns;
  std::string name;
  std::string new_name;
  std::vector<std::string> names;
  std::string file;
  std::string shell;
  std::optional<ObjectKind> import_as;
  /// The flags that were given, and that serve only one kind of object.
  std::vector<std::pair<std::string, ObjectKind>> kind_flags;
  std::string source;
  std::string output;
  std::string temp_dir;
  std::optional<std::string> save;
  std::optional<std::string> checkpoint;
  bool replace = false;
  bool append = false;
  bool repair = false;
  bool force = false;
  bool single_host = false;
  std::uint64_t size = 0;
  std::uint64_t top = 10;
  DeviceRequest device;
  GraphImportOptions import;
  GraphExportOptions exporting;
  CsvOptions csv;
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
