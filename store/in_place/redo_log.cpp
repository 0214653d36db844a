#include "store/in_place/redo_log.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"
#include "base/trace.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/devices/copies.hpp"
#include "store/in_place/array_edit.hpp"
#include "store/in_place/block_image.hpp"
#include "store/in_place/log_region.hpp"
#include "store/in_place/parity_log.hpp"
#include "store/parity/healing.hpp"

namespace pmgpu::detail {
namespace {

void apply_to_tables(const ChecksumTable& table, const Patches& pages) {
  parallel_for(pages.indices.size(), 64, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t i = begin, count = 0; i < end; i += count) {
      count = 1;
      while (i + count < end && pages.indices[i + count] == pages.indices[i] + count) ++count;
      table.write_pages(pages.indices[i],
                        {reinterpret_cast<const TablePage*>(pages.values) + i, count});
    }
  });
}

void apply_to_medium(const std::shared_ptr<Store>& store, const ArrayRecord& array,
                     const Patches& patches, Extent blocks) {
  const std::vector<Extent> shares = patches.shares_of(blocks);
  if (shares.empty()) return;
  Medium& medium = store->medium_of(array);
  if (!medium.is_on_disk()) {
    return EditMemory::on_medium(store, array, blocks, medium.view(array.on_medium(blocks)))
        ->apply(patches);
  }
  parallel_for(shares.size(), 1, [&](std::uint64_t index, std::uint64_t) {
    const std::vector<Extent> touched = patches.blocks_in(shares[index]);
    const BlockImage image(array, touched);
    const std::vector<IoPiece> pieces = image.pieces(touched);
    medium.read_bulk(pieces);
    for (const Extent run : touched) patches.patch(run.offset, image.at(run));
    medium.write_bulk(pieces);
  });
}

void apply_to_data(const std::shared_ptr<Store>& store, const ArrayRecord& array,
                   const Patches& patches) {
  const auto elsewhere = [&](Extent done) {
    store->for_each_present_copy(array, [&](Medium&, const ArrayRecord& copy) {
      for (const Extent blocks : array.all_blocks().without(done))
        apply_to_medium(store, copy, patches, blocks);
    });
  };
  const auto edit = store->uses().edit_of(array.id);
  edit ? edit->apply(patches, elsewhere) : elsewhere({});
}

void apply_sections(const std::shared_ptr<Store>& store, std::span<const LogSection> sections) {
  const TraceRange trace("apply the redo log");
  const auto catalog = store->catalog();
  for (const LogSection& section : sections) {
    const ArrayRecord& array = *catalog->find(section.array_id).second;
    if (section.target == LogTarget::data) {
      apply_to_data(store, array, section.patches);
      continue;
    }
    store->for_each_present_copy(array, [&](Medium& medium, const ArrayRecord& copy) {
      apply_to_tables({medium, store->uuid(), copy}, section.patches);
    });
  }
}

/// The commit's first sync makes what was applied durable.
void retire_log(const Writer& writer, LogState outcome, CatalogEdit edit = {}) {
  edit.retires_redo_log = true;
  for (const std::uint64_t id : writer.store()->catalog()->pending())
    edit.in_place[id].log = outcome;
  writer.commit(std::move(edit));
}

/// Giving up drops the copies that fail, in the edit that it returns, while a durable one is left.
CatalogEdit apply_by_regions(Store& store, const LogIndex& index, const ReadLog& read,
                             IfStuck if_stuck) {
  const TraceRange trace("apply the redo log");
  const auto catalog = store.catalog();
  CatalogEdit edit;
  for (const std::uint64_t id : catalog->pending()) {
    const ArrayRecord& array = *catalog->find(id).second;
    const ArrayLog& changes = index.at(id);
    const std::vector<std::uint64_t> regions = changes.regions();
    DeviceMask left = array.devices();
    store.for_each_present_copy(array, [&](Medium&, const ArrayRecord& copy) {
      try {
        parallel_for(regions.size(), 1, [&](std::uint64_t i, std::uint64_t) {
          apply_region(store, copy, changes, regions[i], read);
        });
        apply_parity(store, copy, changes, read);
      } catch (const Error& error) {
        left -= copy.devices();
        if (if_stuck != IfStuck::give_up || !is_damage(error.code()) ||
            !(left & store.devices().durable()))
          throw;
      }
    });
    if (left != array.devices()) edit.arrays[{*catalog->find(id).first}] = array.only_on(left);
  }
  return edit;
}

