#include "store/devices/placer.hpp"

#include <algorithm>

namespace pmgpu::detail {

void Placer::plan(const std::string& name, DeviceChoice choice, const CopyWish& wish) {
  const auto object = writer_.store()->catalog()->object(name);
  Planned planned{name, choice};
  for (const auto& [member, array] : object->arrays) {
    if (auto plan = maker_.plan(member_label(name, member), array, wish))
      planned.arrays.emplace(ArrayKey{name, member}, std::move(*plan));
  }
  // Only the next writer reads these, and it can do without.
  const CopyWish for_aside{.durable = wish.durable, .barred = wish.barred};
  for (const auto& [member, array] : object->aside) {
    if (auto plan = maker_.plan(member_label(name, member), array, for_aside))
      planned.arrays.emplace(ArrayKey{name, member, true}, std::move(*plan));
  }
  if (planned.arrays.empty() && choice == object->devices) return;
  for (const auto& [key, plan] : planned.arrays) total_bytes_ += plan.bytes();
  planned_.push_back(std::move(planned));
}

void Placer::plan(const ArrayKey& key, const CopyWish& wish) {
  const auto catalog = writer_.store()->catalog();
  auto plan = maker_.plan(member_label(key.object, key.member), catalog->at(key), wish);
  if (!plan) return;
  total_bytes_ += plan->bytes();
  planned_.push_back({key.object, catalog->object(key.object)->devices, {{key, std::move(*plan)}}});
}

void Placer::fill(const std::string& name, DeviceMask devices) {
  constexpr std::uint64_t kBytesToACommit = 1_GiB;
  constexpr std::size_t kObjectsToACommit = 4096;
  const DeviceSet& all = writer_.store()->devices();
  const auto object = writer_.store()->catalog()->object(name);
  const DeviceMask wanted = object->devices.all() & devices & all.present();
  const auto lacks_one = [&](const auto& member) {
    return member.second.devices() && wanted - member.second.devices();
  };
  if (!wanted || std::ranges::none_of(object->arrays, lacks_one)) return;
  try {
    plan(name, object->devices, CopyWish::of(object->devices, all));
  } catch (const Error& error) {
    writer_.store()->require_sound();
    report_.skipped.push_back({name, error.code(), error.what()});
  }
  if (total_bytes_ - done_bytes_ >= kBytesToACommit || planned_.size() >= kObjectsToACommit)
    commit();
}

void Placer::commit() {
  const auto catalog = writer_.store()->catalog();
  const auto count = [&](std::uint64_t bytes) {
    done_bytes_ = std::min(done_bytes_ + bytes, total_bytes_);
    if (progress_) progress_("placing", done_bytes_, total_bytes_);
  };
  CatalogEdit edit{.only_places = true};
  std::uint64_t moved = 0;
  for (Planned& planned : std::exchange(planned_, {})) {
    auto object = std::make_shared<ObjectRecord>(*catalog->object(planned.name));
    object->devices = planned.choice;
    std::uint64_t bytes = 0;
    try {
      for (auto& [key, plan] : planned.arrays) {
        maker_.carry_out(plan, count);
        bytes += plan.result.bytes * plan.fresh.count();
        (key.aside ? object->aside : object->arrays)[key.member] = std::move(plan.result);
      }
    } catch (const UnreadableArray& error) {
      report_.skipped.push_back({planned.name, error.code(), error.what()});
      continue;
    }
    moved += bytes;
    edit.objects[planned.name] = std::move(object);
  }
  done_bytes_ = total_bytes_;
  maker_.finish();
  std::vector<std::string> names;
  for (const auto& [name, object] : edit.objects) names.push_back(name);
  if (!names.empty()) writer_.commit(std::move(edit));
  report_.placed.insert(report_.placed.end(), names.begin(), names.end());
  report_.bytes_moved += moved;
}

void fill_copies(const Writer& writer, DeviceMask devices, const Progress& progress,
                 PlaceReport& report) {
  if (!writer.store()->catalog()->devices) return;
  std::vector<std::string> names;
  for (const auto& [name, object] : writer.store()->catalog()->objects()) {
    if (object->devices.all() & devices) names.push_back(name);
  }
  Placer placer(writer, progress, report);
  for (const std::string& name : names) placer.fill(name, devices);
  placer.commit();
}

}  // namespace pmgpu::detail
