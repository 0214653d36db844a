#include "base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>

namespace pmgpu::detail {
namespace {

struct Character {
  char32_t code;
  std::size_t bytes;
};

std::optional<Character> first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto bytes = static_cast<std::size_t>(std::countl_one(lead));
  if (bytes == 0) return Character{lead, 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return std::nullopt;
  char32_t code = lead & (0x7FU >> bytes);
  for (const char next : text.substr(1, bytes - 1)) {
    if ((next & 0xC0) != 0x80) return std::nullopt;
    code = (code << 6U) | (next & 0x3F);
  }
  constexpr std::array<char32_t, 5> kSmallest{0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (code < kSmallest[bytes] || code > 0x10FFFF || surrogate) return std::nullopt;
  return Character{code, bytes};
}

bool steers_a_terminal(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    std::uint64_t eight = ~std::uint64_t{0};
    if (text.size() >= sizeof eight) std::memcpy(&eight, text.data(), sizeof eight);
    if ((eight & 0x8080'8080'8080'8080) == 0) {
      text.remove_prefix(sizeof eight);
      continue;
    }
    if (static_cast<unsigned char>(text[0]) < 0x80) {
      text.remove_prefix(1);
      continue;
    }
    const auto character = first_character(text);
    if (!character) return false;
    text.remove_prefix(character->bytes);
  }
  return true;
}

std::string escape(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const auto character = first_character(text);
    const std::string_view bytes = text.substr(0, character ? character->bytes : 1);
    if (bytes == "\\") {
      safe += "\\\\";
    } else if (character && !steers_a_terminal(character->code)) {
      safe += bytes;
    } else {
      for (const char byte : bytes) safe += fmt::format("\\x{:02x}", byte & 0xFF);
    }
    text.remove_prefix(bytes.size());
  }
  return safe;
}

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 300;
  return fmt::format("'{}{}'", escape(text.substr(0, kLongest)),
                     text.size() > kLongest ? "..." : "");
}

std::size_t characters_in(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xC0) != 0x80; });
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

void LineCounter::add(std::string_view text) {
  if (text.empty()) return;
  ends_ += std::count(text.begin(), text.end(), '\n');
  if (after_return_ && text.front() == '\n') --ends_;
  for (std::size_t at = text.find('\r'); at != text.npos; at = text.find('\r', at + 1))
    ends_ += text.substr(at).starts_with("\r\n") ? 0 : 1;
  after_return_ = text.back() == '\r';
}

}  // namespace pmgpu::detail
