#include "graph/build/vertex_census.hpp"

#include <algorithm>
#include <string>

namespace pmgpu::detail {
namespace {

std::size_t shared_prefix(std::span<const NameMap::Record* const> records) {
  std::string_view prefix = records.empty() ? "" : records[0]->name();
  for (const NameMap::Record* record : records) {
    prefix = {prefix.begin(), std::ranges::mismatch(prefix, record->name()).in1};
  }
  return prefix.size();
}

/// Orders most names without a look at their text.
VertexId leading_bytes(std::string_view name) {
  VertexId bytes = 0;
  for (std::size_t at = 0; at < 7; ++at) {
    bytes = (256 * bytes) + (at < name.size() ? static_cast<unsigned char>(name[at]) : 0);
  }
  return bytes;
}

}  // namespace

std::vector<Vertex> VertexCensus::meet(std::span<const VertexId> ids, unsigned ends) {
  if (!names_) return ids_.meet(ids, ends);
  NameList decimal;
  for (const VertexId id : ids) decimal.add(std::to_string(id));
  return meet(decimal.views(), ends);
}

std::vector<Vertex> VertexCensus::meet(std::span<const std::string_view> names, unsigned ends) {
  return (names_ ? *names_ : turn_ids_into_names()).meet(names, ends);
}

NameMap& VertexCensus::turn_ids_into_names() {
  HugeVector<IdMap::Entry> entries = ids_.take_entries();
  std::ranges::sort(entries, {}, &IdMap::Entry::number);  // so that each keeps its number
  NameMap& map = names_.emplace();
  for (const IdMap::Entry& entry : entries) map.meet(std::to_string(entry.id), entry.ends);
  return map;
}

HugeVector<IdMap::Entry> VertexCensus::rank(Result& result) {
  if (!names_) {
    HugeVector<IdMap::Entry> entries = ids_.take_entries();
    std::ranges::sort(entries, {}, &IdMap::Entry::id);
    result.ids.resize(entries.size());
    std::ranges::transform(entries, result.ids.begin(), &IdMap::Entry::id);
    return entries;
  }
  const std::vector<const NameMap::Record*> met = names_->take_records();
  const std::size_t shared = shared_prefix(met);
  HugeVector<IdMap::Entry> entries(met.size());
  for (Vertex number = 0; number < entries.size(); ++number) {
    entries[number] = {leading_bytes(met[number]->name().substr(shared)), number,
                       met[number]->ends};
  }
  std::ranges::sort(entries, [&](const IdMap::Entry& a, const IdMap::Entry& b) {
    return a.id != b.id ? a.id < b.id : met[a.number]->name() < met[b.number]->name();
  });
  result.names = {};
  for (const IdMap::Entry& entry : entries) result.names.add(met[entry.number]->name());
  names_.reset();
  return entries;
}

VertexCensus::Result VertexCensus::settle() {
  Result result;
  const HugeVector<IdMap::Entry> entries = rank(result);
  std::vector<std::uint64_t> degrees(entries.size());
  std::ranges::transform(entries, degrees.begin(), &IdMap::Entry::ends);
  result.order = order_by_degree(degrees);
  result.position_by_number.resize(entries.size());
  for (std::size_t rank = 0; rank < entries.size(); ++rank) {
    result.position_by_number[entries[rank].number] = result.order.positions[rank];
  }
  return result;
}

}  // namespace pmgpu::detail
