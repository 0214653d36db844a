#include "base/medium/medium.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {

void require_no_bad_block(const Medium& medium, const BadBlocks& bad, Extent extent) {
  const auto run = bad.first_in(extent);
  if (!run) return;
  const std::string message = fmt::format(
      "the hardware reports a bad block in {}, and has lost {} there; restore it from a backup",
      quote(medium.name()), format_size(run->bytes));
  throw IoError(Error(Errc::damaged, message), run->overlap(extent).offset);
}

void write_few_or_many(Medium& medium, std::span<const IoPiece> pieces) {
  std::uint64_t bytes = 0;
  for (const IoPiece& piece : pieces) bytes += piece.memory.size();
  if (bytes > 64_KiB) return void(medium.write_bulk(pieces));
  for (const auto& [offset, memory] : pieces) medium.write(offset, memory);
}

Speed Medium::speed() {
  if (is_on_disk()) return Speed::drive;
  if (kind() == MediumKind::memory) return Speed::memory;
  return kind() == MediumKind::devdax ? Speed::devdax : Speed::fsdax;
}

void Medium::start_with(std::uint64_t offset, std::span<const std::byte> page) {
  resize(round_up(offset + page.size(), size_unit()));
  write(offset, page);
}

void Medium::flush_mapped(const Mapping& /*mapping*/, std::uint64_t offset,
                          std::span<const Extent> parts) {
  for (const Extent part : parts) flush({offset + part.offset, part.bytes});
}

std::shared_ptr<Mapping> Medium::map_around(Extent extent, const std::vector<Extent>& /*parts*/,
                                            OnStore /*on_store*/, const FillPart& fill) {
  auto copy = Mapping::anonymous(extent.bytes);
  fill(extent, copy->bytes());
  return copy;
}

IoTally Medium::read_bulk(std::span<const IoPiece> pieces) {
  for (const IoPiece& piece : pieces) {
    at_offset(piece.offset, [&] { read(piece.offset, piece.memory); });
  }
  return {.requests = pieces.size()};
}

IoTally Medium::write_bulk(std::span<const IoPiece> pieces) {
  for (const IoPiece& piece : pieces) {
    at_offset(piece.offset, [&] { write(piece.offset, piece.memory); });
  }
  return {.requests = pieces.size()};
}

}  // namespace pmgpu::detail
