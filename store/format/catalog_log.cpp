#include "store/format/catalog_log.hpp"

#include <algorithm>

#include "base/threads/interruption.hpp"
#include "base/threads/parallel.hpp"
#include "store/format/snapshot_codec.hpp"

namespace pmgpu::detail {
namespace {

enum class Tag : std::uint8_t {
  padding,
  object,
  unused,
  commit,
  retired,
  snapshot,
  older,
  saved,
  backup,
  stamp,
  devices
};

void add_entry(Encoder& out, Tag tag, const auto& fields) {
  out.number(static_cast<std::uint64_t>(tag));
  out.record(fields);
}

void add_object(Encoder& out, std::string_view name, const ObjectRecord* object) {
  add_entry(out, Tag::object, [&] {
    out.text(name);
    if (object != nullptr) out.object(*object);
  });
}

void add_retired(Encoder& out, const RetiredArray& array) {
  add_entry(out, Tag::retired, [&] {
    out.number(array.appeared);
    out.number(array.retired - array.appeared);
    out.blocks(array.space);
    for (const ArrayRecord& last : array.last_states) out.array(last);
  });
}

RetiredArray read_retired(Decoder& in, CatalogSource source) {
  RetiredArray array{.appeared = in.number()};
  array.retired = array.appeared + in.number();
  in.require(array.appeared < array.retired && array.retired <= kLargestSize,
             "a removed array had an impossible place");
  array.space = in.blocks();
  source.namespace_bytes = kLargestSize;
  for (Decoder rest = in.within(source); rest.has_more();)
    array.last_states.push_back(rest.array("a removed array"));
  return array;
}

void add_snapshots(Encoder& out, const auto& named, const auto& older, const auto& saved) {
  for (const auto& each : named)
    add_entry(out, Tag::snapshot, [&] { encode_snapshot(out, each.first, each.second); });
  for (const auto& each : older)
    add_entry(out, Tag::older, [&] { encode_older(out, each.first, each.second); });
  for (const auto& each : saved)
    add_entry(out, Tag::saved, [&] { encode_saved(out, each.first, each.second.get()); });
}

/// What `catalog` says of its devices, its backup and its writers, unless `known` has it.
void add_lineage(Encoder& out, const Catalog& known, const Catalog& catalog) {
  if (catalog.devices != known.devices)
    add_entry(out, Tag::devices, [&] { out.devices(*catalog.devices); });
  if (const auto& mark = catalog.backup; mark && mark != known.backup) {
    add_entry(out, Tag::backup, [&] {
      out.text(mark->source);
      out.number(mark->generation);
      out.number(mark->stamp);
      out.number(mark->is_changed ? 1 : 0);
    });
  }
  for (auto writer = catalog.stamps.lower_bound(known.generation + 1);
       writer != std::default_sentinel; ++writer) {
    add_entry(out, Tag::stamp, [&] {
      out.number(writer->first);
      out.number(writer->second);
    });
  }
}

void read_lineage(Tag tag, Decoder& in, Catalog& catalog) {
  if (tag == Tag::devices) catalog.devices = std::make_shared<const DeviceTable>(in.devices());
  if (tag == Tag::backup)
    catalog.backup = {std::string(in.text()), in.number(), in.number(), in.number<bool>()};
  if (tag != Tag::stamp) return;
  const std::uint64_t first_generation = in.number();
  catalog.add_stamp(first_generation, in.number());
}

std::vector<std::byte> finish_commit(Encoder& out, const Catalog& catalog) {
  add_entry(out, Tag::commit, [&] {
    out.number(catalog.next_array_id);
    if (catalog.redo_log) out.array(*catalog.redo_log);
  });
  return out.take();
}

struct ObjectEntry {
  std::string_view name;
  Decoder fields;  ///< none for a removal
};

/// Only the last entry for each name is decoded.
void apply_objects(std::vector<ObjectEntry> entries, Catalog& catalog) {
  // A log begins with all objects in order.
  const auto later = std::ranges::is_sorted_until(entries, {}, &ObjectEntry::name);
  std::ranges::stable_sort(later, entries.end(), {}, &ObjectEntry::name);
  std::ranges::inplace_merge(entries, later, {}, &ObjectEntry::name);
  const auto same_name = [](const auto& one, const auto& other) { return one.name == other.name; };
  const std::span last(std::unique(entries.rbegin(), entries.rend(), same_name).base(),
                       entries.end());

  std::vector<Catalog::Objects::Entry> changes(last.size());
  const Interruptible paused(nullptr);  // a reader catches up under a lock
  parallel_for(last.size(), 1U << 14U, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t i = begin; i < end; ++i) {
      auto& [name, fields] = last[i];
      changes[i] = {std::string(name), fields.has_more() ? fields.object(name) : nullptr};
    }
  });
  catalog.replace(std::move(changes));
}

