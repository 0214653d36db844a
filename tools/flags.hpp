#pragma once

// What the command lines of pmgpu and pmgpu-bench share.

#include <CLI/CLI.hpp>

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {

/// Like "pmgpu device list".
inline std::string full_name(const CLI::App& command) {
  std::string name = command.get_name();
  for (const CLI::App* above = command.get_parent(); above != nullptr;
       above = above->get_parent()) {
    name.insert(0, above->get_name() + ' ');
  }
  return name;
}

/// The innermost that was parsed.
inline const CLI::App& chosen_command(const CLI::App& app) {
  const CLI::App* command = &app;
  while (!command->get_subcommands().empty()) command = command->get_subcommands().front();
  return *command;
}

/// Returns the help or version text if that was asked for, and otherwise nothing. Wrong usage is
/// Errc::invalid_argument.
inline std::string parse_flags(CLI::App& app, const std::vector<std::string>& words) {
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
    return {};
  } catch (const CLI::CallForHelp&) {
    return app.help();
  } catch (const CLI::CallForVersion& version) {
    return std::string(version.what()) + '\n';
  } catch (const CLI::ParseError& error) {
    fail(Errc::invalid_argument, "{}; see `{} --help`", escape(error.what()),
         full_name(chosen_command(app)));
  }
}

}  // namespace pmgpu::detail
