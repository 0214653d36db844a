#include "formats/text/cell_values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "table/values/calendar.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::array kExactPowers{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

class NumberReader {
 public:
  NumberReader(std::string_view text, char decimal_mark) : rest_(text), mark_(decimal_mark) {}

  std::optional<CellNumber> read() {
    const bool is_negative = take("-") || take("\u2212");
    const bool has_plus = !is_negative && take("+");
    if (rest_.empty() || rest_.size() > plain_.size()) return std::nullopt;
    const bool starts_with_zero = rest_.front() == '0';
    const std::size_t leading = take_digits();
    if (leading == 0 && (rest_.front() | 32) == 'i') return infinity(is_negative);
    if (!rest_.empty() && leading > 0 && leading <= 3 && !starts_with_zero && !take_groups())
      return std::nullopt;
    const std::size_t whole_digits = length_;
    take_fraction();
    const std::size_t digits = whole_digits + number_.scale;
    if (digits == 0 || (!rest_.empty() && !take_exponent())) return std::nullopt;

    constexpr std::size_t kMostExactDigits = 30;
    constexpr std::size_t kLeastPhoneDigits = 8;
    number_.is_exact = number_.is_exact && digits <= kMostExactDigits;
    number_.is_code = (starts_with_zero && whole_digits > 1) || is_address(whole_digits) ||
                      (has_plus && number_.is_whole && digits >= kLeastPhoneDigits);
    if (!convert()) return std::nullopt;
    number_.units = number_.is_exact ? static_cast<tables::Wide>(units_) : 0;
    if (is_negative) {
      number_.units = -number_.units;
      number_.real = -number_.real;
    }
    return number_;
  }

 private:
  bool take(std::string_view word) {
    const bool is_there = rest_.starts_with(word);
    rest_.remove_prefix(is_there ? word.size() : 0);
    return is_there;
  }

  std::size_t take_digits() {
    std::size_t count = 0;
    for (; count < rest_.size() && rest_[count] >= '0' && rest_[count] <= '9'; ++count) {
      units_ = (units_ * 10) + (rest_[count] - '0');
      plain_[length_++] = rest_[count];
    }
    rest_.remove_prefix(count);
    return count;
  }

  bool take_groups() {
    if (rest_.front() == mark_) return true;
    for (const std::string_view between :
         {mark_ == '.' ? "," : ".", " ", "'", "\u2019", "\u00a0", "\u202f"}) {
      if (!rest_.starts_with(between)) continue;
      number_.has_mark = between == "," || between == ".";
      number_.is_in_groups = between != ",";
      while (take(between)) {
        if (take_digits() != 3) return false;
      }
      break;
    }
    return true;
  }

  /// Such as 192.168.100.200.
  [[nodiscard]] bool is_address(std::size_t digits) const {
    if (digits < 10 || digits > 12 || mark_ != ',' || !number_.has_mark || !number_.is_whole)
      return false;
    auto rest = static_cast<std::uint64_t>(units_);
    while (rest > 0 && rest % 1000 <= 255) rest /= 1000;
    return rest == 0;
  }

  void take_fraction() {
    if (!take({&mark_, 1})) return;
    plain_[length_++] = '.';
    number_.scale = static_cast<unsigned>(take_digits());
    number_.has_mark = true;
    number_.is_whole = false;
  }

  /// It is the rest of the text, which convert() checks.
  bool take_exponent() {
    if ((rest_.front() | 32) != 'e') return false;
    length_ += rest_.copy(&plain_[length_], rest_.size());
    number_.is_exact = number_.is_whole = false;
    return true;
  }

  bool convert() {
    if (number_.is_exact && units_ >> 53U == 0 && number_.scale < kExactPowers.size()) {
      number_.real =
          static_cast<double>(static_cast<std::int64_t>(units_)) / kExactPowers[number_.scale];
      return true;
    }
    const auto [end, fault] = std::from_chars(plain_.data(), plain_.data() + length_, number_.real);
    return fault == std::errc{} && end == plain_.data() + length_;
  }

  [[nodiscard]] std::optional<CellNumber> infinity(bool is_negative) const {
    const std::string word = to_lower(rest_);
    if (word != "inf" && word != "infinity") return std::nullopt;
    return CellNumber{
        .is_exact = false, .is_whole = false, .real = is_negative ? -HUGE_VAL : HUGE_VAL};
  }

  std::string_view rest_;
  char mark_;
  CellNumber number_;
  __uint128_t units_ = 0;
  std::array<char, 400> plain_;  // the number as from_chars reads it
  std::size_t length_ = 0;
};

/// The usual number, quickly: up to 15 digits, perhaps with the mark among them.
std::optional<CellNumber> read_plain_number(std::string_view text, char decimal_mark) {
  if (text.empty() || text.size() >= kExactPowers.size()) return std::nullopt;
  std::int64_t units = 0;
  std::size_t mark = text.size();
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] >= '0' && text[at] <= '9') {
      units = (units * 10) + (text[at] - '0');
    } else if (text[at] != decimal_mark || at == 0 || std::exchange(mark, at) != text.size()) {
      return std::nullopt;
    }
  }
  const bool has_mark = mark < text.size();
  const auto scale = static_cast<unsigned>(has_mark ? text.size() - mark - 1 : 0);
  return CellNumber{.units = units,
                    .scale = scale,
                    .is_whole = !has_mark,
                    .has_mark = has_mark,
                    .is_code = text[0] == '0' && mark > 1,
                    .real = static_cast<double>(units) / kExactPowers[scale]};
}

}  // namespace

bool CellNumber::fits_a_double() const {
  constexpr tables::Wide kSurely = 1'000'000'000'000'000;
  if (!is_exact || (units < kSurely && units > -kSurely)) return true;
  return fmt::format("{:.{}f}", real, scale) == format_value(Decimal{units, scale});
}

bool CellNumber::fits_a_float() const {
  const auto nearest = static_cast<float>(real);
  if (nearest == real) return true;
  const auto shortest = read_number(fmt::format("{}", nearest), '.');
  return shortest && shortest->real == real;
}

std::optional<CellNumber> read_number(std::string_view text, char decimal_mark) {
  if (const auto plain = read_plain_number(text, decimal_mark)) return plain;
  return NumberReader(text, decimal_mark).read();
}

std::optional<bool> read_boolean(std::string_view text, bool leniently) {
  if (text.size() > 5) return std::nullopt;
  const std::string word = to_lower(text);
  if (word == "true" || word == "false") return word == "true";
  if (leniently && (word == "yes" || word == "y" || word == "t" || word == "1")) return true;
  if (leniently && (word == "no" || word == "n" || word == "f" || word == "0")) return false;
  return std::nullopt;
}

bool is_null_among_values(std::string_view text) {
  if (text.empty() || text.size() > 4 || (text[0] >= '0' && text[0] <= '9')) return false;
  constexpr std::array<std::string_view, 10> kSpellings{"na",   "n/a", "#n/a", "<na>", "null",
                                                        "none", "nan", "-nan", "nat",  "\\n"};
  return std::find(kSpellings.begin(), kSpellings.end(), to_lower(text)) != kSpellings.end();
}

bool looks_like_a_value(std::string_view text) {
  const auto number = read_number(text, '.');
  return (number && std::isfinite(number->real)) ||
         read_number(text, ',').value_or(CellNumber{}).has_mark || tables::parse_moment(text) ||
         read_boolean(text, false);
}

}  // namespace pmgpu::detail