std::vector<ObjectEntry> read_format_1(Decoder& in, Catalog& catalog) {
  std::vector<ObjectEntry> objects;
  catalog.next_array_id = in.number();
  for (std::uint32_t left = in.count(); left > 0; --left) {
    objects.push_back({in.text(), in.record()});
    in.require(objects.back().fields.has_more(), "a record ends early");
  }
  if (in.has_more() && in.count() != 0) catalog.redo_log = in.array("redo log");
  return objects;
}

std::vector<ObjectEntry> read_entries(Decoder& in, const CatalogSource& source, Catalog& catalog,
                                      std::vector<RetiredArray>& retired) {
  std::vector<ObjectEntry> objects;
  SnapshotEntries snapshots;
  std::optional<Decoder> last_commit;
  Tag last_tag = Tag::commit;
  while (in.has_more()) {
    const auto tag = in.number<Tag>();
    if (tag == Tag::padding) continue;
    Decoder fields = in.record();
    if (tag == Tag::object) objects.push_back({fields.text(), fields});
    if (tag == Tag::retired) retired.push_back(read_retired(fields, source));
    if (tag == Tag::snapshot) snapshots.read_snapshot(fields);
    if (tag == Tag::older) snapshots.read_older(fields);
    if (tag == Tag::saved) snapshots.read_saved(fields);
    read_lineage(tag, fields, catalog);
    if (tag == Tag::commit) last_commit = fields;
    last_tag = tag;
  }
  in.require(last_tag == Tag::commit, "it ends within a commit");
  snapshots.apply_to(catalog.snapshots);
  if (last_commit) {
    catalog.next_array_id = last_commit->number();
    catalog.redo_log.reset();
    if (last_commit->has_more()) catalog.redo_log = last_commit->array("redo log");
  }
  return objects;
}

}  // namespace

std::vector<std::byte> encode_delta(const Catalog& last, const Delta& delta) {
  Encoder out;
  for (const RetiredArray& array : delta.retired) add_retired(out, array);
  for (const auto& [name, object] : delta.objects) add_object(out, name, object.get());
  add_snapshots(out, delta.snapshots.named, delta.snapshots.older, delta.snapshots.saved);
  add_lineage(out, last, delta.catalog);
  return finish_commit(out, delta.catalog);
}

std::vector<std::byte> encode_catalog(const Catalog& catalog,
                                      std::span<const RetiredArray> retired) {
  Encoder out;
  for (const RetiredArray& array : retired) add_retired(out, array);
  for (const auto& [name, object] : catalog.objects()) add_object(out, name, object.get());
  const Snapshots& snapshots = catalog.snapshots;
  add_snapshots(out, snapshots.named(), snapshots.older(), snapshots.saved());
  add_lineage(out, Catalog(), catalog);
  return finish_commit(out, catalog);
}

std::vector<std::byte> encode_without_objects(const Catalog& catalog) {
  Encoder out;
  add_lineage(out, Catalog(), catalog);
  return finish_commit(out, Catalog());
}

std::vector<RetiredArray> replay(std::span<const std::byte> bytes, const CatalogSource& source,
                                 Catalog& catalog) {
  Decoder in(bytes, source);
  std::vector<RetiredArray> retired;
  apply_objects(source.format_version == 1 ? read_format_1(in, catalog)
                                           : read_entries(in, source, catalog, retired),
                catalog);
  const std::optional<ArrayRecord>& log = catalog.redo_log;
  in.require(log ? log->in_place == InPlace{} && !log->last_sum : catalog.pending().empty(),
             "an array is in an impossible state");
  return retired;
}

}  // namespace pmgpu::detail
