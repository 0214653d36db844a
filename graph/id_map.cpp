#include "graph/id_map.hpp"

#include <algorithm>
#include <random>

#include "base/random.hpp"
#include "graph/layout.hpp"

namespace pmgpu::detail {

IdMap::IdMap() : seed_(std::random_device()()), slots_(1024, kNoVertex) {}

Vertex& IdMap::slot_of(VertexId id) {
  for (std::uint64_t at = random_at(seed_, id);; ++at) {
    Vertex& slot = slots_[at & (slots_.size() - 1)];
    if (slot == kNoVertex || ids_[slot] == id) return slot;
  }
}

Vertex IdMap::number_of(VertexId id) {
  Vertex& slot = slot_of(id);
  if (slot != kNoVertex) return slot;
  require_vertex_count(ids_.size() + 1);
  const auto number = static_cast<Vertex>(ids_.size());
  ids_.push_back(id);
  slot = number;
  if (2 * ids_.size() > slots_.size()) {
    slots_.assign(2 * slots_.size(), kNoVertex);
    for (Vertex known = 0; known < ids_.size(); ++known) slot_of(ids_[known]) = known;
  }
  return number;
}

std::vector<Vertex> IdMap::numbers_of(std::span<const VertexId> ids) {
  constexpr std::size_t kLead = 16;
  const auto first_slot = [&](std::size_t i) {
    return &slots_[random_at(seed_, ids[std::min(i, ids.size() - 1)]) & (slots_.size() - 1)];
  };
  std::vector<Vertex> numbers(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    __builtin_prefetch(first_slot(i + (2 * kLead)));
    if (const Vertex soon = *first_slot(i + kLead); soon != kNoVertex)
      __builtin_prefetch(&ids_[soon]);
    numbers[i] = number_of(ids[i]);
  }
  return numbers;
}

}  // namespace pmgpu::detail
