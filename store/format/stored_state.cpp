#include "store/format/stored_state.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/error.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "store/format/catalog_log.hpp"
#include "store/format/log_blocks.hpp"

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

/// A commit writes the first superblock before the second. One of several devices may catch up with
/// any number at once.
bool one_crash_explains(const Superblock& first, const Superblock& second, bool identical) {
  return identical || first.generation == second.generation + 1 ||
         (first.has_devices() && first.generation + 1 >= second.generation);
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
    if (!newest || std::pair(superblock->generation, superblock->is_on_all) >
                       std::pair(newest->generation, newest->is_on_all)) {
      newest = superblock;
      state.newest_copy = copy;
    }
  }
  if (!newest) explain_missing_superblock(medium, state.superblock_pages);
  if (const auto unknown = newest->reader_features & ~(kDevicesFeature | kSlabsFeature)) {
    fail(Errc::unsupported_format, "{} uses features of a newer format (bits {:#x}); upgrade pmgpu",
         quote(medium.name()), unknown);
  }
  state.superblock = *newest;
  state.superblocks_are_sound = state.faults.empty();
}

void require_well_formed(const Medium& medium, const Superblock& superblock) {
  const std::uint64_t size = superblock.size;
  const auto is_inside = [&](std::uint64_t offset) {
    const std::uint64_t bytes = std::max(superblock.catalog_bytes, superblock.catalog_capacity);
    return offset <= size && bytes <= std::min(2 * kLargestCatalog, size - offset);
  };
  if (!std::ranges::all_of(superblock.catalog_offsets, is_inside))
    fail(Errc::damaged, "the catalog of {} lies outside it", quote(medium.name()));
  const std::uint64_t capacity = superblock.catalog_capacity;
  const bool has_possible_log =
      superblock.version == 1
          ? capacity == 0 && superblock.tail_bytes == 0 && superblock.catalog_bytes > 0
          : capacity > 0 && (capacity | superblock.catalog_bytes) % kBlockBytes == 0 &&
                superblock.catalog_bytes <= capacity &&
                superblock.tail_bytes <= superblock.tail.size();
  if (!has_possible_log || superblock.version == 0 || size > kLargestSize ||
      superblock.generation >= kLargestSize - 1 ||
      superblock.device >= (superblock.has_devices() ? kMostDevices : 1)) {
    fail(Errc::damaged, "the superblock of {} is malformed", quote(medium.name()));
  }
}

bool continues(const Superblock& now, const Superblock& known) {
  return now.version == kFormatVersion && known.version == kFormatVersion &&
         now.uuid == known.uuid && now.device == known.device && known.lacks_objects == 0 &&
         now.log_generation == known.log_generation && now.generation >= known.generation &&
         now.catalog_bytes >= known.catalog_bytes;
}

/// Returns the log past the commit that `state.catalog` then holds.
StoredLog read_news(Medium& medium, StoredState& state, const Commit* known) {
  if (known != nullptr && continues(state.superblock, known->superblock)) {
    const std::span seen = known->superblock.log_tail();
    auto log = read_log(medium, state.superblock, &known->superblock);
    // A copy of the namespace that has gone another way may have the same numbers.
    if (log && std::ranges::mismatch(seen, log->bytes).in1 == seen.end()) {
      state.catalog = known->catalog;
      log->bytes.erase(log->bytes.begin(), log->bytes.begin() + std::ssize(seen));
      return std::move(*log);
    }
  }
  if (auto log = read_log(medium, state.superblock)) return std::move(*log);
  // There is no falling back to the older superblock: that would undo a commit without a word.
  if (medium.size() < state.superblock.catalog_extent(0).end()) {
    fail(Errc::damaged, "{} is cut short before its catalog; restore it from a backup",
         quote(medium.name()));
  }
  fail<CatalogIsLost>(Errc::damaged,
                      "both copies of the catalog of {} are damaged; restore it from a backup",
                      quote(medium.name()));
}

