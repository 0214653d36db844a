#pragma once

// Puts finished groups into a query's order by stable sorts of 64-bit digits, the last digit first.
// Only averages that nearly tie may come out otherwise than the host would have them.

#include <cstdint>

#include "table/scan/group_filter.hpp"

namespace pmgpu::detail::tables {

struct GroupSort {
  /// Whether it is null, and the two halves of its rank.
  static constexpr unsigned kDigitsPerTerm = 3;

  /// It has passed all groups, which are sorted from its output.
  GroupFilter filter;
  Word count = 0;
  Word* digits = nullptr;
  std::uint32_t* order = nullptr;
  Word* sorted = nullptr;

  [[nodiscard]] PMGPU_HOST_DEVICE unsigned digit_count() const {
    return (kDigitsPerTerm * filter.term_count) + filter.key_words;
  }

  /// Before the sort of `order` by that digit.
  PMGPU_HOST_DEVICE void load(Word place, unsigned digit) const {
    if (digit + 1 == digit_count()) order[place] = static_cast<std::uint32_t>(place);
    const Word* const words = filter.output + (order[place] * filter.group_words());
    digits[place] = digit_of({words, words + filter.key_words}, digit);
  }

  /// After the last.
  PMGPU_HOST_DEVICE void move(Word place) const {
    const Word words = filter.group_words();
    for (Word i = 0; i < words; ++i)
      sorted[(place * words) + i] = filter.output[(order[place] * words) + i];
  }

 private:
  [[nodiscard]] PMGPU_HOST_DEVICE Word digit_of(GroupWords group, unsigned digit) const {
    const unsigned of_terms = kDigitsPerTerm * filter.term_count;
    if (digit >= of_terms) return group.key[digit - of_terms] ^ kSignBit;
    const SortTerm& term = filter.terms[digit / kDigitsPerTerm];
    const bool is_null = term.is_null(group);
    if (digit % kDigitsPerTerm == 0) return is_null != term.nulls_first ? 1 : 0;
    if (is_null) return 0;
    const auto rank =
        static_cast<__uint128_t>(term.descending ? ~term.rank(group) : term.rank(group));
    return digit % kDigitsPerTerm == 1 ? static_cast<Word>(rank >> 64U) ^ kSignBit
                                       : static_cast<Word>(rank);
  }
};

}  // namespace pmgpu::detail::tables
