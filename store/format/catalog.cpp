#include "store/format/catalog.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/format/checksum_table.hpp"
#include "store/format/format.hpp"

namespace pmgpu::detail {
namespace {

class Encoder {
 public:
  template <class T>
  void number(T value) {
    raw(std::as_bytes(std::span(&value, 1)));
  }
  void count(std::size_t value) { number(static_cast<std::uint32_t>(value)); }
  void text(std::string_view value) { sized(std::as_bytes(std::span(value))); }
  void record(const Encoder& fields) { sized(fields.bytes_); }
  void attributes(const Attributes& all) {
    count(all.size());
    for (const auto& [key, value] : all) {
      text(key);
      text(value);
    }
  }
  std::vector<std::byte> take() { return std::move(bytes_); }

 private:
  void raw(std::span<const std::byte> bytes) {
    for (const std::byte byte : bytes) bytes_.push_back(byte);
  }
  void sized(std::span<const std::byte> bytes) {
    count(bytes.size());
    raw(bytes);
  }

  std::vector<std::byte> bytes_;
};

class Decoder {
 public:
  Decoder(std::span<const std::byte> bytes, std::string_view medium_name)
      : rest_(bytes), medium_name_(medium_name) {}

  void require(bool condition, std::string_view otherwise) const {
    if (condition) return;
    fail(Errc::damaged, "the catalog of {} is malformed: {}", quote(medium_name_), otherwise);
  }
  template <class T>
  T number() {
    T value{};
    std::memcpy(&value, raw(sizeof value).data(), sizeof value);
    return value;
  }
  std::uint32_t count() { return number<std::uint32_t>(); }
  std::string text() {
    const auto bytes = raw(count());
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }
  [[nodiscard]] bool has_more() const { return !rest_.empty(); }
  /// Fields that a later version appends to a record are skipped with it.
  Decoder record() { return {raw(count()), medium_name_}; }
  Attributes attributes() {
    Attributes all;
    for (std::uint32_t left = count(); left > 0; --left) {
      std::string key = text();
      all.insert_or_assign(std::move(key), text());
    }
    return all;
  }

 private:
  std::span<const std::byte> raw(std::size_t bytes) {
    require(bytes <= rest_.size(), "a record ends early");
    const auto taken = rest_.first(bytes);
    rest_ = rest_.subspan(bytes);
    return taken;
  }

