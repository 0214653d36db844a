#include "store/format/record_codec.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/format/format.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::string_view kImpossibleState = "an array is in an impossible state";

enum class Extension : std::uint8_t {
  last_sum = 1,
  growth,
  moved,
  history,
  copy_of,
  replicas,
  parity,
  slab
};

bool is_possible_slab(const ArrayRecord& array) {
  return (array.slab.unit == kSlotBytes || array.slab.unit == kBlockBytes) && array.bytes > 0 &&
         array.bytes <= kLongestSlab && array.bytes % kBlockBytes == 0 && array.capacity == 0 &&
         array.in_place == InPlace{.unsealed = array.all_blocks()} && !array.slide;
}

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

void Encoder::blocks(Extent extent) {
  number(extent.offset / kBlockBytes);
  number(extent.bytes / kBlockBytes);
}

void Encoder::extensions(const ArrayRecord& array) {
  const auto add = [&](Extension extension, const auto& fields) {
    number(static_cast<std::uint64_t>(extension));
    record(fields);
  };
  if (const auto sum = array.last_sum) add(Extension::last_sum, [&] { number(*sum); });
  if (array.capacity > 0) {
    add(Extension::growth, [&] {
      number(array.capacity);
      number(array.was_longer ? 1 : 0);
    });
  }
  if (array.appeared != array.placed)
    add(Extension::moved, [&] { number(array.placed - array.appeared); });
  if (!array.history.empty()) {
    add(Extension::history, [&] {
      for (const auto& [revision, touched] : array.history) {
        number(revision);
        blocks(touched);
      }
    });
  }
  if (array.copy_of.id != 0) {
    add(Extension::copy_of, [&] {
      number(array.copy_of.id);
      number(array.copy_of.revision);
    });
  }
  if (array.parity().bytes > 0) add(Extension::parity, [] {});
  if (array.slab) {
    add(Extension::slab, [&] {
      number(array.slab.seed);
      number(array.slab.unit);
    });
  }
  if (array.replicas.empty()) return;
  add(Extension::replicas, [&] {
    for (const auto& [data_offset, table_offsets, placed] : array.replicas) {
      for (const std::uint64_t field : {data_offset, table_offsets[0], table_offsets[1], placed})
        number(field);
    }
  });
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
    const std::size_t start = bytes_.size();
    const InPlace& state = array.in_place;
    const std::array fields{state.revision,
                            state.unsealed.offset,
                            state.unsealed.bytes,
                            static_cast<std::uint64_t>(state.log),
                            static_cast<std::uint64_t>(state.mark),
                            state.edited,
                            array.slide.distance,
                            array.slide.moved};
    for (const std::uint64_t field : fields) number(field);
    extensions(array);
    if (bytes_.size() == start + fields.size() && fields == decltype(fields){})
      bytes_.resize(start);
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
  if (!object.aside.empty() || object.devices.all()) members(object.aside);
  if (!object.devices.all()) return;
  number(object.devices.named.bits);
  number(object.devices.automatic.bits);
}