void require_no_stuck_log(const Store& store) {
  if (!store.catalog()->redo_log) return;
  fail(Errc::busy, "{} has an earlier batch that could not be applied; run `pmgpu check --repair`",
       quote(store.name()));
}

// New sums alone are no news to a reader: they are of blocks that it takes for unsealed.
void describe(const LogSection& section, const ArrayRecord& array, InPlaceEdit& edit) {
  const Patches& patches = section.patches;
  edit.log = LogState::pending;
  if (section.target == LogTarget::data) {
    edit.revises = true;
    edit.touched = patches.few_runs_around();
    edit.touched_exactly = [&] { return patches.blocks_in(array.all_blocks()); };
  } else if (const auto last = array.blocks() - 1; patches.indices.back() == last / kSumsPerPage) {
    const auto* const pages = reinterpret_cast<const TablePage*>(patches.values);
    edit.last_sum = pages[patches.indices.size() - 1].sums[last % kSumsPerPage];
  }
}

void commit_and_apply(const Writer& writer, CatalogEdit edit, DraftLog& log,
                      const std::function<void(const ArrayRecord& log)>& apply) {
  ArrayRecord record = log.seal();
  if (const auto catalog = writer.store()->catalog(); catalog->devices) {
    std::set<std::uint64_t> ids;
    for (const auto& [id, change] : edit.in_place) ids.insert(id);
    DeviceMask devices;
    for (const auto& [name, array] : edit.find(*catalog, ids)) devices |= array.devices();
    copy_redo_log(writer, record, devices);
  }
  edit.redo_log = record;
  writer.commit(std::move(edit));
  writer.store()->or_fail_for_good([&] {
    apply(record);
    retire_log(writer, LogState::none);
  });
}

}  // namespace

void reserve_targets(const Store& store, const ArrayRecord& array,
                     const std::vector<Extent>& blocks) {
  store.for_each_present_copy(array, [&](Medium& medium, const ArrayRecord& copy) {
    for (const Extent run : blocks) medium.reserve(copy.on_medium(run));
    for (const std::uint64_t table : copy.table_offsets)
      medium.reserve({table, checksum_table_bytes(copy.blocks())});
  });
}

void reserve_parity(const Store& store, const ArrayRecord& array, const std::vector<Extent>& runs) {
  if (runs.empty()) return;
  const Extent hull = hull_of(runs.front(), runs.back());
  store.for_each_present_copy(array, [&](Medium& medium, const ArrayRecord& copy) {
    medium.reserve({copy.parity().offset + hull.offset, hull.bytes});
  });
}

void require_no_bad_block(const StoredArray& array, Extent blocks) {
  array.store()->for_each_present_copy(
      array.record(), [&](Medium& medium, const ArrayRecord& copy) {
        if (!medium.bad_blocks().first_in(copy.on_medium(blocks))) return;
        heal_bad_blocks(*array.store(), copy.id, blocks);
        naming_place(array.name(), copy, blocks.offset, [&] {
          require_no_bad_block(medium, medium.bad_blocks(), copy.on_medium(blocks));
        });
      });
}

ReadLog reader_of_log(Store& store, const ArrayRecord& log) {
  const std::shared_ptr<Store> borrowed(std::shared_ptr<void>(), &store);
  StoredArray stored(borrowed, std::string(kLogName), log);
  stored.stop_counting_reads();
  std::vector<StoredArray> copies;
  for (const unsigned device :
       store.devices().fastest_first(log.devices() & store.devices().present()))
    copies.push_back(stored.only_on(device));
  if (copies.empty()) copies.push_back(std::move(stored));
  return [copies = std::move(copies)](std::uint64_t offset, std::span<std::byte> out) {
    for (const StoredArray& copy : copies) {
      try {
        return copy.read(offset, out, Verify::yes);
      } catch (const ArrayError& error) {
        // It has yet to name the array that is read through the log.
        if (&copy == &copies.back() || !is_damage(error.code())) throw Error(error);
      }
    }
  };
}

