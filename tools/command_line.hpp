#pragma once

// The parts of define_commands().

#include <string>

#include "tools/arguments.hpp"

namespace pmgpu::detail {

/// With `--json`, and an example of its arguments for its help.
CLI::App& add_bare_command(CLI::App& parent, Arguments& args, const std::string& name,
                           const std::string& summary, const std::string& example);
/// The same, with a namespace as its first argument.
CLI::App& add_command(CLI::App& app, Arguments& args, const std::string& name,
                      const std::string& summary, const std::string& example);

void add_graph_commands(CLI::App& app, Arguments& args);

}  // namespace pmgpu::detail
