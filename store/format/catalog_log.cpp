#include "store/format/catalog_log.hpp"

#include <algorithm>

#include "base/threads/interruption.hpp"
#include "base/threads/parallel.hpp"

namespace pmgpu::detail {
namespace {

enum class Tag : std::uint8_t { padding, object, retired, commit };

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
    for (const std::uint64_t field :
         {array.placed, array.retired - array.placed, array.space.offset / kBlockBytes,
          array.space.bytes / kBlockBytes}) {
      out.number(field);
    }
    if (array.in_place == InPlace{}) return;
    out.number(array.id);
    out.number(array.data_offset);
    out.in_place(array.in_place);
  });
}

RetiredArray read_retired(Decoder& in) {
  RetiredArray array{.placed = in.number()};
  array.retired = array.placed + in.number();
  const Extent blocks{in.number(), in.number()};
  in.require(array.placed < array.retired && array.retired <= kLargestSize && blocks.bytes > 0 &&
                 std::max(blocks.offset, blocks.bytes) <= kLargestSize / kBlockBytes,
             "a removed array had an impossible place");
  array.space = {blocks.offset * kBlockBytes, blocks.bytes * kBlockBytes};
  if (!in.has_more()) return array;
  array.id = in.number();
  array.data_offset = in.number();
  array.in_place = in.in_place();
  return array;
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

std::vector<ObjectEntry> read_entries(Decoder& in, Catalog& catalog,
                                      std::vector<RetiredArray>& retired) {
  std::vector<ObjectEntry> objects;
  std::optional<Decoder> last_commit;
  Tag last_tag = Tag::commit;
  while (in.has_more()) {
    const auto tag = in.number<Tag>();
    if (tag == Tag::padding) continue;
    Decoder fields = in.record();
    if (tag == Tag::object) objects.push_back({fields.text(), fields});
    if (tag == Tag::retired) retired.push_back(read_retired(fields));
    if (tag == Tag::commit) last_commit = fields;
    last_tag = tag;
  }
  in.require(last_tag == Tag::commit, "it ends within a commit");
  if (last_commit) {
    catalog.next_array_id = last_commit->number();
    catalog.redo_log.reset();
    if (last_commit->has_more()) catalog.redo_log = last_commit->array("redo log");
  }
  return objects;
}

}  // namespace

std::vector<std::byte> encode_delta(const Delta& delta) {
  Encoder out;
  for (const RetiredArray& array : delta.retired) add_retired(out, array);
  for (const auto& [name, object] : delta.objects) add_object(out, name, object.get());
  return finish_commit(out, delta.catalog);
}

std::vector<std::byte> encode_catalog(const Catalog& catalog,
                                      std::span<const RetiredArray> retired) {
  Encoder out;
  for (const RetiredArray& array : retired) add_retired(out, array);
  for (const auto& [name, object] : catalog.objects()) add_object(out, name, object.get());
  return finish_commit(out, catalog);
}

std::vector<RetiredArray> replay(std::span<const std::byte> bytes, const CatalogSource& source,
                                 Catalog& catalog) {
  Decoder in(bytes, source);
  std::vector<RetiredArray> retired;
  apply_objects(
      source.format_version == 1 ? read_format_1(in, catalog) : read_entries(in, catalog, retired),
      catalog);
  in.require(catalog.redo_log ? catalog.redo_log->in_place == InPlace{} : catalog.pending().empty(),
             "an array is in an impossible state");
  return retired;
}

}  // namespace pmgpu::detail