void commit_through_log(const Writer& writer, CatalogEdit edit,
                        std::span<const LogSection> sections, DraftLog& log,
                        const LogIndex& parity) {
  const std::shared_ptr<Store>& store = writer.store();
  std::uint64_t bytes = 0;
  require_no_stuck_log(*store);
  const auto catalog = store->catalog();
  for (const auto& [id, changes] : parity)
    reserve_parity(*store, *catalog->find(id).second, changes.parity_runs());
  for (const LogSection& section : sections) {
    const auto& [id, target, patches] = section;
    log.prefer(catalog->find(id).second->devices());
    describe(section, *catalog->find(id).second, edit.in_place[id]);
    bytes += DraftLog::bytes_of(patches);
    reserve_targets(*store, *catalog->find(id).second,
                    target == LogTarget::data ? std::vector{patches.hull().widened(kBlockBytes)}
                                              : std::vector<Extent>());
  }
  {
    const TraceRange trace("write the redo log");
    log.reserve(bytes);
    for (const auto& [id, target, patches] : sections) log.append(id, target, patches);
  }
  commit_and_apply(writer, std::move(edit), log, [&](const ArrayRecord& record) {
    apply_sections(store, sections);
    for (const auto& entry : parity) {
      const ReadLog read = reader_of_log(*store, record);
      store->for_each_present_copy(*store->catalog()->find(entry.first).second,
                                   [&](Medium&, const ArrayRecord& copy) {
                                     apply_parity(*store, copy, entry.second, read);
                                   });
    }
  });
}

void commit_through_log(const Writer& writer, CatalogEdit edit, DraftLog& log,
                        const LogIndex& index) {
  Store& store = *writer.store();
  require_no_stuck_log(store);
  for (const auto& [id, changes] : index) edit.in_place[id].log = LogState::pending;
  commit_and_apply(writer, std::move(edit), log, [&](const ArrayRecord& record) {
    apply_by_regions(store, index, reader_of_log(store, record), IfStuck::leave_pending);
  });
}

std::optional<std::string> replay_redo_log(const Writer& writer, IfStuck if_stuck) {
  const std::shared_ptr<Store>& store = writer.store();
  const auto catalog = store->catalog();
  const std::optional<ArrayRecord>& log = catalog->redo_log;
  if (!log) return std::nullopt;
  CatalogEdit edit;
  try {
    for (const std::uint64_t id : catalog->pending()) {
      const auto [name, array] = catalog->find(id);
      if (array->devices() & store->devices().durable()) continue;
      throw Error(Errc::device_missing,
                  store->devices().explain_need("array " + quote(*name),
                                                array->devices() - store->devices().volatiles()));
    }
    const ReadLog read = reader_of_log(*store, *log);
    const LogIndex index =
        catalog->pending().empty() ? LogIndex() : index_log(*catalog, log->bytes, read);
    for (const auto& [id, changes] : index) {
      reserve_targets(*store, *catalog->find(id).second, changes.spans());
      reserve_parity(*store, *catalog->find(id).second, changes.parity_runs());
    }
    edit = apply_by_regions(*store, index, read, if_stuck);
  } catch (const Error& error) {
    store->require_sound();
    // The log was durable before its commit, so no crash explains damage. Other failures may pass.
    const bool in_medium =
        error.code() == Errc::io || dynamic_cast<const IoError*>(&error) != nullptr;
    // A copy that is absent may be whole.
    const bool is_final = !in_medium && !(log->devices() - store->devices().present());
    const bool is_lost =
        (in_medium || error.code() == Errc::damaged) && (is_final || if_stuck == IfStuck::give_up);
    if (is_lost) retire_log(writer, LogState::lost);
    return fmt::format("the last batch in {} cannot be applied, so its arrays {}: {}",
                       quote(store->name()),
                       is_lost ? "are damaged" : "wait for `pmgpu check --repair`", error.what());
  }
  retire_log(writer, LogState::none, std::move(edit));
  return std::nullopt;
}

}  // namespace pmgpu::detail
