#include "store/format/record_codec.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/format/format.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::string_view kImpossibleState = "an array is in an impossible state";

}  // namespace

void Encoder::insert_number(std::size_t at, std::uint64_t value) {
  const auto insert = [&](std::uint64_t byte) {
    bytes_.insert(bytes_.begin() + static_cast<std::ptrdiff_t>(at++), static_cast<std::byte>(byte));
  };
  for (; value >= 0x80; value >>= 7U) insert(value | 0x80U);
  insert(value);
}

void Encoder::text(std::string_view value) {
  number(value.size());
  std::ranges::copy(std::as_bytes(std::span(value)), std::back_inserter(bytes_));
}

void Encoder::attributes(const Attributes& all) {
  number(all.size());
  for (const auto& [key, value] : all) {
    text(key);
    text(value);
  }
}

void Encoder::in_place(const InPlace& state) {
  for (const std::uint64_t field : {state.revision, state.unsealed.offset, state.unsealed.bytes,
                                    static_cast<std::uint64_t>(state.log),
                                    static_cast<std::uint64_t>(state.mark), state.edited}) {
    number(field);
  }
}

void Encoder::array(const ArrayRecord& array) {
  record([&] {
    number(array.id);
    number(static_cast<std::uint64_t>(array.dtype));
    number(array.shape.size());
    for (const std::uint64_t extent : array.shape) number(extent);
    attributes(array.attributes);
    number(array.data_offset);
    for (const std::uint64_t offset : array.table_offsets) number(offset);
    number(array.placed);
    if (array.in_place == InPlace{} && !array.slide) return;
    in_place(array.in_place);
    number(array.slide.distance);
    number(array.slide.moved);
  });
}

void Encoder::members(const ArrayRecords& arrays) {
  number(arrays.size());
  for (const auto& [member, each] : arrays) {
    text(member);
    array(each);
  }
}

void Encoder::object(const ObjectRecord& object) {
  text(object.kind);
  number(object.layout_version);
  attributes(object.attributes);
  members(object.arrays);
  if (!object.aside.empty()) members(object.aside);
}

void Decoder::refuse(std::string_view fault) const {
  fail(Errc::damaged, "the catalog of {} is malformed: {}", quote(source_->medium_name), fault);
}

std::span<const std::byte> Decoder::raw(std::size_t bytes) {
  require(bytes <= rest_.size(), "a record ends early");
  const auto taken = rest_.first(bytes);
  rest_ = rest_.subspan(bytes);
  return taken;
}

std::uint64_t Decoder::varint() {
  std::uint64_t value = 0;
  for (unsigned shift = 0;; shift += 7) {
    const auto byte = std::to_integer<std::uint64_t>(raw(1)[0]);
    require(shift < 63 || byte <= 1, "a number is too large");
    value |= (byte & 0x7FU) << shift;
    if (byte < 0x80) return value;
  }
}

std::string_view Decoder::text() {
  const auto bytes = raw(count());
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

Attributes Decoder::attributes() {
  Attributes all;
  for (std::uint32_t left = count(); left > 0; --left) {
    std::string key(text());
    all.insert_or_assign(std::move(key), std::string(text()));
  }
  return all;
}

InPlace Decoder::in_place() {
  InPlace state{.revision = number(), .unsealed = {number(), number()}, .log = number<LogState>()};
  // Format 1 has these behind the slide.
  if (source_->format_version > 1) {
    state.mark = number<EditMark>();
    state.edited = number();
  }
  require(std::max(state.unsealed.offset, state.unsealed.bytes) <= kLargestSize &&
              state.unsealed == state.unsealed.widened(kBlockBytes) && state.log <= LogState::lost,
          kImpossibleState);
  return state;
}

ArrayRecord Decoder::array(std::string_view owner) {
  const bool is_format_1 = source_->format_version == 1;
  Decoder in = record();
  ArrayRecord array{.id = in.number(), .dtype = in.number<Dtype>()};
  for (std::uint32_t left = in.count(); left > 0; --left) array.shape.push_back(in.number());
  array.attributes = in.attributes();
  array.data_offset = in.number();
  array.table_offsets = {in.number(), in.number()};
  if (!is_format_1) array.placed = in.number();
  if (in.has_more()) array.in_place = in.in_place();
  if (in.has_more()) array.slide = {in.number(), in.number()};
  if (is_format_1 && in.has_more()) {
    array.in_place.mark = in.number<EditMark>();
    array.in_place.edited = in.number();
  }
  const auto bytes = array_bytes(array.dtype, array.shape);
  require(bytes.has_value(), "an array has an impossible type or shape");
  array.bytes = bytes.value_or(0);
  require_possible(array, owner);
  return array;
}

void Decoder::require_possible(const ArrayRecord& array, std::string_view owner) const {
  const Slide& slide = array.slide;
  require(array.all_blocks().contains(array.in_place.unsealed) && array.placed < kLargestSize &&
              array.in_place.mark <= EditMark::in_doubt,
          kImpossibleState);
  require(!slide || (array.lies_end_to_end() && slide.distance <= array.table_offsets[0] &&
                     slide.moved < array.stored_bytes() &&
                     (slide.distance | slide.moved) % kBlockBytes == 0),
          kImpossibleState);
  const std::uint64_t size = source_->namespace_bytes;
  for (const auto [offset, bytes] : array.extents()) {
    if (offset < kHeaderBytes || offset > size || bytes > size - offset ||
        offset % kBlockBytes != 0) {
      refuse(fmt::format("{} is misplaced, or lies outside it", quote(owner)));
    }
  }
}

ArrayRecords Decoder::members(std::string_view owner) {
  ArrayRecords arrays;
  for (std::uint32_t left = count(); left > 0; --left) {
    const std::string_view member = text();
    require(arrays.emplace(member, array(owner)).second, "a group names a member twice");
  }
  return arrays;
}

std::shared_ptr<ObjectRecord> Decoder::object(std::string_view name) {
  auto object = std::make_shared<ObjectRecord>();
  object->kind = text();
  object->layout_version = number<std::uint32_t>();
  object->attributes = attributes();
  object->arrays = members(name);
  if (has_more()) object->aside = members(name);
  require(object->kind != kArrayKind || object->arrays.contains(""), "an array has no data");
  for_each_array(*object, [&](const ArrayRecord& array) {
    require(array.in_place == InPlace{} || &array == object->plain_array(), kImpossibleState);
  });
  return object;
}

}  // namespace pmgpu::detail
