#include "graph/build/name_map.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <random>

#include "base/random.hpp"
#include "graph/build/id_map.hpp"
#include "graph/layout.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::uint64_t kFirstWord = 1;

std::uint64_t words_of_record(std::string_view name) {
  return ceil_div(sizeof(NameMap::Record) + name.size(), sizeof(std::uint32_t));
}

/// Looks at eight bytes at a time, for one below a space.
bool may_hold_control_character(std::string_view name) {
  constexpr std::uint64_t kEachByte = 0x0101010101010101;
  if (name.size() < sizeof(std::uint64_t)) {
    return std::ranges::any_of(name, [](unsigned char c) { return c < ' '; });
  }
  std::uint64_t borrows = 0;
  for (std::size_t at = 0; at < name.size(); at += sizeof(std::uint64_t)) {
    std::uint64_t bytes = 0;
    std::memcpy(&bytes, &name[std::min(at, name.size() - sizeof bytes)], sizeof bytes);
    borrows |= (bytes - (' ' * kEachByte)) & ~bytes;
  }
  return (borrows & (0x80 * kEachByte)) != 0;
}

}  // namespace

std::string_view fault_in_vertex_name(std::string_view name) {
  if (name.empty()) return "is empty";
  if (name.size() > 4096) return "is longer than the limit of 4096 bytes";
  if (!may_hold_control_character(name)) return "";
  return name.find_first_of({"\n\r\0", 3}) != name.npos ? "holds a line break or NUL" : "";
}

std::vector<std::string_view> NameList::views() const {
  std::vector<std::string_view> all(size());
  for (std::uint64_t index = 0; index < all.size(); ++index) all[index] = (*this)[index];
  return all;
}

NameMap::NameMap() : seed_(std::random_device()()), slots_(1024), words_(kFirstWord) {}

std::uint64_t NameMap::hash_of(std::string_view name) const {
  return random_at(seed_, std::hash<std::string_view>()(name));
}

NameMap::Record& NameMap::record_at(std::uint64_t word) {
  return reinterpret_cast<Record&>(words_[word]);
}

std::uint64_t NameMap::probe(std::uint64_t at, std::uint64_t hash) const {
  for (;; ++at) {
    at &= slots_.size() - 1;
    if (slots_[at].word() == 0 || slots_[at].may_have(hash)) return at;
  }
}

NameMap::Slot& NameMap::slot_of(std::uint64_t hash, std::string_view name) {
  for (std::uint64_t at = probe(hash, hash);; at = probe(at + 1, hash)) {
    if (slots_[at].word() == 0 || record_at(slots_[at].word()).name() == name) return slots_[at];
  }
}

void NameMap::grow() {
  slots_ = HugeVector<Slot>(2 * slots_.size());
  for (std::uint64_t word = kFirstWord; word < words_.size();) {
    const std::string_view name = record_at(word).name();
    const std::uint64_t hash = hash_of(name);
    slot_of(hash, name) = Slot::of(hash, word);
    word += words_of_record(name);
  }
}

Vertex NameMap::meet(std::uint64_t hash, std::string_view name, unsigned ends) {
  Slot& slot = slot_of(hash, name);
  if (slot.word() == 0) {
    require_vertex_count(size_ + 1);
    const std::uint64_t word = words_.size();
    words_.resize(word + words_of_record(name));
    auto* const record = new (&words_[word])
        Record{static_cast<Vertex>(size_++), 0, static_cast<std::uint32_t>(name.size())};
    std::ranges::copy(name, reinterpret_cast<char*>(record + 1));
    slot = Slot::of(hash, word);
  }
  Record& record = record_at(slot.word());
  count_ends(record.ends, ends);
  if (2 * size_ > slots_.size()) grow();
  return record.number;
}

Vertex NameMap::meet(std::string_view name, unsigned ends) {
  return meet(hash_of(name), name, ends);
}

std::vector<Vertex> NameMap::meet(std::span<const std::string_view> names, unsigned ends) {
  constexpr std::size_t kLead = 16;
  constexpr std::size_t kLineBytes = 64;
  std::vector<std::uint64_t> hashes(names.size() + (2 * kLead));
  for (std::size_t i = 0; i < names.size(); ++i) hashes[i] = hash_of(names[i]);
  std::vector<Vertex> numbers(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    __builtin_prefetch(&slots_[hashes[i + (2 * kLead)] & (slots_.size() - 1)]);
    const std::uint64_t soon = slots_[probe(hashes[i + kLead], hashes[i + kLead])].word();
    __builtin_prefetch(&words_[soon]);
    // Comparing a name loads a whole vector, even past its end.
    __builtin_prefetch(&words_[std::min(soon + (kLineBytes / 4) - 1, words_.size() - 1)]);
    numbers[i] = meet(hashes[i], names[i], ends);
  }
  return numbers;
}

std::vector<const NameMap::Record*> NameMap::take_records() {
  slots_ = HugeVector<Slot>();
  std::vector<const Record*> records(size_);
  std::uint64_t word = kFirstWord;
  for (const Record*& record : records) {
    record = &record_at(word);
    word += words_of_record(record->name());
  }
  return records;
}

}  // namespace pmgpu::detail