  std::span<const std::byte> rest_;
  std::string_view medium_name_;
};

Encoder encode_array(const ArrayRecord& array) {
  Encoder out;
  out.number(array.id);
  out.number(array.dtype);
  out.count(array.shape.size());
  for (const std::uint64_t extent : array.shape) out.number(extent);
  out.attributes(array.attributes);
  out.number(array.data_offset);
  for (const std::uint64_t offset : array.table_offsets) out.number(offset);
  out.number(array.in_place.revision);
  out.number(array.in_place.unsealed.offset);
  out.number(array.in_place.unsealed.bytes);
  out.number(array.in_place.log);
  out.number(array.slide);
  out.number(array.in_place.mark);
  out.number(array.in_place.edited);
  return out;
}

InPlace decode_in_place(Decoder& in, const ArrayRecord& array) {
  InPlace state;
  state.revision = in.number<std::uint64_t>();
  state.unsealed.offset = in.number<std::uint64_t>();
  state.unsealed.bytes = in.number<std::uint64_t>();
  state.log = in.number<LogState>();
  in.require(std::max(state.unsealed.offset, state.unsealed.bytes) <= kLargestSize &&
                 state.unsealed == state.unsealed.widened(kBlockBytes) &&
                 array.all_blocks().contains(state.unsealed) && state.log <= LogState::lost,
             "an array is in an impossible state");
  return state;
}

ArrayRecord decode_array(Decoder in) {
  ArrayRecord array;
  array.id = in.number<std::uint64_t>();
  array.dtype = in.number<Dtype>();
  for (std::uint32_t left = in.count(); left > 0; --left) {
    array.shape.push_back(in.number<std::uint64_t>());
  }
  array.attributes = in.attributes();
  array.data_offset = in.number<std::uint64_t>();
  for (std::uint64_t& offset : array.table_offsets) offset = in.number<std::uint64_t>();
  const auto bytes = array_bytes(array.dtype, array.shape);
  in.require(bytes.has_value(), "an array has an impossible type or shape");
  array.bytes = bytes.value_or(0);
  if (in.has_more()) array.in_place = decode_in_place(in, array);
  if (in.has_more()) array.slide = in.number<Slide>();
  if (in.has_more()) {
    array.in_place.mark = in.number<EditMark>();
    array.in_place.edited = in.number<std::uint64_t>();
  }
  in.require(array.in_place.mark <= EditMark::in_doubt, "an array is in an impossible state");
  in.require(
      !array.slide || (array.lies_end_to_end() && array.slide.distance <= array.table_offsets[0] &&
                       array.slide.moved < array.stored_bytes() &&
                       (array.slide.distance | array.slide.moved) % kBlockBytes == 0),
      "an array is in an impossible state");
  return array;
}

void encode_members(Encoder& out, const ArrayRecords& arrays) {
  out.count(arrays.size());
  for (const auto& [member, array] : arrays) {
    out.text(member);
    out.record(encode_array(array));
  }
}

ArrayRecords decode_members(Decoder& in) {
  ArrayRecords arrays;
  for (std::uint32_t left = in.count(); left > 0; --left) {
    std::string member = in.text();
    in.require(arrays.emplace(std::move(member), decode_array(in.record())).second,
               "a group names a member twice");
  }
  return arrays;
}

Encoder encode_object(const ObjectRecord& object) {
  Encoder out;
  out.text(object.kind);
  out.number(object.layout_version);
  out.attributes(object.attributes);
  encode_members(out, object.arrays);
  encode_members(out, object.aside);
  return out;
}

std::shared_ptr<ObjectRecord> decode_object(Decoder in) {
  auto object = std::make_shared<ObjectRecord>();
  object->kind = in.text();
  object->layout_version = in.number<std::uint32_t>();
  object->attributes = in.attributes();
  object->arrays = decode_members(in);
  if (in.has_more()) object->aside = decode_members(in);
  in.require(object->kind != kArrayKind || object->arrays.contains(""), "an array has no data");
  return object;
}

}  // namespace

std::vector<Extent> ArrayRecord::extents() const {
  if (bytes == 0) return {};
  const std::uint64_t table_bytes = checksum_table_bytes(blocks());
  std::vector<Extent> all{{table_offsets[0], table_bytes},
                          {data_offset, blocks() * kBlockBytes},
                          {table_offsets[1], table_bytes}};
  if (slide) all.push_back({table_offsets[0] - slide.distance, slide.distance});
  return all;
}

std::uint64_t ArrayRecord::stored_bytes() const {
  return all_blocks().bytes + (2 * checksum_table_bytes(blocks()));
}

// The data lies between the two tables, which keeps local damage from reaching both.
void ArrayRecord::lay_out_at(std::uint64_t offset) {
  data_offset = offset + checksum_table_bytes(blocks());
  table_offsets = {offset, data_offset + all_blocks().bytes};
}

void ArrayRecord::move_to(Reservation space) {
  lay_out_at(space->offset);
  reservations = {std::move(space)};
}

bool ArrayRecord::lies_end_to_end() const {
  return table_offsets[0] + checksum_table_bytes(blocks()) == data_offset &&
         data_offset + all_blocks().bytes == table_offsets[1];
}

std::pair<const std::string*, const ArrayRecord*> Catalog::find(std::uint64_t id) const {
  for (const auto& [name, object] : objects) {
    const ArrayRecord* const array = object->plain_array();
    if (array != nullptr && array->id == id) return {&name, array};
  }
  return {};
}

std::vector<ArrayKey> Catalog::keys() const {
  std::vector<ArrayKey> all;
  for (const auto& [name, object] : objects) {
    for (const auto& [member, array] : object->arrays) all.push_back({name, member, false});
    for (const auto& [member, array] : object->aside) all.push_back({name, member, true});
  }
  return all;
}

const ArrayRecord& Catalog::at(const ArrayKey& key) const {
  const ObjectRecord& object = *objects.at(key.object);
  return (key.aside ? object.aside : object.arrays).at(key.member);
}

std::optional<std::uint64_t> array_bytes(Dtype dtype, const Shape& shape) {
  std::uint64_t bytes = size_of(dtype);
  if (bytes == 0) return std::nullopt;
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return 0;
  for (const std::uint64_t extent : shape) {
    if (extent > kLargestSize / bytes) return std::nullopt;
    bytes *= extent;
  }
  return bytes;
}

std::string member_label(std::string_view object, std::string_view member) {
  return member.empty() ? std::string(object) : fmt::format("{}/{}", object, member);
}

std::vector<std::byte> encode_catalog(const Catalog& catalog) {
  Encoder out;
  out.number(catalog.next_array_id);
  out.count(catalog.objects.size());
  for (const auto& [name, object] : catalog.objects) {
    out.text(name);
    out.record(encode_object(*object));
  }
  out.count(catalog.redo_log ? 1 : 0);
  if (catalog.redo_log) out.record(encode_array(*catalog.redo_log));
  out.count(catalog.removed.size());
  for (const RemovedArray& array : catalog.removed) out.number(array);
  return out.take();
}

Catalog decode_catalog(std::span<const std::byte> bytes, std::string_view medium_name) {
  Decoder in(bytes, medium_name);
  Catalog catalog;
  catalog.next_array_id = in.number<std::uint64_t>();
  for (std::uint32_t left = in.count(); left > 0; --left) {
    std::string name = in.text();
    in.require(catalog.objects.emplace(std::move(name), decode_object(in.record())).second,
               "it names an object twice");
  }
  if (in.has_more()) {
    if (in.count() != 0) catalog.redo_log = decode_array(in.record());
    for (std::uint32_t left = in.count(); left > 0; --left) {
      catalog.removed.push_back(in.number<RemovedArray>());
    }
  }
  for_each_stored_array(catalog, [&](std::string_view owner, const ArrayRecord& array) {
    if (array.in_place == InPlace{}) return;
    const auto object = catalog.objects.find(owner);
    in.require(object != catalog.objects.end() && object->second->plain_array() == &array &&
                   (array.in_place.log != LogState::pending || catalog.redo_log),
               "an array is in an impossible state");
  });
  return catalog;
}

}  // namespace pmgpu::detail
