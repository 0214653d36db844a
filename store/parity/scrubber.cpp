#include "store/parity/scrubber.hpp"

#include <map>

#include "base/checksum/checksum.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/interruption.hpp"
#include "store/parity/healing.hpp"
#include "store/parity/rebuilding.hpp"

namespace pmgpu::detail {
namespace {

std::string describe_blocks(const std::string& name, std::size_t count, std::string_view verb,
                            std::string_view outcome) {
  if (count == 0) return "";
  return fmt::format("array {} {} {} damaged block{}, which {}", quote(name), verb, count,
                     count == 1 ? "" : "s", outcome);
}

}  // namespace

void Scrubber::found(const StoredArray& copy, std::uint64_t offset,
                     std::span<const std::byte> bytes) {
  const ArrayRecord& record = copy.record();
  const bool may_write =
      repair_ == Repair::yes && !record.slide && record.in_place.log == LogState::none;
  (may_write && overwrite_damage(copy, offset, bytes) ? healed_ : left_).insert(offset);
}

void Scrubber::look_at_damage(const StoredArray& array, const StoredArray& copy, Extent blocks) {
  const std::vector<std::uint64_t> damaged = find_damage(copy, blocks);
  // Wide damage would otherwise cost a column's reads for each of its blocks.
  const ParityLayout layout(copy.record());
  std::map<std::uint64_t, unsigned> in_column;
  for (const std::uint64_t offset : damaged) ++in_column[layout.parity_at(offset)];
  std::optional<std::uint64_t> first_lost;
  for (const std::uint64_t offset : damaged) {
    poll_interruption();
    std::array<std::uint32_t, 1> sum{};
    const bool has_hope =
        copy.table().read(offset / kBlockBytes, sum) &&
        (in_column[layout.parity_at(offset)] == 1 || !array.record().replicas.empty());
    if (const auto page = has_hope ? rebuild_block(array, offset) : std::nullopt) {
      found(copy, copy.record().data_offset + offset,
            std::span(*page).first(copy.blocks_around({offset, 1}).bytes));
    } else if (!first_lost) {
      first_lost = offset;
    }
  }
  if (first_lost) require_sound_block(copy, *first_lost);
}

void Scrubber::check_twin(const StoredArray& array, const StoredArray& copy) {
  const ArrayRecord& record = copy.record();
  Page page;
  const auto twin = std::span(page).first(record.bytes);
  if (try_read(copy.medium(), record.parity().offset, twin) && crc32c(twin) == record.last_sum)
    return;
  if (const auto whole = rebuild_block(array, 0))
    found(copy, record.parity().offset, std::span(*whole).first(record.bytes));
}

void Scrubber::check_parity(const StoredArray& array, const StoredArray& copy,
                            std::uint64_t stripe) {
  const StoredArray whole = copy.with_all_rows();
  const ParityLayout layout(whole.record());
  const std::uint64_t first = stripe * layout.width();
  Columns columns;
  for (std::uint64_t column = 0; column < layout.width(); ++column)
    columns[column] = layout.counts(first + column);
  std::vector<std::uint64_t> unsound;
  read_parity(whole, stripe, columns, [&](std::uint64_t column, const Page*, bool is_sound) {
    if (!is_sound) unsound.push_back(first + column);
  });
  if (unsound.empty()) return;
  copy.reading({}, Verify::yes, [] {});  // it throws if a change in place is the cause
  if (is_outgrown(whole)) return;
  for (const std::uint64_t number : unsound) {
    // Otherwise a member is lost, which is the greater news.
    if (const auto parity = compute_parity(array.with_all_rows(), number))
      found(whole, whole.record().parity().offset + (number * kBlockBytes), *parity);
  }
}

void Scrubber::check_old_tables(const StoredArray& copy, bool has_live_array) {
  const ChecksumTable table = copy.table();
  for (const ChecksumTable::BadPage page : table.find_bad_pages()) {
    const std::uint64_t offset = table.offset_of(page);
    if (TablePage twin;
        (!has_live_array || copy.location_of(offset) != offset) && table.read_twin(page, twin))
      found(copy, offset, std::as_bytes(std::span(&twin, 1)));
  }
}

void Scrubber::check_data(const StoredArray& array, const StoredArray& copy, Extent blocks,
                          std::set<std::uint64_t>& stripes) {
  const StoredArray stored = copy.as_stored();
  stored.reading({}, Verify::yes, [&] {
    try {
      stored.expect_to_verify(blocks);
      stored.scan(blocks, Verify::yes);
    } catch (const Error& error) {
      if (!array.may_mend(error)) throw;
      look_at_damage(array, stored, blocks);
    }
  });
  const ArrayRecord& record = copy.record();
  if (!record.has_parity) return;
  if (record.is_small()) return check_twin(array, stored);
  ParityLayout(record).for_each_stripe(
      blocks, [&](std::uint64_t stripe, Extent) { stripes.insert(stripe); });
}

void Scrubber::check(const StoredArray& array, const StoredArray& copy, Extent blocks) {
  std::set<std::uint64_t> stripes;
  check_data(array, copy, blocks, stripes);
  for (const std::uint64_t stripe : stripes) check_parity(array, copy, stripe);
}

std::string Scrubber::describe_left(const std::string& name) const {
  return describe_blocks(
      name, left_.size(), "has",
      repair_ == Repair::yes ? "can be rebuilt, but not written" : "can be rebuilt");
}

std::string Scrubber::describe_healed(const std::string& name) const {
  return describe_blocks(name, healed_.size(), "had", "could be rebuilt");
}

void Scrubber::conclude(const std::string& name, CheckReport& report,
                        const std::string& prefix) const {
  if (!healed_.empty()) report.repaired.push_back(prefix + describe_healed(name));
  if (!left_.empty()) report.problems.push_back(prefix + describe_left(name));
}

}  // namespace pmgpu::detail
