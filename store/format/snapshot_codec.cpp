#include "store/format/snapshot_codec.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::string_view kImpossible = "a snapshot is in an impossible state";

std::shared_ptr<SavedBlocks> decode_saved(Decoder& in, unsigned device) {
  auto saved = std::make_shared<SavedBlocks>(SavedBlocks{.place = in.blocks()});
  in.require_inside(saved->place, "a snapshot");
  for (std::uint64_t end = start_of_device(device); in.has_more(); end = saved->runs.back().end()) {
    const Extent run = in.blocks();
    in.require(run.offset < kLargestSize && run.end() <= start_of_device(device + 1) - end,
               kImpossible);
    saved->runs.push_back({end + run.offset, run.bytes});
  }
  in.require(total_bytes(saved->runs) == saved->place.bytes, kImpossible);
  return saved;
}

std::shared_ptr<ObjectRecord> decode_older(Decoder& in, std::string_view name) {
  Decoder fields = in.record();
  if (!fields.has_more()) return nullptr;
  auto object = fields.object(name);
  in.require(object->aside.empty(), kImpossible);
  for (const auto& [member, array] : object->arrays)
    in.require(!array.slide && array.in_place.log != LogState::pending, kImpossible);
  return object;
}

}  // namespace

void encode_snapshot(Encoder& out, std::uint64_t generation,
                     const std::optional<NamedSnapshot>& snapshot) {
  out.number(generation);
  if (!snapshot) return;
  out.text(snapshot->name);
  out.number(snapshot->time);
}

void encode_older(Encoder& out, const OlderKey& key,
                  const std::optional<std::shared_ptr<ObjectRecord>>& object) {
  out.number(key.first);
  out.text(key.second);
  if (!object) return;
  out.record([&] {
    if (*object) out.object(**object);
  });
}

void encode_saved(Encoder& out, SavedKey key, const SavedBlocks* blocks) {
  out.number(key.generation);
  out.number(start_of_device(key.device) + key.first);
  if (blocks == nullptr) return;
  out.blocks(blocks->place);
  std::uint64_t end = start_of_device(key.device);
  for (const Extent run : blocks->runs) {
    out.blocks({run.offset - end, run.bytes});
    end = run.end();
  }
}

void SnapshotEntries::read_snapshot(Decoder fields) {
  const std::uint64_t generation = fields.number();
  fields.require(generation < kLargestSize, kImpossible);
  std::optional<NamedSnapshot>& snapshot = named_.named[generation] = std::nullopt;
  if (fields.has_more()) snapshot = {std::string(fields.text()), fields.number()};
}

void SnapshotEntries::read_older(Decoder fields) {
  OlderKey key{fields.number(), fields.text()};
  older_.insert_or_assign(std::move(key), fields);
}

void SnapshotEntries::read_saved(Decoder fields) {
  const std::uint64_t generation = fields.number();
  const std::uint64_t first = fields.number();
  const SavedKey key{generation, offset_in_device(first), device_of(first)};
  fields.require(key.first < generation && generation < kLargestSize && key.device < kMostDevices,
                 kImpossible);
  saved_.insert_or_assign(key, fields);
}

void SnapshotEntries::apply_to(Snapshots& snapshots) {
  snapshots.apply(named_);
  SnapshotChanges rest;
  for (auto& [key, fields] : older_) {
    if (!snapshots.named().contains(key.first)) continue;
    auto& object = rest.older[key];
    if (fields.has_more()) object = decode_older(fields, key.second);
  }
  for (auto& [key, fields] : saved_)
    rest.saved[key] = fields.has_more() ? decode_saved(fields, key.device) : nullptr;
  snapshots.apply(rest);
}

}  // namespace pmgpu::detail
