#pragma once

// The parts of define_commands().

#include <string>

#include "tools/commands/commands.hpp"

namespace pmgpu::detail {

/// With `--json`, and an example of its arguments for its help.
CLI::App& add_bare_command(CLI::App& parent, Arguments& args, const std::string& name,
                           Action action, const std::string& summary, const std::string& example);
/// The same, with a namespace as its first argument.
CLI::App& add_command(CLI::App& app, Arguments& args, const std::string& name, Action action,
                      const std::string& summary, const std::string& example);

void add_processor_flags(CLI::App& command, RunOptions& run);
/// Those, and how to reach the data.
void add_run_flags(CLI::App& command, RunOptions& run);

void add_data_commands(CLI::App& app, Arguments& args);
void add_computing_commands(CLI::App& app, Arguments& args);
/// What the flags of `import` and `generate` must agree on. Throws Errc::invalid_argument.
void check_data_flags(const CLI::App& command, Arguments& args);

}  // namespace pmgpu::detail
