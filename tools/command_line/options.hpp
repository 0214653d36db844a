#pragma once

// Flags whose values are checked as they are parsed.

#include <array>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <optional>

#include <pmgpu/run_options.hpp>

#include "base/sizes.hpp"
#include "tools/command_line/flags.hpp"

namespace pmgpu::detail {

/// `take` converts the text; an Error from it becomes wrong usage of this flag.
inline CLI::Option* add_parsed(CLI::App& command, const std::string& flag, const std::string& help,
                               const std::function<void(const std::string&)>& take) {
  const auto checked = [=](const std::string& text) {
    try {
      take(text);
    } catch (const Error& error) {
      throw CLI::ValidationError(flag, error.what());
    }
  };
  return command.add_option_function<std::string>(flag, checked, help);
}

inline std::uint64_t parse_positive_size(const std::string& text) {
  const std::uint64_t size = parse_size(text);
  if (size == 0) fail(Errc::invalid_argument, "a size must be more than 0");
  return size;
}

inline CLI::Option* add_size(CLI::App& command, const std::string& flag, std::uint64_t& size,
                             const std::string& help) {
  return add_parsed(command, flag, help,
                    [&size](const std::string& text) { size = parse_positive_size(text); })
      ->type_name("SIZE");
}

/// Always decimal, where CLI11 would read "010" as 8.
template <class Target>
CLI::Option* add_number(CLI::App& command, const std::string& flag, Target& target,
                        std::pair<std::uint64_t, std::uint64_t> range, const std::string& help) {
  const auto take = [&target, range](const std::string& text) {
    std::uint64_t number = 0;
    const char* const end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data(), end, number);
    if (parsed.ec != std::errc{} || parsed.ptr != end || number < range.first ||
        number > range.second) {
      fail(Errc::invalid_argument, "'{}' is not a whole number from {} to {}", text, range.first,
           range.second);
    }
    if constexpr (std::is_integral_v<Target>) {
      target = static_cast<Target>(number);
    } else {
      target = static_cast<typename Target::value_type>(number);
    }
  };
  return add_parsed(command, flag, help, take)->type_name("N");
}

/// From `least` up to, but not including, 1.
template <class Target>
CLI::Option* add_fraction(CLI::App& command, const std::string& flag, Target& target, double least,
                          const std::string& help) {
  const auto take = [&target, least](const std::string& text) {
    double number = -1;
    const char* const end = text.data() + text.size();
    const bool is_read = std::from_chars(text.data(), end, number).ptr == end;
    if (!is_read || std::isnan(number) || number < least || number >= 1) {
      fail(Errc::invalid_argument, "'{}' is not a number of at least {} and below 1", text, least);
    }
    target = number;
  };
  return add_parsed(command, flag, help, take)->type_name("X");
}

inline CLI::Option* add_file(CLI::App& command, const std::string& flag,
                             std::filesystem::path& path, const std::string& help) {
  return add_parsed(command, flag, help, [&path](const std::string& text) { path = text; })
      ->type_name("FILE");
}

/// Of an object. An empty one is not the same as none, and is refused later.
inline CLI::Option* add_name(CLI::App& command, const std::string& flag,
                             std::optional<std::string>& name, const std::string& help) {
  return add_parsed(command, flag, help, [&name](const std::string& text) { name = text; })
      ->type_name("NAME");
}

template <class Value>
CLI::Option* add_choice(CLI::App& command, const std::string& flag, Value& value,
                        const std::vector<std::pair<std::string, Value>>& choices,
                        const std::string& help) {
  std::string names;
  for (const auto& choice : choices) names += (names.empty() ? "" : "|") + choice.first;
  const auto take = [&value, choices, names](const std::string& text) {
    const auto found = std::find_if(choices.begin(), choices.end(),
                                    [&](const auto& choice) { return choice.first == text; });
    if (found == choices.end()) fail(Errc::invalid_argument, "'{}' is not one of {}", text, names);
    value = found->second;
  };
  return add_parsed(command, flag, help, take)->type_name(names);
}

inline CLI::Option* add_on(CLI::App& command, On& on) {
  return add_choice(command, "--on", on,
                    {{"auto", On::automatic}, {"gpu", On::gpu}, {"cpu", On::cpu}},
                    "Where to run (default: a GPU, unless the job is small)");
}

/// Those that a flag may name.
inline constexpr std::array kNamedPaths{Path::automatic, Path::mapped, Path::p2p, Path::page_cache,
                                        Path::staged};

}  // namespace pmgpu::detail
