#include "store/keyed/keyed_layout.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

constexpr const char* kIsCache = "pmgpu.cache";
constexpr const char* kHashSeed = "pmgpu.seed";

}  // namespace

KeyedSettings KeyedSettings::of(const std::string& name, const ObjectRecord& object) {
  return {number_in(object.attributes, kCapacity, name),
          number_in(object.attributes, kIsCache, name) != 0,
          number_in(object.attributes, kHashSeed, name)};
}

void KeyedSettings::store_in(ObjectRecord& object) const {
  object.attributes[kCapacity] = std::to_string(capacity);
  object.attributes[kIsCache] = is_cache ? "1" : "0";
  object.attributes[kHashSeed] = std::to_string(seed);
}

Hash128 KeyedSettings::hash(std::string_view key) const {
  return siphash({seed, 0}, {key.data(), key.size()});
}

Hash128 KeyedSettings::hash_of(const RecordHead& head) const {
  const ByteView key{head.key.data(), head.key.size()};
  return head.operation == Operation::erase ? Hash128{word_of(key, 0), word_of(key, 1)}
                                            : hash(head.key);
}

void require_valid_key(std::string_view key) {
  if (key.size() <= KeyedStore::kLongestKey) return;
  fail(Errc::invalid_argument, "a key of {} bytes is past the limit of {}", key.size(),
       KeyedStore::kLongestKey);
}

RecordHead RecordHead::decode(const std::string& name, RecordView start) {
  keyed::Head head;
  if (start.size() >= sizeof head) head = keyed::Head::of(word_of({start.data(), start.size()}, 0));
  if (!head.fits(start.size())) {
    fail(Errc::damaged, "{} is malformed: a record has no key", quote(name));
  }
  return {head.operation,
          {reinterpret_cast<const char*>(start.data()) + sizeof head, head.key_bytes}};
}

void KeyedRecords::add(RecordHead head, RecordView value) {
  const keyed::Head stored{head.operation, static_cast<std::uint32_t>(head.key.size())};
  heads_.add({std::as_bytes(std::span(&stored, 1)), std::as_bytes(std::span(head.key))});
  heads_.index.back().bytes = RecordHead::bytes_for(head.key);
  values_.push_back(value);
}

void KeyedRecords::add_erasure(const Hash128& hash) {
  add({Operation::erase, {reinterpret_cast<const char*>(&hash), sizeof hash}}, {});
}

std::vector<NewRecord> KeyedRecords::records() const {
  std::vector<NewRecord> all(values_.size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = {heads_.at(i), values_[i]};
  return all;
}

}  // namespace pmgpu::detail
