#include "base/age.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {

std::chrono::seconds parse_age(std::string_view text) {
  constexpr std::array kSeconds{1.0, 60.0, 3600.0, 86400.0, 604800.0};
  constexpr double kLongest = 1e12;
  if (text == "0") return {};
  double number = 0;
  const auto parsed =
      std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  const std::string_view unit(parsed.ptr, text.data() + text.size());
  const std::size_t index = unit.size() == 1 ? std::string_view("smhdw").find(unit) : unit.npos;
  if (parsed.ec != std::errc{} || index == unit.npos || !(number >= 0)) {
    fail(Errc::invalid_argument, "{} is not an age; write it like 90s, 30m, 12h, 7d or 2w",
         quote(text));
  }
  return std::chrono::seconds(std::llround(std::min(number * kSeconds.at(index), kLongest)));
}

}  // namespace pmgpu::detail
