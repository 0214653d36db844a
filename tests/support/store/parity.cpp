#include "support/store/parity.hpp"

#include <cstring>

#include "base/checksum/checksum.hpp"
#include "store/format/parity_layout.hpp"

namespace pmgpu::test {
namespace {

// Written from the format's description, and not with ParityLayout.
std::optional<std::uint64_t> first_wrong_parity(const StoredArray& copy) {
  const ArrayRecord& array = copy.record();
  const std::uint64_t capacity = array.blocks_laid_out();
  const std::uint64_t width = std::min<std::uint64_t>(capacity, 65);
  const std::uint64_t stripes = std::max<std::uint64_t>(capacity / 4160, 1);
  const std::uint64_t behind = (array.parity().offset - array.data_offset) / kBlockBytes;
  std::map<std::uint64_t, Page> parity;
  std::set<std::uint64_t> unsealed;
  for (std::uint64_t block = 0; block < array.blocks(); ++block) {
    const std::uint64_t number = (std::min(block / 4160, stripes - 1) * width) +
                                 ((block + (width * behind) - behind) % width);
    const Extent own = copy.blocks_around({block * kBlockBytes, 1});
    Page bytes{};
    copy.medium().read(array.data_offset + own.offset, std::span(bytes).first(own.bytes));
    std::ranges::transform(parity[number], bytes, parity[number].begin(), std::bit_xor());
    if (array.in_place.unsealed.contains(own)) unsealed.insert(number);
  }
  for (const auto& [number, wanted] : parity) {
    Page stored;
    copy.medium().read(array.parity().offset + (number * kBlockBytes), stored);
    if (!array.is_small()) stored[0] = ~stored[0];
    if (stored != wanted && !unsealed.contains(number)) return number;
  }
  return std::nullopt;
}

}  // namespace

Bytes self_checked_blocks(std::uint64_t count, std::uint64_t seed) {
  Bytes bytes = random_bytes(count * kBlockBytes, seed);
  for (std::uint64_t at = 0; at < bytes.size(); at += kBlockBytes) {
    const std::uint32_t sum = crc32c(std::as_bytes(std::span(bytes).subspan(at, kBlockBytes - 4)));
    std::memcpy(&bytes[at + kBlockBytes - 4], &sum, 4);
  }
  return bytes;
}

void invert(Medium& medium, Extent run) {
  std::vector<std::byte> bytes(run.bytes);
  medium.read(run.offset, bytes);
  for (std::byte& byte : bytes) byte = ~byte;
  medium.write(run.offset, bytes);
}

void ruin(const std::function<void(std::uint64_t offset)>& flip, const ArrayRecord& array,
          std::uint64_t offset) {
  flip(array.data_offset + offset);
  if (!array.has_parity) return;
  const std::uint64_t number = array.is_small() ? 0 : ParityLayout(array).parity_at(offset);
  flip(array.parity().offset + (number * kBlockBytes) + (offset % kBlockBytes));
}

testing::AssertionResult has_exact_parity(const Array& array) {
  const StoredArray whole = current_version(array)->with_all_rows();
  for (const StoredArray& copy : whole.each_copy()) {
    if (!copy.record().has_parity)
      return testing::AssertionFailure() << array.name() << " has none";
    if (const auto number = first_wrong_parity(copy))
      return testing::AssertionFailure() << "parity block " << *number << " of " << array.name();
  }
  return testing::AssertionSuccess();
}

}  // namespace pmgpu::test
