#include "store/sharing/committed_view.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/in_place/redo_log.hpp"
#include "store/snapshots/snapshot_hold.hpp"

namespace pmgpu::detail {
namespace {

class ReadOnlyView : public Medium {
 public:
  ReadOnlyView(Medium& inner, ArrayRecord array) : inner_(inner), array_(std::move(array)) {}

  [[nodiscard]] const std::string& name() const override { return inner_.name(); }
  [[nodiscard]] MediumKind kind() const override { return inner_.kind(); }
  Durability durability() override { return inner_.durability(); }
  Speed speed() override { return inner_.speed(); }
  [[nodiscard]] const RangeLocks& locks() const override { return inner_.locks(); }
  [[nodiscard]] std::unique_ptr<RangeLocks> open_more_locks() const override {
    return inner_.open_more_locks();
  }
  [[nodiscard]] std::uint64_t size() const override { return inner_.size(); }
  [[nodiscard]] std::uint64_t size_unit() const override { return inner_.size_unit(); }
  [[nodiscard]] Disk* disk() override { return inner_.disk(); }

  void resize(std::uint64_t /*size*/) override { refuse(); }
  void reserve(Extent /*extent*/) override { refuse(); }
  void write(std::uint64_t /*offset*/, std::span<const std::byte> /*bytes*/) override { refuse(); }
  void flush(Extent /*extent*/) override { refuse(); }
  void sync() override { refuse(); }

  std::shared_ptr<Mapping> map(Extent extent, Mode /*mode*/) override {
    auto copy = Mapping::anonymous(extent.bytes);
    read(extent.offset, copy->bytes());
    return copy;
  }
  void cut_off(const Mapping& /*mapping*/, Extent /*extent*/, OnStore /*on_store*/) override {}

 protected:
  [[nodiscard]] Medium& inner() const { return inner_; }
  [[nodiscard]] const ArrayRecord& array() const { return array_; }

 private:
  [[noreturn]] void refuse() const {
    fail(Errc::busy, "a change in {} could not be finished; run `pmgpu check --repair`",
         quote(name()));
  }

  Medium& inner_;
  const ArrayRecord array_;
};

/// It lays other bytes over those that it reads.
class PatchedView : public ReadOnlyView {
 public:
  using ReadOnlyView::ReadOnlyView;

  void read(std::uint64_t offset, std::span<std::byte> out) override {
    inner().read(offset, out);
    patch(offset, out);
  }

  IoTally read_bulk(std::span<const IoPiece> pieces) override {
    const IoTally tally = inner().read_bulk(pieces);
    for (const IoPiece& piece : pieces) patch(piece.offset, piece.memory);
    return tally;
  }

  // Where the system allows private pages, only those that are patched take memory.
  std::shared_ptr<Mapping> map(Extent extent, Mode mode) override {
    auto mapping = inner().map(extent, Mode::read);
    if (!inner().make_private(*mapping, extent)) return ReadOnlyView::map(extent, mode);
    patch(extent.offset, mapping->bytes());
    return mapping;
  }

 private:
  virtual void patch(std::uint64_t offset, std::span<std::byte> bytes) const = 0;
};

class LogApplied final : public PatchedView {
 public:
  LogApplied(Medium& medium, const ArrayRecord& record, std::shared_ptr<const PendingLog> log)
      : PatchedView(medium, record), log_(std::move(log)), changes_(log_->index.at(record.id)) {}

  void read(std::uint64_t offset, std::span<std::byte> out) override {
    // A table is read a page at a time.
    for (const std::uint64_t table : array().table_offsets) {
      const Extent pages{table, checksum_table_bytes(array().blocks())};
      if (TablePage page; pages.contains({offset, kBlockBytes}) &&
                          changes_.read_page((offset - table) / kBlockBytes, page, log_->read)) {
        std::memcpy(out.data(), &page, std::min(out.size(), sizeof page));
        return;
      }
    }
    PatchedView::read(offset, out);
  }

 private:
  void patch(std::uint64_t offset, std::span<std::byte> bytes) const override {
    if (array().on_medium(array().all_blocks()).contains({offset, bytes.size()}))
      changes_.patch(offset - array().data_offset, bytes, log_->read);
    if (const Extent parity = array().parity(); parity.contains({offset, bytes.size()}))
      changes_.patch_parity(offset - parity.offset, bytes, log_->read);
  }

  const std::shared_ptr<const PendingLog> log_;
  const ArrayLog& changes_;
};

class SlideUndone final : public ReadOnlyView {
 public:
  using ReadOnlyView::ReadOnlyView;

