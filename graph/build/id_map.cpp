#include "graph/build/id_map.hpp"

#include <random>
#include <utility>

#include "base/random.hpp"
#include "graph/layout.hpp"

namespace pmgpu::detail {

IdMap::IdMap() : seed_(std::random_device()()), slots_(1024) {}

std::uint64_t IdMap::home_of(VertexId id) const {
  return random_at(seed_, id) & (slots_.size() - 1);
}

IdMap::Entry& IdMap::slot_of(VertexId id) {
  for (std::uint64_t at = home_of(id);; at = (at + 1) & (slots_.size() - 1)) {
    if (slots_[at].id == id || slots_[at].number == kNoVertex) return slots_[at];
  }
}

void IdMap::grow() {
  for (const Entry& entry : std::exchange(slots_, HugeVector<Entry>(2 * slots_.size()))) {
    if (entry.number != kNoVertex) slot_of(entry.id) = entry;
  }
}

std::vector<Vertex> IdMap::meet(std::span<const VertexId> ids, unsigned ends) {
  constexpr std::size_t kLead = 24;
  std::vector<Vertex> numbers(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (i + kLead < ids.size()) __builtin_prefetch(&slots_[home_of(ids[i + kLead])]);
    Entry& slot = slot_of(ids[i]);
    if (slot.number == kNoVertex) {
      require_vertex_count(size_ + 1);
      slot = {ids[i], static_cast<Vertex>(size_++)};
    }
    count_ends(slot.ends, ends);
    numbers[i] = slot.number;
    if (4 * size_ > 3 * slots_.size()) grow();
  }
  return numbers;
}

HugeVector<IdMap::Entry> IdMap::take_entries() {
  std::erase_if(slots_, [](const Entry& entry) { return entry.number == kNoVertex; });
  slots_.shrink_to_fit();
  return std::move(slots_);
}

}  // namespace pmgpu::detail
