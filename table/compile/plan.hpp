#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <pmgpu/query.hpp>

#include "table/compile/terms.hpp"

namespace pmgpu::detail::tables {

/// A small range of integers, packed with others into a word of the group's key.
struct KeyField {
  std::size_t word = 0;
  Word stride = 1;
  Word span = 0;  ///< 0 if it has the word to itself, unshifted
  std::int64_t least = 0;

  [[nodiscard]] PMGPU_HOST_DEVICE Word in(const Word* key) const {
    return span == 0 ? key[word] : (key[word] / stride % span) + static_cast<Word>(least);
  }
};

/// What each row adds to its group. The first is the count of rows.
struct Accumulator {
  Op op{};
  NodeId operand = kNoNode;
  Word offset = 0;
};

/// A value of a finished group. Its operands are earlier ones.
struct Outcome {
  enum class Kind : std::uint8_t { constant, key, count, sum, min, max, avg, arithmetic };

  Kind kind{};
  Type type;  ///< for an aggregate, that of its operand
  Value constant;
  std::size_t a = 0;  ///< the field of a key's null flag; an aggregate's accumulator
  std::size_t b = 0;  ///< the field of its value; the accumulator that counts its values
  char operation = 0;
  Fault place{};
};

struct SortKey {
  std::size_t outcome = 0;
  bool descending = false;
  bool nulls_first = false;
};

/// A query, understood: what to compute for each row, and what to make of each group.
struct Plan {
  /// Prepares `source`, which must outlive it.
  Plan(Source& source, const QueryText& text, Processor& processor);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan() = default;

  Clause select, where, group_by, order_by;
  std::optional<std::uint64_t> limit;

  Dataflow flow;
  std::vector<Fault> faults;
  NodeId filter = kNoNode;

  /// Their order, word by word and with sign, is that of the keys.
  std::vector<NodeId> key_words;
  std::vector<KeyField> key_fields;
  /// How many values the key can have, if it is one word that counts from 0; otherwise 0.
  Word key_span = 1;

  std::vector<Accumulator> accumulators;
  Word accumulator_words = 0;

  std::vector<Outcome> outcomes;
  std::vector<std::string> names;
  std::vector<ResultTraits> traits;
  std::vector<std::size_t> shown;  ///< an outcome for each name
  std::vector<SortKey> order;
};

}  // namespace pmgpu::detail::tables
