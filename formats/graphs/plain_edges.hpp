#pragma once

// The usual lines of a large graph file, read in one pass, without a Tokeniser.

#include <cstdint>
#include <optional>
#include <string_view>

namespace pmgpu::detail {

template <class Id>
struct PlainEdge {
  Id source{};
  Id target{};
  std::optional<double> weight;
  char separator = 0;
  bool has_more = false;  ///< fields, none of them quoted
};

/// Two vertices and perhaps a finite weight, with one separator between them. An `Id` is an
/// integer, for a run of digits, or a string_view, for a name that needs no quotes.
template <class Id = std::int64_t>
std::optional<PlainEdge<Id>> parse_plain_edge(std::string_view line, bool weighted);

}  // namespace pmgpu::detail
