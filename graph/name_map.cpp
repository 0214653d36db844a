#include "graph/name_map.hpp"

#include <algorithm>
#include <functional>
#include <random>

#include "base/random.hpp"
#include "graph/layout.hpp"

namespace pmgpu::detail {

std::string_view fault_in_vertex_name(std::string_view name) {
  if (name.empty()) return "is empty";
  if (name.size() > 4096) return "is longer than the limit of 4096 bytes";
  const auto ends_a_line = [](char c) { return c == '\n' || c == '\r' || c == '\0'; };
  return std::any_of(name.begin(), name.end(), ends_a_line) ? "holds a line break or NUL" : "";
}

std::vector<std::string_view> NameList::views() const {
  std::vector<std::string_view> all(size());
  for (std::uint64_t index = 0; index < all.size(); ++index) all[index] = (*this)[index];
  return all;
}

NameMap::NameMap() : seed_(std::random_device()()), slots_(1024, kNoVertex) {}

std::uint64_t NameMap::hash(std::string_view name) const {
  return random_at(seed_, std::hash<std::string_view>()(name));
}

Vertex& NameMap::slot_of(std::string_view name, std::uint64_t hashed) {
  for (;; ++hashed) {
    Vertex& slot = slots_[hashed & (slots_.size() - 1)];
    if (slot == kNoVertex || names_[slot] == name) return slot;
  }
}

Vertex NameMap::number_of(std::string_view name, std::uint64_t hashed) {
  Vertex& slot = slot_of(name, hashed);
  if (slot != kNoVertex) return slot;
  require_vertex_count(names_.size() + 1);
  const auto number = static_cast<Vertex>(names_.size());
  names_.add(name);
  slot = number;
  if (2 * names_.size() > slots_.size()) {
    slots_.assign(2 * slots_.size(), kNoVertex);
    for (Vertex known = 0; known <= number; ++known) {
      slot_of(names_[known], hash(names_[known])) = known;
    }
  }
  return number;
}

std::vector<Vertex> NameMap::numbers_of(std::span<const std::string_view> names) {
  // A look-up misses the cache three times, so each is prepared in three stages.
  constexpr std::size_t kLead = 12;
  std::vector<std::uint64_t> hashes(names.size() + (3 * kLead));
  for (std::size_t i = 0; i < names.size(); ++i) hashes[i] = hash(names[i]);
  const auto first_slot = [&](std::size_t i) { return &slots_[hashes[i] & (slots_.size() - 1)]; };
  std::vector<Vertex> numbers(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    __builtin_prefetch(first_slot(i + (3 * kLead)));
    const Vertex later = *first_slot(i + (2 * kLead));
    const Vertex soon = *first_slot(i + kLead);
    if (later != kNoVertex) __builtin_prefetch(&names_.offsets[later]);
    if (soon != kNoVertex) __builtin_prefetch(names_[soon].data());
    numbers[i] = number_of(names[i], hashes[i]);
  }
  return numbers;
}

}  // namespace pmgpu::detail
