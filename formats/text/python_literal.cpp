#include "formats/text/python_literal.hpp"

#include <fmt/core.h>

#include <charconv>

namespace pmgpu::detail {
namespace {

void append_json_character(std::string& json, std::uint32_t code) {
  if (code < 0x10000) {
    json += fmt::format("\\u{:04x}", code);
  } else {
    json += fmt::format("\\u{:04x}\\u{:04x}", 0xD800 + ((code - 0x10000) >> 10U),
                        0xDC00 + (code & 0x3FFU));
  }
}

/// `text` starts after a backslash.
void translate_escape(std::string_view& text, std::string& json) {
  const char kind = text.front();
  text.remove_prefix(1);
  const std::size_t place = std::string_view("xuU").find(kind);
  if (place == std::string_view::npos) {
    json += kind == '\'' ? std::string{kind} : std::string{'\\', kind};
    return;
  }
  const std::string_view digits = text.substr(0, std::size_t{2} << place);
  std::uint32_t code = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), code, 16);
  append_json_character(json, code);
  text.remove_prefix(digits.size());
}

/// `text` starts after the opening quote.
void translate_string(std::string_view& text, char quote, bool is_latin1, std::string& json) {
  json += '"';
  while (!text.empty()) {
    const char c = text.front();
    text.remove_prefix(1);
    if (c == quote) {
      json += '"';
      return;
    }
    if (c == '\\' && !text.empty()) {
      translate_escape(text, json);
    } else if (c == '"' || (is_latin1 && (c & 0x80) != 0)) {
      append_json_character(json, c & 0xFF);
    } else {
      json += c;
    }
  }
}

}  // namespace

nlohmann::json parse_python_literal(std::string_view text, bool is_latin1) {
  std::string json;
  while (!text.empty()) {
    const char c = text.front();
    const bool is_boolean = text.starts_with("True") || text.starts_with("False");
    text.remove_prefix(1);
    // Python 2 wrote 3L and u'name'.
    const bool is_prefix = c == 'u' && (text.starts_with('\'') || text.starts_with('"'));
    if (c == '\'' || c == '"') {
      translate_string(text, c, is_latin1, json);
    } else if (c == ')' || c == ']' || c == '}') {
      if (json.ends_with(',')) json.pop_back();
      json += c == ')' ? ']' : c;
    } else if (is_boolean) {
      json += static_cast<char>(c | 32);
    } else if (c != ' ' && c != '\n' && c != 'L' && !is_prefix) {
      json += c == '(' ? '[' : c;
    }
  }
  return nlohmann::json::parse(json, nullptr, false);
}

std::string python_string(std::string_view text) {
  std::string literal = "'";
  for (const char c : text) {
    const bool is_plain = (c & 0xFF) >= ' ' && c != '\'' && c != '\\';
    literal += is_plain ? std::string{c} : fmt::format("\\x{:02x}", static_cast<int>(c));
  }
  return literal + '\'';
}

}  // namespace pmgpu::detail
