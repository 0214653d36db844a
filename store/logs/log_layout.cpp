#include "store/logs/log_layout.hpp"

#include <charconv>

#include <pmgpu/keyed_store.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/commit/changes.hpp"
#include "store/format/formatting.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::uint32_t kLogLayoutVersion = 1;
constexpr const char* kLogId = "pmgpu.id";
constexpr const char* kOriginalId = "pmgpu.copy_of";
constexpr const char* kRewinds = "pmgpu.rewinds";
constexpr const char* kFirstRecord = "pmgpu.first";
constexpr const char* kSettledEnd = "pmgpu.settled";
constexpr const char* kSoundFrom = "pmgpu.sound_from";

void require_in_log(bool holds, const std::string& name) {
  if (!holds) fail(Errc::damaged, "{} is malformed: its parts do not fit together", quote(name));
}

std::uint64_t leading_number(std::string_view text, const std::string& name) {
  std::uint64_t number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  require_in_log(parsed.ec == std::errc() && number < kLargestSize, name);
  return number;
}

Segment segment_in(const std::string& name, const ObjectRecord& log, const std::string& member) {
  Segment segment{leading_number(member, name)};
  const ArrayRecord& index = log.arrays.at(member);
  const auto data = log.arrays.find(segment.data_member());
  require_in_log(member == segment.index_member() && data != log.arrays.end() &&
                     index.dtype == Dtype::uint64 && index.shape.size() == 2 &&
                     index.shape[0] > 0 && index.shape[1] == 2,
                 name);
  segment.count = index.shape[0];
  segment.data_bytes = data->second.bytes;
  segment.sound_from = number_in(index.attributes, kSoundFrom, name);
  return segment;
}

}  // namespace

std::uint64_t number_in(const Attributes& attributes, const char* key, const std::string& name) {
  const auto found = attributes.find(key);
  return found != attributes.end() ? leading_number(found->second, name) : 0;
}

LogLayout::LogLayout(const std::string& name, const ObjectRecord& log) {
  if (log.layout_version != kLogLayoutVersion) {
    fail(Errc::unsupported_format, "{} has the newer layout {}; upgrade pmgpu", quote(name),
         log.layout_version);
  }
  first = number_in(log.attributes, kFirstRecord, name);
  rewinds = number_in(log.attributes, kRewinds, name);
  settled_end = number_in(log.attributes, kSettledEnd, name);
  for (const auto& [member, array] : log.arrays) {
    if (member.ends_with(".index")) segments.push_back(segment_in(name, log, member));
  }
  std::ranges::sort(segments, {}, &Segment::first);
  std::uint64_t next = 0;
  std::uint64_t bytes = 0;
  for (const Segment& segment : segments) {
    require_in_log(segment.first >= next && segment.first <= std::max(next, first), name);
    next = segment.end();
    bytes += segment.bytes();
  }
  require_in_log(settled_end >= next && settled_end <= std::max(next, first), name);

  // They grow with the log, since every commit to that lists them all. Those of a keyed store are
  // cleaned in memory, and within its capacity.
  const std::uint64_t capacity = number_in(log.attributes, kCapacity, name);
  longest_segment = capacity != 0 ? capacity / 32 : std::max<std::uint64_t>(64_MiB, bytes / 64);
  if (log.kind == KeyedStore::kKind)
    longest_segment = std::clamp<std::uint64_t>(longest_segment, 64_KiB, 256_MiB);
}

const Segment& LogLayout::segment_of(const std::string& name, std::uint64_t number) const {
  const auto segment = std::ranges::upper_bound(segments, number, {}, &Segment::end);
  require_in_log(segment != segments.end() && segment->first <= number, name);
  return *segment;
}

bool LogLayout::has_all_from(std::uint64_t number) const {
  std::uint64_t start = settled_end;
  for (auto segment = segments.rbegin();
       start > number && segment != segments.rend() && segment->end() == start; ++segment) {
    start = segment->first;
  }
  return start <= number;
}

LogKey LogKey::look_up(std::string_view store_name, const Catalog& catalog, std::string_view name,
                       std::string_view kind) {
  const auto object = find_object(store_name, catalog, name);
  if (!is_log(*object) || object->kind != kind) {
    fail(Errc::wrong_type, "{} is {}, and no {}", quote(name),
         object->kind == kind ? "a program's own group" : "of kind " + escape(object->kind), kind);
  }
  return {std::string(name), object->attributes.at(kLogId)};
}

std::shared_ptr<const ObjectRecord> LogKey::find_in(const Catalog& catalog) const {
  auto object = catalog.object(name);
  if (object && is_log(*object) && object->attributes.at(kLogId) == id) return object;
  fail(Errc::changed,
       "{} has been removed, renamed, replaced or restored since this handle was made; look it up "
       "again",
       quote(name));
}

bool is_log(const ObjectRecord& object) {
  return (object.kind == Log::kKind || object.kind == KeyedStore::kKind) &&
         object.attributes.contains(kLogId);
}

ObjectRecord empty_log(std::string_view kind) {
  return {std::string(kind), kLogLayoutVersion, {{kLogId, std::to_string(draw_id())}}};
}

void disown_handles(ObjectRecord& object) {
  if (is_log(object)) object.attributes[kLogId] = std::to_string(draw_id());
}

void identify_copy(ObjectRecord& copy, const ObjectRecord* earlier) {
  if (!is_log(copy)) return;
  const std::string original = copy.attributes[kOriginalId] = copy.attributes[kLogId];
  disown_handles(copy);
  if (earlier == nullptr || !is_log(*earlier)) return;
  const auto copied = earlier->attributes.find(kOriginalId);
  if (copied != earlier->attributes.end() && copied->second == original)
    copy.attributes[kLogId] = earlier->attributes.at(kLogId);
}

Attributes attributes_to_compare(const ObjectRecord& object) {
  Attributes attributes = object.attributes;
  if (!is_log(object)) return attributes;
  attributes.erase(kLogId);
  attributes.erase(kOriginalId);
  return attributes;
}

void count_rewind(const std::string& name, ObjectRecord& log) {
  log.attributes[kRewinds] = std::to_string(number_in(log.attributes, kRewinds, name) + 1);
}

void set_first_record(ObjectRecord& log, std::uint64_t first) {
  log.attributes[kFirstRecord] = std::to_string(first);
}

void set_settled_end(ObjectRecord& log, std::uint64_t end) {
  log.attributes[kSettledEnd] = std::to_string(end);
}

Attributes attributes_of(const Segment& segment) {
  if (segment.sound_from == 0) return {};
  return {{kSoundFrom, std::to_string(segment.sound_from)}};
}

void fail_lost_record(const std::string& name, std::uint64_t number) {
  fail(Errc::damaged, "record {} of {} is lost: it was damaged before it had parity", number,
       quote(name));
}

}  // namespace pmgpu::detail
