#include "store/logs/log_layout.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include <pmgpu/log.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/commit/changes.hpp"
#include "store/format/formatting.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::uint32_t kLogLayoutVersion = 1;
constexpr const char* kLogId = "pmgpu.id";
constexpr const char* kFirstRecord = "pmgpu.first";
constexpr const char* kSettledEnd = "pmgpu.settled";
constexpr const char* kSoundFrom = "pmgpu.sound_from";

void require_in_log(bool holds, const std::string& name) {
  if (!holds)
    fail(Errc::damaged, "log {} is malformed: its parts do not fit together", quote(name));
}

std::uint64_t record_number_in(std::string_view text, const std::string& name) {
  std::uint64_t number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  require_in_log(parsed.ec == std::errc() && number < kLargestSize, name);
  return number;
}

std::uint64_t record_number_in(const Attributes& all, const char* key, const std::string& name) {
  const auto found = all.find(key);
  return found != all.end() ? record_number_in(found->second, name) : 0;
}

}  // namespace

LogLayout::LogLayout(const std::string& name, const ObjectRecord& log) {
  if (log.layout_version != kLogLayoutVersion) {
    fail(Errc::unsupported_format, "log {} has the newer layout {}; upgrade pmgpu", quote(name),
         log.layout_version);
  }
  first = record_number_in(log.attributes, kFirstRecord, name);
  settled_end = record_number_in(log.attributes, kSettledEnd, name);
  for (const auto& [member, index] : log.arrays) {
    if (!member.ends_with(".index")) continue;
    Segment& segment = segments.emplace_back(record_number_in(member, name));
    const auto data = log.arrays.find(segment.data_member());
    require_in_log(member == segment.index_member() && data != log.arrays.end() &&
                       index.dtype == Dtype::uint64 && index.shape.size() == 2 &&
                       index.shape[0] > 0 && index.shape[1] == 2,
                   name);
    segment.count = index.shape[0];
    segment.data_bytes = data->second.bytes;
    segment.sound_from = record_number_in(index.attributes, kSoundFrom, name);
  }
  std::ranges::sort(segments, {}, &Segment::first);
  std::uint64_t next = segments.empty() ? settled_end : segments.front().first;
  require_in_log(next <= first, name);
  for (const Segment& segment : segments)
    require_in_log(std::exchange(next, segment.end()) == segment.first, name);
  require_in_log(next == settled_end, name);
}

LogKey LogKey::look_up(std::string_view store_name, const Catalog& catalog, std::string_view name) {
  const auto object = find_object(store_name, catalog, name);
  if (!is_log(*object)) {
    fail(Errc::wrong_type, "{} is {}, and no log", quote(name),
         object->kind == Log::kKind ? "a program's own group" : "of kind " + escape(object->kind));
  }
  return {std::string(name), object->attributes.at(kLogId)};
}

std::shared_ptr<const ObjectRecord> LogKey::find_in(const Catalog& catalog) const {
  auto object = catalog.object(name);
  if (object && is_log(*object) && object->attributes.at(kLogId) == id) return object;
  fail(Errc::changed,
       "log {} has been removed, renamed or replaced since this handle was made; look it up again",
       quote(name));
}

bool is_log(const ObjectRecord& object) {
  return object.kind == Log::kKind && object.attributes.contains(kLogId);
}

ObjectRecord empty_log() {
  return {std::string(Log::kKind), kLogLayoutVersion, {{kLogId, std::to_string(draw_id())}}};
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
  fail(Errc::damaged,
       "record {} of log {} is lost: it was damaged before it had parity; read on behind it, or "
       "cut the log off there",
       number, quote(name));
}

}  // namespace pmgpu::detail
