#include "store/format/stored_state.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/checksum/checksum.hpp"
#include "base/error.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

using Pages = std::array<Page, 2>;

/// What is missing or unreadable comes back as zeros.
Pages read_superblock_pages(Medium& medium) {
  Pages pages{};
  const std::uint64_t size = medium.size();
  for (std::size_t copy = 0; copy < 2; ++copy) {
    const std::uint64_t offset = kSuperblockOffsets[copy];
    if (offset >= size) break;
    const auto present = std::span(pages[copy]).first(std::min(kBlockBytes, size - offset));
    if (!try_read(medium, offset, present)) pages[copy] = {};
  }
  return pages;
}

[[noreturn]] void refuse_version(const Medium& medium, std::uint32_t version) {
  fail(Errc::unsupported_format,
       "{} has format version {}, which is newer than this pmgpu's version {}; upgrade pmgpu",
       quote(medium.name()), version, kFormatVersion);
}

[[noreturn]] void refuse_cut_short(const Medium& medium, std::uint64_t expected) {
  fail(Errc::damaged,
       "{} is cut short: it has {} bytes and needs {}; copy it again, restore it from a backup, or "
       "rescue what is left with `pmgpu copy`",
       quote(medium.name()), medium.size(), expected);
}

[[noreturn]] void explain_missing_superblock(Medium& medium, const Pages& pages) {
  const auto first = decode_superblock(pages[0]);
  const auto second = decode_superblock(pages[1]);
  if (!first && !second) {
    // If the cause is a failing read, this reports it.
    Page page;
    medium.read(0, std::span(page).first(std::min(kBlockBytes, medium.size())));
    fail(Errc::not_a_namespace, "{} is not a pmgpu namespace{}; `pmgpu create` makes one",
         quote(medium.name()), medium.size() == 0 ? " (it is empty)" : "");
  }
  if (medium.size() < kSmallestNamespace) refuse_cut_short(medium, kSmallestNamespace);
  if (first && second && first->version == second->version && first->version > kFormatVersion) {
    refuse_version(medium, first->version);
  }
  fail(Errc::damaged, "both superblocks of {} are damaged; restore it from a backup",
       quote(medium.name()));
}

/// A commit writes the first superblock before the second.
bool one_crash_explains(const Superblock& first, const Superblock& second, bool identical) {
  return identical || first.generation == second.generation + 1;
}

void choose_superblock(Medium& medium, StoredState& state) {
  std::optional<Superblock> newest;
  for (std::size_t copy = 0; copy < 2; ++copy) {
    const Page& page = state.superblock_pages[copy];
    const auto superblock = decode_superblock(page);
    if (!superblock || !checksum_holds(page)) {
      state.faults.push_back(fmt::format(
          "superblock {} of {} is damaged, or was torn by a power cut; the other copy is whole",
          copy, quote(medium.name())));
      continue;
    }
    if (superblock->version > kFormatVersion) refuse_version(medium, superblock->version);
    if (newest && newest->uuid != superblock->uuid) {
      fail(Errc::damaged,
           "the superblocks of {} belong to two different namespaces; restore it from a backup",
           quote(medium.name()));
    }
    if (newest && !one_crash_explains(*newest, *superblock, page == state.superblock_pages[0])) {
      state.faults.push_back(fmt::format(
          "the superblocks of {} hold generations {} and {}, so its medium has lost a write; the "
          "newer copy is whole",
          quote(medium.name()), newest->generation, superblock->generation));
    }
    if (!newest || superblock->generation > newest->generation) {
      newest = superblock;
      state.newest_copy = copy;
    }
  }
  if (!newest) explain_missing_superblock(medium, state.superblock_pages);
  if (newest->reader_features != 0) {
    fail(Errc::unsupported_format, "{} uses features of a newer format (bits {:#x}); upgrade pmgpu",
         quote(medium.name()), newest->reader_features);
  }
  state.superblock = *newest;
  state.superblocks_are_sound = state.faults.empty();
}

