#include "store/parity/stripe_parity.hpp"

#include "base/checksum/checksum.hpp"
#include "base/checksum/exclusive_or.hpp"
#include "base/error.hpp"
#include "base/random.hpp"

namespace pmgpu::detail {
namespace {

constexpr Page kZeros{};

}  // namespace

std::vector<Extent> runs_of(Columns columns) {
  std::vector<Extent> runs;
  for (std::uint64_t column = 0; column < columns.size(); ++column) {
    if (columns[column]) add_run(runs, {column * kBlockBytes, kBlockBytes});
  }
  return runs;
}

void read_or_spoil(Medium& medium, std::uint64_t offset, std::span<std::byte> block) {
  if (try_read(medium, offset, block)) return;
  for (std::uint64_t at = 0; at < block.size(); ++at)
    block[at] = static_cast<std::byte>(random_at(offset, at));
}

std::array<std::uint32_t, ParityLayout::kWidth> parity_sums(const ParityLayout& layout,
                                                            std::uint64_t stripe,
                                                            std::span<const std::uint32_t> sums) {
  static const std::uint32_t kSumOfZeros = crc32c(kZeros);
  std::array<std::uint32_t, ParityLayout::kWidth> all{};
  all.fill(kSumOfZeros);
  const Extent blocks = layout.blocks_of(stripe);
  const std::uint64_t count = blocks.bytes / kBlockBytes;
  const std::uint64_t padding = blocks.end() - std::min(blocks.end(), layout.data_bytes());
  for (std::uint64_t i = 0, column = layout.column_at(blocks.offset); i < count; ++i) {
    const bool is_short = i + 1 == count && padding > 0;
    all[column] ^=
        kSumOfZeros ^ (is_short ? crc32c(std::span(kZeros).first(padding), sums[i]) : sums[i]);
    if (++column == layout.width()) column = 0;
  }
  return all;
}

void StripeParity::add_to(std::uint64_t column, Extent part,
                          std::span<const std::byte* const> sources) {
  auto& [mutex, block] = columns_[column];
  const std::scoped_lock guard(mutex);
  if (!block) block = std::make_unique<Page>();
  xor_into(std::span(*block).subspan(part.offset, part.bytes), sources);
}

void StripeParity::add_to(std::uint64_t column, const std::byte* block) {
  add_to(column, {0, kBlockBytes}, {&block, 1});
}

void StripeParity::add(std::uint64_t offset, std::span<const std::byte> bytes) {
  const auto [head, body, tail] =
      Extent{offset, bytes.size()}.overlap({0, layout_.data_bytes()}).split_at_blocks();
  for (const Extent part : {head, tail}) {
    if (part.bytes == 0) continue;
    const std::byte* const source = &bytes[part.offset - offset];
    add_to(layout_.column_at(part.offset), {part.offset % kBlockBytes, part.bytes}, {&source, 1});
  }
  const std::uint64_t row_bytes = layout_.width() * kBlockBytes;
  std::array<const std::byte*, 2 * ParityLayout::kStripeBytes / kBlockBytes / ParityLayout::kWidth>
      members;
  for (auto first = body.offset; first < body.offset + std::min(body.bytes, row_bytes);
       first += kBlockBytes) {
    std::size_t count = 0;
    for (std::uint64_t at = first; at < body.end(); at += row_bytes)
      members[count++] = &bytes[at - offset];
    add_to(layout_.column_at(first), {0, kBlockBytes}, {members.data(), count});
  }
}

void StripeParity::add_stored(Medium& medium, std::uint64_t data_offset,
                              const std::vector<Extent>& runs) {
  for (const std::vector<Extent>& step : cut_into_steps(runs, 4_MiB)) {
    const auto buffer = Mapping::scratch(total_bytes(step));
    std::vector<IoPiece> pieces = back_to_back(step, buffer->bytes().data());
    for (IoPiece& piece : pieces) piece.offset += data_offset;
    try {
      medium.read_bulk(pieces);
    } catch (const Error& error) {
      if (!is_damage(error.code())) throw;
      for (const auto& [offset, block] : split_pieces(pieces, kBlockBytes))
        read_or_spoil(medium, offset, block);
    }
    for (const auto& [offset, memory] : pieces) add(offset - data_offset, memory);
  }
}

Columns StripeParity::touched() const {
  Columns all;
  for (std::uint64_t column = 0; column < layout_.width(); ++column)
    all[column] = columns_[column].block != nullptr;
  return all;
}

const Page& StripeParity::operator[](std::uint64_t column) const {
  return columns_[column].block ? *columns_[column].block : kZeros;
}

void StripeParity::write(Columns columns, const FailStopDevices& devices,
                         const ArrayRecord& array) const {
  const auto buffer = Mapping::scratch(layout_.width() * kBlockBytes);
  std::byte* next = buffer->bytes().data();
  for (std::uint64_t column = 0; column < layout_.width(); ++column) {
    if (!columns[column]) continue;
    *reinterpret_cast<Page*>(next) = (*this)[column];
    xor_into({next, kBlockBytes}, kParityPad.data());
    next += kBlockBytes;
  }
  devices.for_each_present_copy(array, [&](Medium& medium, const ArrayRecord& copy) {
    std::vector<IoPiece> pieces = back_to_back(runs_of(columns), buffer->bytes().data());
    for (IoPiece& piece : pieces)
      piece.offset += copy.parity().offset + (number_of(0) * kBlockBytes);
    write_few_or_many(medium, pieces);
  });
}

}  // namespace pmgpu::detail
