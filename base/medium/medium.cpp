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
