#include "store/redo_log.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "store/array_edit.hpp"
#include "store/draft_array.hpp"
#include "store/stored_array.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::string_view kLogName = "redo log";

/// As it is stored.
struct SectionHeader {
  std::uint64_t array_id;
  LogTarget target;
  std::uint64_t unit;
  std::uint64_t count;
};

ArrayRecord write_log(const std::shared_ptr<Store>& store, std::span<const LogSection> sections) {
  const TraceRange trace("write the redo log");
  std::vector<SectionHeader> headers;
  headers.reserve(sections.size());
  std::vector<std::span<const std::byte>> parts;
  for (const auto& [id, target, patches] : sections) {
    headers.push_back({id, target, patches.unit, patches.indices.size()});
    parts.push_back(std::as_bytes(std::span(&headers.back(), 1)));
    parts.push_back(std::as_bytes(patches.indices));
    parts.emplace_back(patches.values, patches.indices.size() * patches.unit);
  }
  std::uint64_t bytes = 0;
  for (const auto part : parts) bytes += round_up(part.size(), sizeof(std::uint64_t));
  DraftArray log(store, std::string(kLogName),
                 {.dtype = Dtype::uint8, .shape = {bytes}, .bytes = bytes});
  std::uint64_t at = 0;
  for (const auto part : parts) {
    log.write(at, part);
    at += round_up(part.size(), sizeof(std::uint64_t));
  }
  return log.seal();
}

std::vector<std::uint64_t> pending_arrays(const Catalog& catalog) {
  std::vector<std::uint64_t> ids;
  for_each_stored_array(catalog, [&](std::string_view, const ArrayRecord& array) {
    if (array.in_place.log == LogState::pending) ids.push_back(array.id);
  });
  return ids;
}

std::vector<LogSection> parse_log(const Catalog& catalog, std::span<const std::uint64_t> words) {
  const auto require = [](bool condition) {
    if (!condition) fail(Errc::damaged, "the redo log is malformed");
  };
  constexpr std::size_t kHeaderWords = sizeof(SectionHeader) / sizeof(std::uint64_t);
  std::vector<LogSection> sections;
  while (!words.empty()) {
    require(words.size() >= kHeaderWords);
    SectionHeader header{};
    std::memcpy(&header, words.data(), sizeof header);
    words = words.subspan(kHeaderWords);
    require(header.count > 0 && header.count <= words.size());
    const auto indices = words.first(header.count);
    words = words.subspan(header.count);
    require(header.unit <= words.size_bytes() / header.count);
    const Patches patches{header.unit, indices, reinterpret_cast<const std::byte*>(words.data())};
    words = words.subspan(ceil_div(header.count * header.unit, sizeof(std::uint64_t)));

    const ArrayRecord* const array = catalog.find(header.array_id).second;
    if (array == nullptr) continue;  // removed while the log was stuck
    require(array->in_place.log == LogState::pending);
    require(header.target == LogTarget::data
                ? patches.fit(array->bytes)
                : header.target == LogTarget::tables && header.unit == kBlockBytes &&
                      patches.fit(checksum_table_bytes(array->blocks())));
    sections.push_back({header.array_id, header.target, patches});
  }
  for (const std::uint64_t id : pending_arrays(catalog)) {
    require(std::any_of(sections.begin(), sections.end(),
                        [&](const LogSection& section) { return section.array_id == id; }));
  }
  return sections;
}

void apply_to_tables(Medium& medium, const ArrayRecord& array, const Patches& pages) {
  parallel_for(pages.indices.size(), 64, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t i = begin; i < end; ++i) {
      for (const std::uint64_t table : array.table_offsets) {
        medium.write(table + (pages.indices[i] * kBlockBytes),
                     {pages.values + (i * kBlockBytes), kBlockBytes});
      }
    }
  });
}

