#include "store/format/formatting.hpp"

#include <algorithm>
#include <cstring>
#include <random>
#include <vector>

#include "base/error.hpp"
#include "base/os/signatures.hpp"
#include "base/text.hpp"
#include "store/format/stored_state.hpp"
#include "store/sharing/locking.hpp"

namespace pmgpu::detail {
namespace {

/// What an empty file gets first, in the place of the superblock that is written last.
Page formatting_mark() {
  constexpr std::string_view kWords = "pmgpu is formatting this file, which was empty\n";
  Page page{};
  std::memcpy(page.data(), kWords.data(), kWords.size());
  return page;
}

/// A failure leaves it empty.
void grow_empty_file(Medium& file, std::uint64_t size) {
  try {
    file.start_with(kSuperblockOffsets[1], formatting_mark());
    file.sync();
    file.resize(size);
  } catch (const Error&) {
    file.resize(0);
    throw;
  }
}

EdgeMarks marks_on(Medium& medium) {
  bool all_read = true;
  EdgeMarks marks =
      inspect_edges(medium.size(), [&](std::uint64_t offset, std::span<std::byte> out) {
        all_read = try_read(medium, offset, out) && all_read;
      });
  // A device always has bytes, but a file's zeros are somebody's.
  marks.blank = medium.resizable() ? medium.size() == 0 || is_half_formatted(medium)
                                   : marks.blank && all_read;
  return marks;
}

void write_zeros(Medium& medium, Extent extent) {
  medium.write(extent.offset, std::vector<std::byte>(extent.bytes));
  medium.sync();
}

void blank_edges(Medium& device) {
  for (const Extent edge : edges_of(device.size())) write_zeros(device, edge);
}

Uuid random_uuid() {
  std::random_device source;
  Uuid uuid;
  for (std::byte& byte : uuid) byte = static_cast<std::byte>(source());
  // The version and variant bits of a random UUID.
  uuid[6] = (uuid[6] & std::byte{0x0F}) | std::byte{0x40};
  uuid[8] = (uuid[8] & std::byte{0x3F}) | std::byte{0x80};
  return uuid;
}

/// The sizes and a new id.
Superblock blank_superblock(const Medium& medium, const CreateOptions& options) {
  const std::uint64_t most =
      round_down(std::min(options.max_size, kLargestSize), medium.size_unit());
  std::uint64_t size = choose_size(medium, options.size);
  if (options.max_size == 0) return {.uuid = random_uuid(), .size = size};
  // Of a whole device it takes no more than that.
  if (options.size == 0 && most >= kSmallestNamespace) size = std::min(size, most);
  if (most < size) {
    fail(Errc::invalid_argument, "a maximum size of {} is too small: {} takes at least {}",
         format_size(options.max_size), quote(medium.name()),
         exact_size(choose_size(medium, std::max(options.size, kSmallestNamespace))));
  }
  return {.uuid = random_uuid(), .size = size, .max_size = most};
}

}  // namespace

std::uint64_t draw_id() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>(std::uint64_t{1} << 63U)(source);
}

std::uint64_t choose_size(const Medium& medium, std::uint64_t asked) {
  if (asked > kLargestSize) {
    fail(Errc::invalid_argument, "a namespace of {} is past the limit of {}", format_size(asked),
         format_size(kLargestSize));
  }
  const std::uint64_t size = round_up(std::max(asked, kSmallestNamespace), medium.size_unit());
  if (medium.resizable()) return size;
  if (size > medium.size()) {
    fail(Errc::no_space, "{} has {}, which is too small for a namespace of {}",
         quote(medium.name()), format_size(medium.size()), format_size(size));
  }
  return asked == 0 ? round_down(medium.size(), medium.size_unit()) : size;
}

bool is_half_formatted(Medium& file) {
  Page page{};
  if (!try_read(file, kSuperblockOffsets[1], page) || page != formatting_mark()) return false;
  // Another program may have taken the file since, and left that page as it was.
  std::vector<std::byte> between(kSuperblockOffsets[1] - kBlockBytes);
  return try_read(file, kBlockBytes, between) &&
         between == std::vector<std::byte>(between.size()) &&
         try_read(file, kSuperblockOffsets[0], page) &&
         (page == Page{} || (decode_superblock(page) && !checksum_holds(page)));
}

Superblock prepare_for_format(Medium& medium, const CreateOptions& options) {
  const EdgeMarks marks = marks_on(medium);
  if (!options.force && !marks.blank) {
    fail(Errc::already_exists, "{} already holds {}; force (--force) would destroy it",
         quote(medium.name()), looks_like_a_namespace(medium) ? "a namespace" : marks.in_words());
  }
  if (medium.size() > 0) medium.require_no_other_user();
  Superblock blank = blank_superblock(medium, options);
  blank.is_without_parity = options.parity ? 0 : 1;
  const std::uint64_t size = blank.size;
  if (medium.resizable() && marks.blank) {
    medium.resize(0);
    grow_empty_file(medium, size);
    return blank;
  }
  // Growing comes first and shrinking last, so that a full disk leaves the old contents whole.
  if (medium.size() < size) medium.resize(size);
  medium.reserve({0, size});
  write_zeros(medium, {0, kHeaderBytes});
  // A RAID set or a partition table could be revived from the copy at the device's end.
  if (!medium.resizable() && !marks.known_as.empty()) blank_edges(medium);
  if (medium.resizable() && medium.size() > size) medium.resize(size);
  return blank;
}

void require_not_reused(Medium& medium) {
  Page first{};
  if (try_read(medium, kSuperblockOffsets[0], first) && checksum_holds(first)) return;
  const EdgeMarks marks = marks_on(medium);
  if (marks.known_as.empty()) return;
  fail(Errc::not_a_namespace, "{} is not a pmgpu namespace, and is left alone: it holds {}{}",
       quote(medium.name()), marks.known_as,
       looks_like_a_namespace(medium) ? ", over the remains of one, which `pmgpu copy` may rescue"
                                      : "");
}

void claim_for_destroying(Medium& medium) {
  lock_out_everyone(medium);
  require_not_reused(medium);
  if (!looks_like_a_namespace(medium)) {
    const EdgeMarks marks = marks_on(medium);
    fail(Errc::not_a_namespace, "{} is not a pmgpu namespace, and is left alone: it holds {}",
         quote(medium.name()), marks.blank ? "nothing" : marks.in_words());
  }
  medium.require_no_other_user();
}

void blank_device(Medium& device) {
  std::size_t newest = 0;
  try {
    newest = read_stored_state(device).newest_copy;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is past being whole
  }
  // The magic goes first, or a torn superblock would pass for a damaged namespace.
  for (const std::size_t copy : {1 - newest, newest}) {
    const Extent page{kSuperblockOffsets[copy], kBlockBytes};
    write_zeros(device,
                device.bad_blocks().first_in(page) ? page : Extent{page.offset, kMagic.size()});
  }
  blank_edges(device);
}

}  // namespace pmgpu::detail
