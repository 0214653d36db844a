#include "table/storage/dictionary.hpp"

#include <algorithm>
#include <numeric>

namespace pmgpu::detail::tables {

Dictionary Dictionary::read(const Layout& layout, const Segment& segment, std::size_t column,
                            Verify verify) {
  const ColumnEntry& entry = segment.columns[column];
  const std::uint64_t ends_bytes = entry.strings * sizeof(std::uint32_t);
  const std::uint64_t size = segment.data.bytes();
  layout.require(entry.dictionary_offset <= size &&
                     entry.dictionary_bytes <= size - entry.dictionary_offset &&
                     ends_bytes <= entry.dictionary_bytes,
                 segment.index.name());
  Dictionary strings;
  strings.ends_.resize(entry.strings);
  strings.text_.resize(entry.dictionary_bytes - ends_bytes);
  segment.data.read(entry.dictionary_offset, std::as_writable_bytes(std::span(strings.ends_)),
                    verify);
  segment.data.read(entry.dictionary_offset + ends_bytes,
                    std::as_writable_bytes(std::span(strings.text_)), verify);
  bool is_sound = std::is_sorted(strings.ends_.begin(), strings.ends_.end()) &&
                  (entry.strings == 0 || strings.ends_.back() == strings.text_.size());
  for (std::uint32_t i = 1; is_sound && i < entry.strings; ++i)
    is_sound = strings[i - 1] < strings[i];
  layout.require(is_sound, segment.data.name());
  return strings;
}

void Dictionary::push_back(std::string_view text) {
  text_.insert(text_.end(), text.begin(), text.end());
  ends_.push_back(static_cast<std::uint32_t>(text_.size()));
}

void Dictionary::write(const NewArray& data, std::uint64_t offset) const {
  data.write(offset, std::as_bytes(std::span(ends_)));
  data.write(offset + (ends_.size() * sizeof ends_[0]), std::as_bytes(std::span(text_)));
}

std::uint32_t& DictionaryBuilder::slot_for(std::string_view text) {
  for (std::size_t at = std::hash<std::string_view>()(text);; ++at) {
    std::uint32_t& slot = slots_[at & (slots_.size() - 1)];
    if (slot == 0 || strings_[slot - 1] == text) return slot;
  }
}

std::uint32_t DictionaryBuilder::number_of(std::string_view text) {
  std::uint32_t& slot = slot_for(text);
  if (slot != 0) return slot - 1;
  strings_.push_back(text);
  slot = strings_.size();
  if (2 * std::size_t{strings_.size()} > slots_.size()) {
    slots_.assign(2 * slots_.size(), 0);
    for (std::uint32_t number = 0; number < strings_.size(); ++number)
      slot_for(strings_[number]) = number + 1;
  }
  return strings_.size() - 1;
}

Dictionary DictionaryBuilder::sorted(HugeVector<std::uint32_t>& places) const {
  HugeVector<std::uint32_t> order(strings_.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](auto a, auto b) { return strings_[a] < strings_[b]; });
  Dictionary ordered;
  places.resize(order.size());
  for (const std::uint32_t number : order) {
    places[number] = ordered.size();
    ordered.push_back(strings_[number]);
  }
  return ordered;
}

}  // namespace pmgpu::detail::tables