void apply_to_medium(const std::shared_ptr<Store>& store, const ArrayRecord& array,
                     const Patches& patches, Extent blocks) {
  const std::vector<Extent> shares = patches.shares_of(blocks);
  if (shares.empty()) return;
  Medium& medium = store->medium();
  if (medium.kind() != MediumKind::file && medium.kind() != MediumKind::block) {
    return EditMemory::on_medium(store, array, blocks, medium.view(array.on_medium(blocks)))
        ->apply(patches);
  }
  parallel_for(shares.size(), 1, [&](std::uint64_t index, std::uint64_t) {
    const TouchedBlocks touched(medium, array, patches, shares[index]);
    touched.patch();
    touched.write();
  });
}

void apply_to_data(const std::shared_ptr<Store>& store, const ArrayRecord& array,
                   const Patches& patches) {
  const auto elsewhere = [&](Extent done) {
    for (const Extent blocks : array.all_blocks().without(done)) {
      apply_to_medium(store, array, patches, blocks);
    }
  };
  const auto edit = store->uses().edit_of(array.id);
  edit ? edit->apply(patches, elsewhere) : elsewhere({});
}

void apply_log(const std::shared_ptr<Store>& store, std::span<const LogSection> sections) {
  const TraceRange trace("apply the redo log");
  const auto catalog = store->catalog();
  for (const auto& [id, target, patches] : sections) {
    const ArrayRecord& array = *catalog->find(id).second;
    target == LogTarget::data ? apply_to_data(store, array, patches)
                              : apply_to_tables(store->medium(), array, patches);
  }
}

/// The commit's first sync makes what was applied durable.
void retire_log(Store& store, LogState outcome) {
  Catalog next = *store.catalog();
  next.redo_log.reset();
  for (const std::uint64_t id : pending_arrays(next)) next.change(id).log = outcome;
  store.commit(std::move(next));
}

/// A sparse copy of a file has holes, and a store into one must not find the disk full.
void reserve_targets(const Store& store, const Catalog& catalog,
                     std::span<const LogSection> sections) {
  for (const LogSection& section : sections) {
    for (const Extent extent : catalog.find(section.array_id).second->extents()) {
      store.medium().reserve(extent);
    }
  }
}

}  // namespace

void commit_through_log(const std::shared_ptr<Store>& store, Catalog next,
                        std::span<const LogSection> sections) {
  if (next.redo_log) {
    fail(Errc::busy,
         "{} has an earlier batch that could not be applied; run `pmgpu check --repair`",
         quote(store->name()));
  }
  for (const LogSection& section : sections) {
    InPlace& state = next.change(section.array_id);
    state.revision = store->next_generation();
    state.log = LogState::pending;
  }
  reserve_targets(*store, next, sections);
  next.redo_log = write_log(store, sections);
  store->commit(std::move(next));
  store->or_fail_for_good([&] {
    apply_log(store, sections);
    retire_log(*store, LogState::none);
  });
}

std::optional<std::string> replay_redo_log(const std::shared_ptr<Store>& store, IfStuck if_stuck) {
  const auto writer = store->lock_writer();
  const auto catalog = store->catalog();
  const std::optional<ArrayRecord>& log = catalog->redo_log;
  if (!log) return std::nullopt;
  try {
    std::vector<std::uint64_t> words(log->bytes / sizeof(std::uint64_t));
    StoredArray(store, std::string(kLogName), *log)
        .read(0, std::as_writable_bytes(std::span(words)), Verify::yes);
    const std::vector<LogSection> sections = parse_log(*catalog, words);
    reserve_targets(*store, *catalog, sections);
    apply_log(store, sections);
  } catch (const Error& error) {
    store->require_sound();
    // The log was durable before its commit, so no crash explains damage. Other failures may pass.
    const bool in_medium =
        error.code() == Errc::io || dynamic_cast<const IoError*>(&error) != nullptr;
    const bool is_lost = in_medium ? if_stuck == IfStuck::give_up : error.code() == Errc::damaged;
    if (is_lost) retire_log(*store, LogState::lost);
    return fmt::format("the last batch in {} cannot be applied, so its arrays {}: {}",
                       quote(store->name()),
                       is_lost ? "are damaged" : "wait for `pmgpu check --repair`", error.what());
  }
  retire_log(*store, LogState::none);
  return std::nullopt;
}

}  // namespace pmgpu::detail
