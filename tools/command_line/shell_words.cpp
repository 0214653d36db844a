#include "tools/command_line/shell_words.hpp"

#include <cstdlib>

namespace pmgpu::detail {

ShellWords::ShellWords(std::string_view line, char quote_before) : open_quote(quote_before) {
  const char* const home = std::getenv("HOME");
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    const bool is_bare = open_quote == 0;
    if (letter == open_quote || (is_bare && (letter == '"' || letter == '\''))) {
      open_quote = is_bare ? letter : '\0';
    } else if (is_bare && letter == ' ') {
      if (!words.back().empty()) words.emplace_back();
    } else if (is_bare && home != nullptr && words.back().empty() && line.substr(at, 2) == "~/") {
      words.back() = home;
    } else if (letter != '\\' || open_quote == '\'') {
      words.back() += letter;
    } else if (++at < line.size()) {
      words.back() += line[at];
    }
  }
}

std::string ShellWords::quoted(std::string_view text) const {
  const std::string_view special = open_quote == '"' ? "\"$`\\" : " \"'$`\\!#&()*;<>?[]^{|}~";
  std::string typed;
  for (const char letter : text) {
    if (open_quote == '\'' && letter == '\'') {
      typed += R"('\'')";
    } else if (open_quote == '"' && letter == '!') {
      typed += R"("\!")";
    } else {
      if (open_quote != '\'' && special.find(letter) != std::string_view::npos) typed += '\\';
      typed += letter;
    }
  }
  return typed;
}

}  // namespace pmgpu::detail