// There is no falling back to the older superblock: that would undo a commit without a word.
void load_catalog(Medium& medium, StoredState& state) {
  const Superblock& superblock = state.superblock;
  for (std::size_t copy = 0; copy < 2; ++copy) {
    const std::uint64_t offset = superblock.catalog_offsets[copy];
    if (offset > superblock.size ||
        superblock.catalog_bytes > std::min(kLargestCatalog, superblock.size - offset)) {
      fail(Errc::damaged, "the catalog of {} lies outside it", quote(medium.name()));
    }
    std::vector<std::byte> bytes(superblock.catalog_bytes);
    state.catalog_is_sound[copy] =
        try_read(medium, offset, bytes) &&
        crc32c(bytes, crc32c(superblock.uuid)) == superblock.catalog_checksum;
    if (state.catalog_is_sound[copy]) {
      state.catalog_bytes = std::move(bytes);
    } else {
      state.faults.push_back(fmt::format(
          "catalog copy {} of {} is damaged; the other copy is whole", copy, quote(medium.name())));
    }
  }
  if (!state.catalog_is_sound[0] && !state.catalog_is_sound[1]) {
    if (medium.size() < superblock.catalog_extent(0).end()) {
      fail(Errc::damaged, "{} is cut short before its catalog; restore it from a backup",
           quote(medium.name()));
    }
    fail(Errc::damaged, "both copies of the catalog of {} are damaged; restore it from a backup",
         quote(medium.name()));
  }
  state.catalog = decode_catalog(state.catalog_bytes, medium.name());
}

std::vector<Extent> array_extents(const Medium& medium, const StoredState& state) {
  const std::uint64_t size = state.superblock.size;
  std::vector<Extent> extents;
  for (const auto& [name, object] : state.catalog.objects) {
    for (const auto& [member, array] : object->arrays) {
      for (const Extent extent : array.extents()) {
        if (extent.offset < kHeaderBytes || extent.offset > size ||
            extent.bytes > size - extent.offset) {
          fail(Errc::damaged, "the catalog of {} is malformed: {} lies outside it",
               quote(medium.name()), quote(name));
        }
        extents.push_back(extent);
      }
    }
  }
  return extents;
}

void lock_arrays(const Medium& medium, const StoredState& state) {
  std::vector<Extent> extents = array_extents(medium, state);
  // The kernel keeps a file's locks in a list, so neighbours go in as one.
  std::sort(extents.begin(), extents.end(), [](Extent a, Extent b) { return a.offset < b.offset; });
  std::vector<Extent> runs;
  for (const Extent extent : extents) add_run(runs, extent);
  for (const Extent run : runs) {
    if (!medium.locks().try_lock(run, Mode::read)) {
      fail(Errc::busy, "another program has locked part of {}", quote(medium.name()));
    }
  }
}

/// Empty if a writer changed a superblock meanwhile. While they stay as they are, nothing that they
/// lead to is freed, so an error is real and the locks came in time.
std::optional<StoredState> try_read_stored_state(Medium& medium, Pin pin, IfCutShort if_cut) {
  StoredState state;
  state.superblock_pages = read_superblock_pages(medium);
  const auto unchanged = [&] { return read_superblock_pages(medium) == state.superblock_pages; };
  try {
    choose_superblock(medium, state);
    if (if_cut == IfCutShort::refuse && medium.size() < state.superblock.size) {
      refuse_cut_short(medium, state.superblock.size);
    }
    load_catalog(medium, state);
    if (pin == Pin::yes) lock_arrays(medium, state);
  } catch (const Error&) {
    if (unchanged()) throw;
    return std::nullopt;
  }
  if (!unchanged()) return std::nullopt;
  return state;
}

}  // namespace

StoredState read_stored_state(Medium& medium, Pin pin, IfCutShort if_cut) {
  constexpr double kPatienceSeconds = 30;
  const RangeLocks& locks = medium.locks();
  std::shared_ptr<const RangeLocks> pause_request;
  int second_looks = 3;
  for (const Stopwatch watch; watch.seconds() < kPatienceSeconds;) {
    auto state = try_read_stored_state(medium, pin, if_cut);
    if (state) {
      // A superblock that a writer is halfway through looks damaged for a moment.
      const bool in_doubt = !state->faults.empty() && locks.held_by_others(kWriterLock);
      if (!in_doubt || second_looks-- == 0) return std::move(*state);
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    } else if (!pause_request && locks.try_lock(kPauseLock, Mode::read)) {
      pause_request = {&locks, [](const RangeLocks* held) { held->unlock(kPauseLock); }};
    }
    if (pin == Pin::yes) locks.unlock({kHeaderBytes, kLargestSize});
  }
  fail(Errc::busy, "{} is being committed to faster than it can be opened; try again",
       quote(medium.name()));
}

bool looks_like_a_namespace(Medium& medium) {
  const Pages pages = read_superblock_pages(medium);
  return decode_superblock(pages[0]) || decode_superblock(pages[1]);
}

}  // namespace pmgpu::detail
