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

/// CLI11 reads "[a,b]" as a list of two. A NUL, which no word can hold, hides the closing bracket
/// until the value is stored.
inline std::vector<std::string> hide_brackets(CLI::App& app, std::vector<std::string> words) {
  for (std::string& word : words) {
    if (word.starts_with('[') && word.ends_with(']')) word += '\0';
  }
  const CLI::Validator restore(
      [](std::string& value) {
        std::erase(value, '\0');
        return std::string();
      },
      "");
  for (std::vector<CLI::App*> pending{&app}; !pending.empty();) {
    CLI::App* const command = pending.back();
    pending.pop_back();
    for (CLI::Option* const option : command->get_options()) option->transform(restore);
    for (CLI::App* const inner : command->get_subcommands(nullptr)) pending.push_back(inner);
  }
  return words;
}

/// Returns the help or version text if that was asked for, and otherwise nothing. Wrong usage is
/// Errc::invalid_argument.
inline std::string parse_flags(CLI::App& app, const std::vector<std::string>& words) {
  try {
    app.parse(hide_brackets(app, {words.rbegin(), words.rend()}));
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
