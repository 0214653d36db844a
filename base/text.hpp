#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pmgpu::detail {

bool is_utf8(std::string_view text);

/// Text that is safe on a terminal: control characters, direction overrides, backslashes and bytes
/// that are not UTF-8 become escapes.
std::string escape(std::string_view text);

/// Escaped, in single quotes, and cut if it would swamp a message.
std::string quote(std::string_view text);

/// Of UTF-8.
std::size_t characters_in(std::string_view text);

std::string to_lower(std::string_view text);

/// Counts LF, CRLF and CR in text that comes in pieces.
class LineCounter {
 public:
  void add(std::string_view text);
  [[nodiscard]] std::uint64_t ends() const { return ends_; }

 private:
  std::uint64_t ends_ = 0;
  bool after_return_ = false;
};

}  // namespace pmgpu::detail
