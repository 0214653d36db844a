// Blocks that carry a CRC32C of their own differ in ways that their checksums do not show. So a
// checksum is only the last guard here: parity is used just with the members that it was made of.

#include "store/parity/rebuilding.hpp"

#include <algorithm>

#include "base/checksum/checksum.hpp"
#include "base/checksum/exclusive_or.hpp"
#include "base/error.hpp"
#include "base/threads/parallel.hpp"

namespace pmgpu::detail {
namespace {

std::span<std::byte> own_part(const StoredArray& array, std::uint64_t offset, Page& page) {
  return std::span(page).first(array.blocks_around({offset, 1}).bytes);
}

std::vector<std::uint64_t> read_what_can_be(const StoredArray& copy, std::uint64_t offset,
                                            std::span<std::byte> out) {
  const std::uint64_t start = copy.record().data_offset + offset;
  std::vector<std::uint64_t> unreadable;
  if (try_read(copy.medium(), start, out, &Medium::read_uncached)) return unreadable;
  for (std::uint64_t at = 0; at < out.size(); at += kBlockBytes) {
    if (!try_read(copy.medium(), start + at,
                  out.subspan(at, std::min(kBlockBytes, out.size() - at)), &Medium::read_uncached))
      unreadable.push_back(offset + at);
  }
  return unreadable;
}

void add_failing_blocks(const StoredArray& copy, Extent rest, std::span<const std::byte> bytes,
                        std::vector<std::uint64_t>& damaged) {
  std::vector<std::uint32_t> sums(ceil_div(rest.bytes, kBlockBytes));
  checksum_blocks(bytes, sums);
  const auto judge = [&, start = rest.offset](Extent blocks) {
    const ReadStatus status =
        copy.judge(blocks, std::span(sums).subspan((blocks.offset - start) / kBlockBytes));
    if (status.kind == ReadStatus::Kind::changed) copy.require(status);
    return status;
  };
  while (rest.bytes > 0) {
    const ReadStatus status = judge(rest);
    if (status.kind == ReadStatus::Kind::good) return;
    // A damaged table page may be that of a later block.
    if (status.subject == ReadStatus::Subject::data ||
        judge({status.offset, 1}).kind != ReadStatus::Kind::good)
      damaged.push_back(status.offset);
    rest = rest.overlap({status.offset + kBlockBytes, kLargestSize});
  }
}

bool may_grow(const StoredArray& array) {
  return array.record().capacity > 0 && !array.is_frozen();
}

/// With all rows that its parity covers by now; empty if it has changed otherwise.
std::optional<StoredArray> with_newest_rows(const StoredArray& array) {
  StoredArray all = array.with_all_rows();
  const ArrayRecord& own = all.record();
  while (may_grow(all)) {
    const Revisions::News news = all.store()->revisions().news_of(own);
    if (!news.record) break;
    if (news.state.revision != own.in_place.revision) return std::nullopt;
    const bool has_log = news.catalog->pending().contains(own.id);
    if (!has_log && news.record->bytes == own.bytes && news.state.log == own.in_place.log) break;
    auto log = has_log ? all.store()->pending_log(*news.catalog) : nullptr;
    if (has_log && !log) continue;
    ArrayRecord longer = *news.record;
    if (!own.slide) longer.slide = {};  // it is called off for this reader
    return StoredArray(all.store(), all.name(), std::move(longer), std::move(log));
  }
  return all;
}

bool is_column_outgrown(const StoredArray& array, std::uint64_t offset) {
  if (!may_grow(array)) return false;
  const ArrayRecord& own = array.record();
  const auto now = array.store()->revisions().news_of(own).record;
  if (!now || now->bytes == own.bytes) return false;
  const ParityLayout layout(*now);
  return !now->has_copy_at(own.data_offset) ||
         layout.has_member_in(layout.parity_at(offset),
                              Extent{own.bytes, now->bytes - own.bytes}.widened(kBlockBytes));
}

bool read_from_parity(const StoredArray& copy, std::uint64_t offset, Page& page) {
  const ArrayRecord& record = copy.record();
  if (!record.has_parity) return false;
  if (record.is_small()) return try_read(copy.medium(), record.parity().offset, page);
  const ParityLayout layout(record);
  const std::uint64_t number = layout.parity_at(offset);
  if (!layout.counts(number) ||
      !try_read(copy.medium(), record.parity().offset + (number * kBlockBytes), page))
    return false;
  xor_into(page, kParityPad.data());
  const std::vector<Extent> others = layout.beside({offset, kBlockBytes});
  if (others.empty()) return true;
  const auto buffer = Mapping::scratch(total_bytes(others));
  std::vector<IoPiece> pieces = back_to_back(others, buffer->bytes().data());
  for (IoPiece& piece : pieces) piece.offset += record.data_offset;
  try {
    copy.medium().read_bulk(pieces);
  } catch (const Error& error) {
    if (!is_damage(error.code())) throw;
    return false;
  }
  // The damage of two members can cancel out in the checksum of the result.
  for (const auto& [place, block] : split_pieces(pieces, kBlockBytes)) {
    const Extent member{place - record.data_offset, 1};
    if (copy.judge(member, block.data()).kind != ReadStatus::Kind::good) return false;
    xor_into(own_part(copy, member.offset, page), block.data());
  }
  return true;
}

std::optional<Page> rebuild_once(const StoredArray& array, std::uint64_t offset) {
  const std::vector<StoredArray> copies = array.each_copy();
  Page page{};
  const auto is_good = [&](const StoredArray& copy) {
    return copy.judge({offset, 1}, page.data()).kind == ReadStatus::Kind::good;
  };
  for (const StoredArray& copy : copies) {
    if (try_read(copy.medium(), copy.record().data_offset + offset, own_part(copy, offset, page)) &&
        is_good(copy))
      return page;
  }
  for (const StoredArray& copy : copies) {
    if (read_from_parity(copy, offset, page) && is_good(copy)) return page;
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::uint64_t> read_past_damage(const StoredArray& copy, std::uint64_t offset,
                                            std::span<std::byte> out, Verify verify) {
  const std::vector<std::uint64_t> unreadable = read_what_can_be(copy, offset, out);
  std::vector<std::uint64_t> damaged;
  std::uint64_t start = offset;
  const auto verify_up_to = [&](std::uint64_t end) {
    if (verify == Verify::yes && start < end) {
      add_failing_blocks(copy, {start, end - start}, out.subspan(start - offset, end - start),
                         damaged);
    }
  };
  for (const std::uint64_t block : unreadable) {
    verify_up_to(block);
    damaged.push_back(block);
    start = block + kBlockBytes;
  }
  verify_up_to(offset + out.size());
  return damaged;
}

std::vector<std::uint64_t> find_damage(const StoredArray& copy, Extent blocks, Verify verify) {
  constexpr std::uint64_t kStepBytes = 4_MiB;
  blocks = copy.blocks_around(blocks);
  std::vector<std::vector<std::uint64_t>> found(ceil_div(blocks.bytes, kStepBytes));
  parallel_for(blocks.bytes, kStepBytes, [&](std::uint64_t begin, std::uint64_t end) {
    const auto buffer = Mapping::scratch(end - begin);
    found[begin / kStepBytes] =
        read_past_damage(copy, blocks.offset + begin, buffer->bytes().first(end - begin), verify);
  });
  std::vector<std::uint64_t> all;
  for (const auto& some : found) all.insert(all.end(), some.begin(), some.end());
  return all;
}

void require_sound_block(const StoredArray& copy, std::uint64_t offset) {
  Page page;
  naming_place(copy.name(), copy.record(), offset, [&] {
    copy.medium().read(copy.record().data_offset + offset, own_part(copy, offset, page));
  });
  copy.verify({offset, 1}, page.data());
}

std::optional<Page> rebuild_block(const StoredArray& array, std::uint64_t offset) {
  // Each append comes to another column, and in the end to another stripe.
  constexpr int kMostTries = 1000;
  try {
    for (int tries = 0; tries < kMostTries; ++tries) {
      const std::optional<StoredArray> whole = with_newest_rows(array);
      if (!whole || !whole->vouches_for({offset, kBlockBytes})) break;
      const std::optional<Page> page = rebuild_once(*whole, offset);
      if (!is_column_outgrown(*whole, offset)) return page;
    }
  } catch (const Error& error) {
    if (!is_damage(error.code())) throw;
  }
  return std::nullopt;
}

void read_parity(const StoredArray& copy, std::uint64_t stripe, Columns columns,
                 const UseParity& use) {
  const ParityLayout layout(copy.record());
  const Extent blocks = layout.blocks_of(stripe);
  std::vector<std::uint32_t> sums(blocks.bytes / kBlockBytes);
  const bool is_known = copy.table().read(blocks.offset / kBlockBytes, sums);
  const auto expected = parity_sums(layout, stripe, sums);
  static const std::uint32_t kShareOfPad = crc32c(kParityPad) ^ crc32c(Page{});
  const std::uint64_t first_number = stripe * layout.width();
  for (const Extent run : runs_of(columns)) {
    const std::uint64_t start =
        copy.record().parity().offset + (first_number * kBlockBytes) + run.offset;
    std::vector<Page> pages(run.bytes / kBlockBytes);
    // As write_few_or_many() does. A scrub takes whole rows, and so sees what the drive has.
    const auto read = run.bytes > 64_KiB ? &Medium::read_uncached : &Medium::read;
    const bool has_all =
        try_read(copy.medium(), start, std::as_writable_bytes(std::span(pages)), read);
    for (std::uint64_t i = 0, column = run.offset / kBlockBytes; i < pages.size(); ++i, ++column) {
      const bool is_read =
          has_all || try_read(copy.medium(), start + (i * kBlockBytes), pages[i], read);
      const bool is_told = is_known && layout.counts(first_number + column);
      use(column, is_read ? &pages[i] : nullptr,
          is_read && (!is_told || crc32c(pages[i]) == (expected[column] ^ kShareOfPad)));
    }
  }
}

std::optional<Page> compute_parity(const StoredArray& array, std::uint64_t number) {
  Page parity = kParityPad;
  for (const std::uint64_t member : ParityLayout(array.record()).members_of(number)) {
    const std::optional<Page> block = rebuild_block(array, member);
    if (!block) return std::nullopt;
    xor_into(own_part(array, member, parity), block->data());
  }
  return parity;
}

bool is_outgrown(const StoredArray& array) {
  if (!may_grow(array)) return false;
  const auto now = array.store()->revisions().news_of(array.record()).record;
  return now && (now->bytes != array.record().bytes || now->in_place.log != LogState::none);
}

}  // namespace pmgpu::detail
