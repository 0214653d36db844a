#pragma once

// What the command lines of pmgpu and pmgpu-bench share.

#include <CLI/CLI.hpp>

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {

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
    const auto commands = app.get_subcommands();
    fail(Errc::invalid_argument, "{}; see `{}{} --help`", escape(error.what()), app.get_name(),
         commands.empty() ? "" : " " + commands.front()->get_name());
  }
}

}  // namespace pmgpu::detail
