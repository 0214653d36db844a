#include "store/format/snapshots.hpp"

namespace pmgpu::detail {

std::optional<std::uint64_t> Snapshots::find(std::string_view name) const {
  const std::uint64_t* const generation = generations_.find(name);
  return generation != nullptr ? std::optional(*generation) : std::nullopt;
}

std::optional<std::uint64_t> Snapshots::first_from(std::uint64_t generation) const {
  const auto found = named_.lower_bound(generation);
  return found != std::default_sentinel ? std::optional(found->first) : std::nullopt;
}

ObjectRecords Snapshots::changed_since(std::uint64_t generation) const {
  ObjectRecords changed;
  for (auto older = older_.lower_bound({generation, ""}); older != std::default_sentinel; ++older)
    changed.try_emplace(older->first.second, older->second);
  return changed;
}

void Snapshots::remove(std::uint64_t generation) {
  const NamedSnapshot* const snapshot = named_.find(generation);
  if (snapshot == nullptr) return;
  generations_.erase(snapshot->name);
  named_.erase(generation);
  std::vector<OlderKey> own;
  for (auto older = older_.lower_bound({generation, ""});
       older != std::default_sentinel && older->first.first == generation; ++older) {
    own.push_back(older->first);
  }
  for (const OlderKey& key : own) older_.erase(key);
}

void Snapshots::apply(const SnapshotChanges& changes) {
  for (const auto& [generation, snapshot] : changes.named) {
    remove(generation);
    if (!snapshot) continue;
    named_.set(generation, *snapshot);
    generations_.set(snapshot->name, generation);
  }
  for (const auto& [key, object] : changes.older)
    object ? older_.set(key, *object) : older_.erase(key);
  for (const auto& [key, blocks] : changes.saved)
    blocks ? saved_.set(key, blocks) : saved_.erase(key);
}

}  // namespace pmgpu::detail