void Encoder::devices(const DeviceTable& table) {
  for (const auto& entry : table) {
    const DeviceRecord& device = entry.second;
    record([&] {
      number(entry.first);
      number(device.id);
      text(device.path);
      number(static_cast<std::uint64_t>(device.kind));
      number(device.is_volatile ? 1 : 0);
      number(device.size);
      number(device.max_size);
      number(device.joined);
      number(device.left.value_or(CommitId()).generation);
      number(device.left.value_or(CommitId()).stamp);
      number(device.has_got_left ? 1 : 0);
    });
  }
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

Extent Decoder::blocks() {
  const Extent counted{number(), number()};
  constexpr std::uint64_t kMostBlocks = kLargestSize / kBlockBytes;
  require(counted.bytes > 0 && counted.bytes <= kMostBlocks &&
              counted.offset < source_->most_devices * kMostBlocks,
          "a run of blocks is impossible");
  return {counted.offset * kBlockBytes, counted.bytes * kBlockBytes};
}

void Decoder::extension(ArrayRecord& array) {
  const auto kind = number<Extension>();
  Decoder in = record();
  if (kind == Extension::last_sum) array.last_sum = in.number<std::uint32_t>();
  if (kind == Extension::growth) {
    array.capacity = in.number();
    array.was_longer = in.number<bool>();
  }
  if (kind == Extension::moved) array.appeared = array.placed - in.number();
  while (kind == Extension::history && in.has_more())
    array.history.push_back({in.number(), in.blocks()});
  if (kind == Extension::copy_of) array.copy_of = {in.number(), in.number()};
  if (kind == Extension::parity) array.has_parity = true;
  if (kind == Extension::slab) array.slab = {in.number(), in.number()};
  while (kind == Extension::replicas && in.has_more())
    array.replicas.push_back({in.number(), {in.number(), in.number()}, in.number()});
}

ArrayRecord Decoder::array(std::string_view owner) {
  const bool is_format_1 = source_->format_version == 1;
  Decoder in = record();
  ArrayRecord array{.id = in.number(), .dtype = in.number<Dtype>()};
  for (std::uint32_t left = in.count(); left > 0; --left) array.shape.push_back(in.number());
  array.attributes = in.attributes();
  array.data_offset = in.number();
  array.table_offsets = {in.number(), in.number()};
  if (!is_format_1) array.appeared = array.placed = in.number();
  if (in.has_more()) array.in_place = in.in_place();
  if (in.has_more()) array.slide = {in.number(), in.number()};
  if (is_format_1 && in.has_more()) {
    array.in_place.mark = in.number<EditMark>();
    array.in_place.edited = in.number();
  }
  while (!is_format_1 && in.has_more()) in.extension(array);
  const auto bytes = array_bytes(array.dtype, array.shape);
  require(bytes.has_value(), "an array has an impossible type or shape");
  array.bytes = bytes.value_or(0);
  require_possible(array, owner);
  return array;
}

void Decoder::require_possible(const ArrayRecord& array, std::string_view owner) const {
  const Slide& slide = array.slide;
  require(array.blocks_laid_out() > 0 || array.data_offset == 0, kImpossibleState);
  require(array.all_blocks().contains(array.in_place.unsealed) && array.placed < kLargestSize &&
              array.in_place.mark <= EditMark::in_doubt,
          kImpossibleState);
  require(array.appeared <= array.placed && array.capacity <= kLargestSize / kBlockBytes &&
              (array.capacity == 0 || array.capacity >= array.blocks()),
          kImpossibleState);
  require(
      array.is_small()
          ? array.bytes > 0 && array.capacity == 0 && !slide &&
                array.in_place.log == LogState::none && array.in_place.unsealed.bytes == 0 &&
                array.data_offset % kSlotBytes == 0 &&
                array.bytes <= kBlockBytes - (array.data_offset % kBlockBytes)
          : array.last_sum.has_value() == (array.capacity > 0 && array.bytes % kBlockBytes != 0),
      kImpossibleState);
  require(!slide || (array.lies_end_to_end() && slide.distance <= array.table_offsets[0] &&
                     slide.moved < array.stored_bytes() &&
                     (slide.distance | slide.moved) % kBlockBytes == 0),
          kImpossibleState);
  require(array.replicas.empty() || (!slide && !array.is_small() && array.blocks_laid_out() > 0 &&
                                     array.devices().count() == std::ssize(array.replicas) + 1),
          kImpossibleState);
  const auto require_on_one_device = [&](const ArrayRecord& copy) {
    require(copy.appeared <= copy.placed && copy.placed < kLargestSize, kImpossibleState);
    for (const Extent extent : copy.extents()) {
      require_inside(extent, owner);
      require(device_of(extent.offset) == copy.device(), kImpossibleState);
    }
  };
  require_on_one_device(array);
  for (const Replica& replica : array.replicas) {
    ArrayRecord copy = array;
    copy.lead_with(device_of(replica.data_offset));
    require_on_one_device(copy);
  }
}

void Decoder::require_inside(Extent extent, std::string_view owner) const {
  const auto [offset, bytes] = extent_in_device(extent);
  const std::uint64_t size = source_->namespace_bytes;
  if (device_of(extent.offset) >= source_->most_devices || offset < kHeaderBytes || offset > size ||
      bytes > size - offset || offset % kBlockBytes != 0)
    refuse(fmt::format("{} is misplaced, or lies outside it", quote(owner)));
}

DeviceMask Decoder::device_mask() {
  const DeviceMask mask{number<std::uint16_t>()};
  require(!(mask - DeviceMask::all()), "it names a device that cannot be");
  return mask;
}

DeviceTable Decoder::devices() {
  DeviceTable table;
  while (has_more()) {
    Decoder in = record();
    const auto number = in.number<unsigned>();
    DeviceRecord device{in.number(),
                        std::string(in.text()),
                        in.number<MediumKind>(),
                        in.number<bool>(),
                        in.number(),
                        in.number(),
                        in.number()};
    if (const CommitId left{in.number(), in.number()}; left.generation != 0) device.left = left;
    device.has_got_left = in.number<bool>();
    require(number < source_->most_devices &&
                std::max(device.size, device.max_size) <= kLargestSize &&
                table.emplace(number, std::move(device)).second,
            "it names a device that cannot be");
  }
  return table;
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
  if (has_more() && source_->most_devices > 1) object->devices = {device_mask(), device_mask()};
  require(object->kind != kArrayKind || object->arrays.contains(""), "an array has no data");
  for_each_array(*object, [&](const ArrayRecord& array) {
    const bool is_fixed = array.in_place == InPlace{} && !array.last_sum && array.capacity == 0;
    require(array.slab ? &array == object->slab() && is_possible_slab(array)
                       : is_fixed || &array == object->plain_array(),
            kImpossibleState);
  });
  return object;
}

}  // namespace pmgpu::detail
