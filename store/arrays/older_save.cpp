#include "store/arrays/older_save.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/medium/bulk_io.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::string_view kDigests = "digests";
constexpr std::string_view kSpareDigests = "spare.digests";
constexpr std::string_view kSparePrefix = "spare/";
constexpr const char* kStepAttribute = "step";

std::optional<std::string> step_in(const Attributes& attributes) {
  const auto found = attributes.find(kStepAttribute);
  return found == attributes.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

SaveRecords current_save_of(const ObjectRecord& checkpoint) {
  SaveRecords save{.arrays = checkpoint.arrays, .step = step_in(checkpoint.attributes)};
  if (const auto digests = checkpoint.aside.find(kDigests); digests != checkpoint.aside.end())
    save.digests = digests->second;
  return save;
}

std::optional<SaveRecords> older_save_of(const ObjectRecord& object) {
  if (object.kind != kCheckpointKind || object.layout_version != kCheckpointLayout) return {};
  const auto digests = object.aside.find(kSpareDigests);
  if (digests == object.aside.end()) return {};
  SaveRecords save{.digests = digests->second, .step = step_in(digests->second.attributes)};
  save.digests->attributes.clear();
  for (const auto& [key, array] : object.aside) {
    if (key.starts_with(kSparePrefix)) save.arrays.emplace(key.substr(kSparePrefix.size()), array);
  }
  return save;
}

std::shared_ptr<ObjectRecord> make_checkpoint(SaveRecords current,
                                              std::optional<SaveRecords> older) {
  auto object = std::make_shared<ObjectRecord>(ObjectRecord{.kind = std::string(kCheckpointKind),
                                                            .layout_version = kCheckpointLayout,
                                                            .arrays = std::move(current.arrays)});
  if (current.step) object->attributes[kStepAttribute] = *current.step;
  if (current.digests) object->aside.emplace(kDigests, std::move(*current.digests));
  if (!older || !older->digests) return object;
  if (older->step) older->digests->attributes[kStepAttribute] = *older->step;
  object->aside.emplace(kSpareDigests, std::move(*older->digests));
  for (auto& [member, array] : older->arrays)
    object->aside.emplace(std::string(kSparePrefix) + member, std::move(array));
  return object;
}

std::string describe_step(const SaveRecords& save) {
  return save.step ? "of step " + *save.step : "whose step was not recorded";
}

void offer_older_save(const Catalog& catalog, std::uint64_t array_id, const Error& error) {
  const auto is_it = [&](const auto& member) { return member.second.id == array_id; };
  for (const auto& [name, object] : catalog.objects) {
    if (object->aside.empty() || std::ranges::none_of(object->arrays, is_it)) continue;
    const auto older = older_save_of(*object);
    if (!older) return;
    const Error offer(
        error.code(),
        fmt::format(
            "{}; or let `pmgpu check --repair` verify the older save, {}, and go back to it",
            error.what(), describe_step(*older)));
    if (const auto* const placed = dynamic_cast<const IoError*>(&error))
      throw IoError(offer, placed->offset());
    throw Error(offer);
  }
}

}  // namespace pmgpu::detail