  void read(std::uint64_t offset, std::span<std::byte> out) override {
    const Extent moved{array().table_offsets[0], array().slide.moved};
    const std::uint64_t lower = moved.overlap({offset, out.size()}).bytes;
    if (lower > 0) inner().read(offset - array().slide.distance, out.first(lower));
    if (lower < out.size()) inner().read(offset + lower, out.subspan(lower));
  }
};

class OwnBlock final : public ReadOnlyView {
 public:
  using ReadOnlyView::ReadOnlyView;

  void read(std::uint64_t offset, std::span<std::byte> out) override {
    const Extent bytes = offset == array().parity().offset ? Extent{offset, array().bytes}
                                                           : array().on_medium({0, array().bytes});
    const std::uint64_t own = bytes.overlap({offset, out.size()}).bytes;
    inner().read(offset, out.first(own));
    std::ranges::fill(out.subspan(own), std::byte{});
  }
};

class SavedBlocksShown final : public PatchedView {
 public:
  SavedBlocksShown(const DeviceSet& devices, Medium& medium, std::shared_ptr<Medium> view,
                   const ArrayRecord& record, std::shared_ptr<SnapshotHold> snapshot)
      : PatchedView(view ? *view : medium, record),
        devices_(devices),
        medium_(medium),
        view_(std::move(view)),
        snapshot_(std::move(snapshot)) {}

  // The caller holds off changes in place.
  std::shared_ptr<Mapping> map(Extent extent, Mode mode) override {
    if (view_ || !snapshot_->saved_in(extent).empty()) return PatchedView::map(extent, mode);
    auto mapping = medium_.map(extent, Mode::read);
    medium_.cut_off(*mapping, extent, OnStore::copy);
    return mapping;
  }

  std::shared_ptr<Mapping> map_around(Extent extent, const std::vector<Extent>& parts,
                                      OnStore on_store, const FillPart& fill) override {
    if (view_) return PatchedView::map_around(extent, parts, on_store, fill);
    std::vector<Extent> all = parts;
    for (const SavedIndex::Copy& copy : snapshot_->saved_in(extent)) all.push_back(copy.blocks);
    return medium_.map_around(extent, joined_runs(std::move(all)), on_store, fill);
  }

 private:
  void patch(std::uint64_t offset, std::span<std::byte> bytes) const override {
    for (const SavedIndex::Copy& copy : snapshot_->saved_in({offset, bytes.size()})) {
      at_offset(copy.blocks.offset, [&] {
        devices_.medium_at(copy.offset)
            .read(copy.offset, bytes.subspan(copy.blocks.offset - offset, copy.blocks.bytes));
      });
    }
  }

  const DeviceSet& devices_;
  Medium& medium_;
  const std::shared_ptr<Medium> view_;
  const std::shared_ptr<SnapshotHold> snapshot_;
};

}  // namespace

std::shared_ptr<const PendingLog> open_pending_log(Store& store, const Catalog& catalog) {
  if (!catalog.redo_log) return nullptr;
  const ArrayRecord& record = *catalog.redo_log;
  auto log = std::make_shared<PendingLog>(
      PendingLog{.id = record.id,
                 .read = reader_of_log(store, record),
                 .space = store.view_locks()->keep_space(std::string(kLogName), record)});
  // Only a lock that came before the log was retired keeps its space.
  const auto newest = store.revisions().newest_catalog();
  const std::optional<ArrayRecord>& now = newest->redo_log;
  if (!now || now->id != record.id) return nullptr;
  log->index = index_log(catalog, record.bytes, log->read);
  return log;
}

std::shared_ptr<Medium> with_log_applied(Medium& medium, const ArrayRecord& array,
                                         std::shared_ptr<const PendingLog> log) {
  return std::make_shared<LogApplied>(medium, array, std::move(log));
}

std::shared_ptr<Medium> with_slide_undone(Medium& medium, const ArrayRecord& array) {
  return std::make_shared<SlideUndone>(medium, array);
}

std::shared_ptr<Medium> with_own_block(Medium& medium, const ArrayRecord& array) {
  return std::make_shared<OwnBlock>(medium, array);
}

std::shared_ptr<Medium> with_saved_blocks(const DeviceSet& devices, std::shared_ptr<Medium> view,
                                          const ArrayRecord& array,
                                          std::shared_ptr<SnapshotHold> snapshot) {
  return std::make_shared<SavedBlocksShown>(devices, devices.medium(array.device()),
                                            std::move(view), array, std::move(snapshot));
}

}  // namespace pmgpu::detail
