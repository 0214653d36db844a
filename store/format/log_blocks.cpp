#include "store/format/log_blocks.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/checksum/checksum.hpp"

namespace pmgpu::detail {
namespace {

struct LogBlock {
  std::array<std::byte, kBlockBytes - sizeof(std::uint32_t)> bytes{};
  std::uint32_t checksum = 0;
};
constexpr std::uint64_t kPayloadBytes = sizeof(LogBlock::bytes);

std::uint32_t checksum_of(const LogBlock& block, const Superblock& superblock,
                          std::uint64_t number) {
  const std::array place{superblock.log_generation, number};
  return crc32c(block.bytes, crc32c(std::as_bytes(std::span(place)), crc32c(superblock.uuid)));
}

/// A block that cannot be read comes back as zeros.
void read_blocks(Medium& medium, std::uint64_t offset, std::span<LogBlock> blocks) {
  if (try_read(medium, offset, std::as_writable_bytes(blocks))) return;
  for (LogBlock& block : blocks) {
    if (!try_read(medium, offset, std::as_writable_bytes(std::span(&block, 1)))) block = {};
    offset += kBlockBytes;
  }
}

std::optional<StoredLog> read_format_1(Medium& medium, const Superblock& superblock) {
  StoredLog log;
  bool is_found = false;
  for (std::size_t copy = 0; copy < 2; ++copy) {
    std::vector<std::byte> bytes(superblock.catalog_bytes);
    if (try_read(medium, superblock.catalog_offsets[copy], bytes) &&
        crc32c(bytes, crc32c(superblock.uuid)) == superblock.catalog_checksum) {
      log.bytes = std::move(bytes);
      is_found = true;
    } else {
      log.bad_blocks[copy].resize(ceil_div(bytes.size(), kBlockBytes));
      std::iota(log.bad_blocks[copy].begin(), log.bad_blocks[copy].end(), 0);
    }
  }
  return is_found ? std::optional(std::move(log)) : std::nullopt;
}

/// Where a write was lost, a block of a commit that failed may pass for one of the log. If the
/// copies so differ, the `preferred` one is tried.
std::optional<StoredLog> read_format_2(Medium& medium, const Superblock& superblock,
                                       const Superblock* known, std::size_t preferred) {
  const std::uint64_t end = superblock.catalog_bytes / kBlockBytes;
  std::uint64_t number = known != nullptr ? known->catalog_bytes / kBlockBytes : 0;
  StoredLog log;
  log.bytes.reserve((end - number + 1) * kPayloadBytes);
  for (std::array<std::vector<LogBlock>, 2> copies; number < end;) {
    for (std::size_t copy = 0; copy < 2; ++copy) {
      copies[copy].resize(std::min<std::uint64_t>(end - number, 128));
      read_blocks(medium, superblock.catalog_offsets[copy] + (number * kBlockBytes), copies[copy]);
    }
    for (std::size_t i = 0; i < copies[0].size(); ++i, ++number) {
      const LogBlock* sound = nullptr;
      for (const std::size_t copy : {preferred, 1 - preferred}) {
        const LogBlock& block = copies[copy][i];
        if (block.checksum != checksum_of(block, superblock, number) ||
            (sound != nullptr && sound->checksum != block.checksum)) {
          log.bad_blocks[copy].push_back(number);
        } else {
          sound = &block;
        }
      }
      if (sound == nullptr) return std::nullopt;
      log.bytes.insert(log.bytes.end(), sound->bytes.begin(), sound->bytes.end());
    }
  }
  const std::uint32_t before = known != nullptr ? known->catalog_checksum : crc32c(superblock.uuid);
  if (crc32c(log.bytes, before) != superblock.catalog_checksum) return std::nullopt;
  std::ranges::copy(superblock.log_tail(), std::back_inserter(log.bytes));
  return log;
}

}  // namespace

std::uint64_t log_block_bytes(std::uint64_t log_bytes) {
  // A rest that is too long for the tail is padded to a block.
  const bool is_padded = log_bytes % kPayloadBytes > sizeof(Superblock::tail);
  return ((log_bytes / kPayloadBytes) + (is_padded ? 1 : 0)) * kBlockBytes;
}

void begin_log_at(std::array<std::uint64_t, 2> offsets, std::uint64_t capacity,
                  Superblock& superblock) {
  superblock.version = kFormatVersion;
  superblock.catalog_offsets = offsets;
  superblock.catalog_capacity = capacity;
  superblock.log_generation = superblock.generation;
  superblock.catalog_bytes = 0;
  superblock.catalog_checksum = crc32c(superblock.uuid);
  superblock.tail_bytes = 0;
}

bool log_has_room(const Superblock& superblock, std::uint64_t bytes) {
  // Neither a namespace that is being formatted has a log, nor one of format 1.
  return superblock.catalog_capacity > 0 &&
         superblock.catalog_bytes + log_block_bytes(superblock.tail_bytes + bytes) <=
             superblock.catalog_capacity;
}

void append_to_log(Medium& medium, std::span<const std::byte> entries, Superblock& superblock) {
  std::vector<std::byte> bytes(superblock.log_tail().begin(), superblock.log_tail().end());
  bytes.insert(bytes.end(), entries.begin(), entries.end());
  std::span<const std::byte> rest = bytes;
  std::vector<LogBlock> blocks(log_block_bytes(bytes.size()) / kBlockBytes);
  std::uint32_t checksum = superblock.catalog_checksum;
  for (std::uint64_t number = superblock.catalog_bytes / kBlockBytes; LogBlock & block : blocks) {
    const std::size_t count = std::min(rest.size(), block.bytes.size());
    std::memcpy(block.bytes.data(), rest.data(), count);
    rest = rest.subspan(count);
    block.checksum = checksum_of(block, superblock, number++);
    checksum = crc32c(block.bytes, checksum);
  }

  const std::span stored = std::as_bytes(std::span(blocks));
  for (const std::uint64_t offset : superblock.catalog_offsets) {
    if (stored.empty()) break;
    // In a sparse or reflinked copy, the room is not yet the file's own.
    medium.reserve({offset + superblock.catalog_bytes, stored.size()});
    medium.write(offset + superblock.catalog_bytes, stored);
  }
  superblock.catalog_bytes += stored.size();
  superblock.catalog_checksum = checksum;
  superblock.tail_bytes = static_cast<std::uint32_t>(rest.size());
  superblock.tail = {};
  std::ranges::copy(rest, superblock.tail.begin());
}

std::optional<StoredLog> read_log(Medium& medium, const Superblock& superblock,
                                  const Superblock* known) {
  if (superblock.version == 1) return read_format_1(medium, superblock);
  auto log = read_format_2(medium, superblock, known, 0);
  return log ? std::move(log) : read_format_2(medium, superblock, known, 1);
}

}  // namespace pmgpu::detail