void load_catalog(Medium& medium, StoredState& state, const StateOptions& options) {
  state.catalog = Catalog(options.mode);
  const StoredLog news = read_news(medium, state, options.known);
  state.bad_catalog_blocks = news.bad_blocks;
  for (std::size_t copy = 0; copy < 2; ++copy) {
    if (news.bad_blocks[copy].empty()) continue;
    state.faults.push_back(
        fmt::format("catalog copy {} of {} is damaged; the other copy has what it lacks", copy,
                    quote(medium.name())));
  }
  if (!options.decodes) return;
  const Superblock& superblock = state.superblock;
  const bool has_devices = superblock.has_devices();
  state.retired =
      replay(news.bytes,
             {medium.name(), superblock.version, has_devices ? kLargestSize : superblock.size,
              has_devices ? kMostDevices : 1},
             state.catalog);
  state.catalog.generation = superblock.generation;
  const DeviceTable* const table = state.catalog.devices.get();
  if (has_devices != (table != nullptr) || (has_devices && !table->contains(superblock.device))) {
    fail(Errc::damaged, "the catalog of {} is malformed: it lacks that device",
         quote(medium.name()));
  }
}

/// Whether its faults are. A damaged copy of a long log must not be read again after every commit.
bool is_real(Medium& medium, const StoredState& state) {
  const Pages pages = read_superblock_pages(medium);
  if (pages == state.superblock_pages) return true;
  const auto now = decode_superblock(pages[0]);
  return state.superblocks_are_sound && now && checksum_holds(pages[0]) &&
         continues(*now, state.superblock);
}

/// Empty if a writer was in the way. While the superblocks stay as they are, nothing that they lead
/// to is freed, so a fault is real and the pin has come in time.
std::optional<StoredState> try_read_stored_state(Medium& medium, const RangeLocks& locks,
                                                 const StateOptions& options) {
  StoredState state;
  state.superblock_pages = read_superblock_pages(medium);
  const auto unchanged = [&] { return read_superblock_pages(medium) == state.superblock_pages; };
  try {
    choose_superblock(medium, state);
    if (options.if_cut == IfCutShort::refuse && medium.size() < state.superblock.size) {
      refuse_cut_short(medium, state.superblock.size);
    }
    require_well_formed(medium, state.superblock);
    if (options.pin == Pin::yes) {
      if (!locks.try_lock(pin_lock(state.superblock.generation), Mode::read))
        fail(Errc::busy, "another program has locked part of {}", quote(medium.name()));
      if (!unchanged()) return std::nullopt;
    }
    // Later commits only add to the log, until one begins another. Checksums tell of that.
    load_catalog(medium, state, options);
  } catch (const Error&) {
    if (unchanged()) throw;
    return std::nullopt;
  }
  if (!state.faults.empty() && !is_real(medium, state)) return std::nullopt;
  return state;
}

}  // namespace

StoredState read_stored_state(Medium& medium, const StateOptions& options) {
  constexpr double kPatienceSeconds = 30;
  const RangeLocks& locks = options.locks != nullptr ? *options.locks : medium.locks();
  int second_looks = 3;
  for (const Stopwatch watch; watch.seconds() < kPatienceSeconds;) {
    if (auto state = try_read_stored_state(medium, locks, options)) {
      // A superblock that a writer is halfway through looks damaged for a moment.
      const bool in_doubt = !state->superblocks_are_sound && locks.held_by_others(kWriterLock);
      if (!in_doubt || second_looks-- == 0) return std::move(*state);
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    if (options.pin == Pin::yes) locks.unlock({pin_lock(0).offset, kLargestSize});
  }
  fail(Errc::busy, "{} is being committed to faster than it can be opened; try again",
       quote(medium.name()));
}

Superblock read_superblock(Medium& medium) {
  for (;;) {
    StoredState state;
    state.superblock_pages = read_superblock_pages(medium);
    try {
      choose_superblock(medium, state);
      require_well_formed(medium, state.superblock);
      return state.superblock;
    } catch (const Error&) {
      if (read_superblock_pages(medium) == state.superblock_pages) throw;
    }
  }
}

bool looks_like_a_namespace(Medium& medium) {
  const Pages pages = read_superblock_pages(medium);
  return decode_superblock(pages[0]) || decode_superblock(pages[1]);
}

}  // namespace pmgpu::detail
