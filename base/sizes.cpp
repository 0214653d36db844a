#include "base/sizes.hpp"

#include <bit>
#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {

std::uint64_t parse_size(std::string_view text) {
  const std::string lower = to_lower(text);
  const char* const end = lower.data() + lower.size();
  double number = 0;
  const auto parsed = std::from_chars(lower.data(), end, number, std::chars_format::fixed);
  std::string_view unit(parsed.ptr, end);
  if (unit.starts_with(' ')) unit.remove_prefix(1);

  const std::size_t prefix = unit.empty() ? unit.npos : std::string_view("kmgtp").find(unit[0]);
  const bool scaled = prefix != unit.npos;
  if (scaled) unit.remove_prefix(1);
  const bool known_unit = unit.empty() || unit == "b" || (scaled && (unit == "ib" || unit == "i"));
  if (parsed.ec != std::errc{} || !known_unit || !(number >= 0) ||
      (!scaled && number != std::floor(number))) {
    fail(Errc::invalid_argument, "{} is not a size; write it like 4096, 64K, 1.5G or 2GiB",
         quote(text));
  }
  const double bytes = std::ldexp(number, scaled ? 10 * static_cast<int>(prefix + 1) : 0);
  if (bytes > static_cast<double>(kLargestSize)) {
    fail(Errc::invalid_argument, "the size {} is past the limit of 1 EiB", quote(text));
  }
  return static_cast<std::uint64_t>(std::ceil(bytes));
}

std::string format_size(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  const int prefix = (63 - std::countl_zero(bytes)) / 10;
  return fmt::format("{:.2f} {}iB", std::ldexp(static_cast<double>(bytes), -10 * prefix),
                     "KMGTPE"[prefix - 1]);
}

std::string exact_size(std::uint64_t bytes) {
  std::string unit;
  for (const char next : std::string_view("KMGT")) {
    if (bytes == 0 || bytes % 1024 != 0) break;
    bytes /= 1024;
    unit = next;
  }
  return std::to_string(bytes) + unit;
}

}  // namespace pmgpu::detail
