#include "graph/name_map.hpp"

#include <algorithm>
#include <functional>
#include <random>
#include <utility>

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

NameMap::NameMap() : seed_(std::random_device()()), slots_(1024) {}

std::uint64_t NameMap::home_of(std::uint32_t hash) const {
  return random_at(seed_, hash) & (slots_.size() - 1);
}

NameMap::Slot& NameMap::slot_of(std::uint32_t hash, std::string_view name) {
  for (std::uint64_t at = home_of(hash);; at = (at + 1) & (slots_.size() - 1)) {
    Slot& slot = slots_[at];
    if (slot.number == kNoVertex || (slot.hash == hash && names_[slot.number] == name)) return slot;
  }
}

Vertex NameMap::number_of(std::uint32_t hash, std::string_view name) {
  Slot& slot = slot_of(hash, name);
  if (slot.number != kNoVertex) return slot.number;
  require_vertex_count(names_.size() + 1);
  const auto number = static_cast<Vertex>(names_.size());
  names_.add(name);
  slot = {hash, number};
  if (2 * names_.size() > slots_.size()) {
    // No name is empty, so that finds a free slot.
    for (const Slot old : std::exchange(slots_, HugeVector<Slot>(2 * slots_.size()))) {
      if (old.number != kNoVertex) slot_of(old.hash, "") = old;
    }
  }
  return number;
}

std::vector<Vertex> NameMap::numbers_of(std::span<const std::string_view> names) {
  // A look-up misses the cache three times, so each is prepared in three stages.
  constexpr std::size_t kLead = 12;
  std::vector<std::uint32_t> hashes(names.size() + (3 * kLead));
  for (std::size_t i = 0; i < names.size(); ++i) {
    hashes[i] =
        static_cast<std::uint32_t>(random_at(seed_, std::hash<std::string_view>()(names[i])));
  }
  const auto likely_number = [&](std::size_t i) {
    const std::uint64_t home = home_of(hashes[i]);
    return slots_[slots_[home].hash == hashes[i] ? home : (home + 1) & (slots_.size() - 1)].number;
  };
  std::vector<Vertex> numbers(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    __builtin_prefetch(&slots_[home_of(hashes[i + (3 * kLead)])]);
    const Vertex later = likely_number(i + (2 * kLead));
    const Vertex soon = likely_number(i + kLead);
    if (later != kNoVertex) __builtin_prefetch(&names_.offsets[later]);
    if (soon != kNoVertex) __builtin_prefetch(names_[soon].data());
    numbers[i] = number_of(hashes[i], names[i]);
  }
  return numbers;
}

}  // namespace pmgpu::detail
