#include "base/os/spool.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::uint64_t kPieceBytes = 8_MiB;

void require_free_space(const File& file, std::uint64_t bytes,
                        const std::filesystem::path& folder) {
  if (const auto room = file.free_space(); room && *room < bytes) {
    fail(Errc::no_space,
         "no space left for temporary files in {}: {} more is needed and {} is free; make room "
         "there, choose another temporary folder or allow more host memory",
         quote(folder.string()), format_size(bytes), format_size(*room));
  }
}

}  // namespace

void Scratch::require_room(std::uint64_t bytes) const {
  if (bytes <= memory.left()) return;
  require_free_space(File::open_temporary(folder), bytes - memory.left(), folder);
}

std::uint64_t Spool::memory_bytes() const { return pieces_.size() * kPieceBytes; }

std::span<std::byte> Spool::memory_at(std::uint64_t offset, std::uint64_t most) const {
  const auto rest = pieces_[offset / kPieceBytes].memory->bytes().subspan(offset % kPieceBytes);
  return rest.first(std::min<std::uint64_t>(rest.size(), most));
}

std::uint64_t Spool::extend(std::uint64_t bytes) {
  while (!overflow_ && memory_bytes() < size_ + bytes) {
    if (auto charge = scratch_.memory.try_charge(kPieceBytes)) {
      pieces_.push_back({std::move(charge), Mapping::anonymous(kPieceBytes)});
    } else {
      overflow_ = File::open_temporary(scratch_.folder);
    }
  }
  if (overflow_) require_free_space(*overflow_, bytes, scratch_.folder);
  return std::exchange(size_, size_ + bytes);
}

void Spool::write(std::uint64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty() && offset < memory_bytes()) {
    const auto target = memory_at(offset, bytes.size());
    std::memcpy(target.data(), bytes.data(), target.size());
    offset += target.size();
    bytes = bytes.subspan(target.size());
  }
  if (overflow_ && !bytes.empty()) overflow_->write(offset - memory_bytes(), bytes);
}

void Spool::read(std::uint64_t offset, std::span<std::byte> out) const {
  while (!out.empty() && offset < memory_bytes()) {
    const auto source = memory_at(offset, out.size());
    std::memcpy(out.data(), source.data(), source.size());
    offset += source.size();
    out = out.subspan(source.size());
  }
  if (overflow_ && !out.empty()) overflow_->read(offset - memory_bytes(), out);
}

void Spool::discard(std::uint64_t first, Extent last_read) const {
  // Whole huge pages, since the page cache would have to split others.
  constexpr std::uint64_t kUnit = 2_MiB;
  static_assert(kPieceBytes % kUnit == 0);
  const std::uint64_t begin =
      std::max({round_up(first, kUnit), round_down(last_read.offset, kUnit), memory_bytes()});
  const std::uint64_t end = round_down(last_read.end(), kUnit);
  if (overflow_ && begin < end) overflow_->punch_hole({begin - memory_bytes(), end - begin});
}

}  // namespace pmgpu::detail
