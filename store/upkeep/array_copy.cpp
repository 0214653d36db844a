#include "store/upkeep/array_copy.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "store/format/checksum_table.hpp"
#include "store/parity/parity_builder.hpp"

namespace pmgpu::detail {
namespace {

/// Whole pages of a checksum table.
constexpr std::uint64_t kCopyStepBytes = 64 * kSumsPerPage * kBlockBytes;

using UseShare = std::function<void(const StoredArray::Share&)>;

/// `use` must throw no Error, which would pass for the source's.
void scan_verified(const StoredArray& source, Extent blocks, const UseShare& use) {
  try {
    source.reading({}, Verify::yes, [&] {
      source.expect_to_verify(blocks);
      source.scan(blocks, Verify::yes, use);
    });
  } catch (const Error& error) {
    throw UnreadableArray(error);
  }
}

void for_each_step(const ArrayRecord& array, const CountBytes& count,
                   const std::function<void(Extent blocks)>& work) {
  for (std::uint64_t at = 0; at < array.bytes; at += kCopyStepBytes) {
    work(array.all_blocks().overlap({at, kCopyStepBytes}));
    if (count) count(std::min(kCopyStepBytes, array.bytes - at));
  }
}

}  // namespace

void verify_array(const StoredArray& source, const CountBytes& count) {
  for_each_step(source.record(), count, [&](Extent blocks) { scan_verified(source, blocks, {}); });
}

void copy_array(const StoredArray& source, Store& store, ArrayRecord& target,
                const CountBytes& count) {
  ParityBuilder parity(store, target);
  for_each_step(target, count, [&](Extent blocks) {
    std::vector<std::uint32_t> sums(blocks.bytes / kBlockBytes);
    FailStop writing;
    const auto write = [&](const StoredArray::Share& share) {
      std::copy(share.sums.begin(), share.sums.end(),
                &sums[(share.own.offset - blocks.offset) / kBlockBytes]);
      // What follows the array in its last block is older data, and no part of the copy.
      const auto padding = share.blocks.subspan(share.own.bytes);
      std::fill(padding.begin(), padding.end(), std::byte{});
      try {
        store.for_each_present_copy(target, [&](Medium& medium, const ArrayRecord& copy) {
          naming_place(source.name(), copy, share.own.offset, [&] {
            medium.write_bulk(
                std::array{IoPiece{copy.data_offset + share.own.offset, share.blocks}});
          });
        });
        parity.add(share.own.offset, share.blocks);
      } catch (const Error& error) {
        writing.fail_for_good(error);
      }
    };
    scan_verified(source, blocks, write);
    if (const Error* const error = writing.cause()) throw Error(*error);
    store.for_each_present_copy(target, [&](Medium& medium, const ArrayRecord& copy) {
      ChecksumTable(medium, store.uuid(), copy)
          .write(sums, blocks.offset / kBlockBytes / kSumsPerPage);
    });
    target.keep_last_sum(sums.back());
  });
  parity.finish();
}

void copy_small_array(const StoredArray& source, Store& store, ArrayRecord& target) {
  const std::uint32_t sum = source.record().last_sum.value_or(0);
  Page block{};
  read_small_for_copy(source, std::span(block).first(target.bytes));
  store.for_each_present_copy(target, [&](Medium& medium, const ArrayRecord& copy) {
    medium.write(copy.data_offset, block);
    ChecksumTable(medium, store.uuid(), copy).write({&sum, 1});
  });
  ParityBuilder(store, target).add(0, block);
  target.keep_last_sum(sum);
}

void read_for_copy(const StoredArray& source, std::uint64_t offset, std::span<std::byte> out,
                   Verify verify) {
  try {
    source.read(offset, out, verify);
  } catch (const Error& error) {
    throw UnreadableArray(error);
  }
}

void read_small_for_copy(const StoredArray& source, std::span<std::byte> out) {
  try {
    read_for_copy(source, 0, out);
  } catch (const UnreadableArray& error) {
    if (!is_damage(error.code())) throw;
    read_for_copy(source, 0, out, Verify::no);
  }
}

}  // namespace pmgpu::detail
