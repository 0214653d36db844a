#include "store/upkeep/check.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"
#include "store/arrays/save_check.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/devices/device_check.hpp"
#include "store/handles.hpp"
#include "store/in_place/draft_log.hpp"
#include "store/in_place/sealing.hpp"
#include "store/snapshots/snapshot_check.hpp"

namespace pmgpu::detail {
namespace {

class Checker {
 public:
  /// `repairer` is null unless it is to repair.
  Checker(std::shared_ptr<Store> store, const CheckOptions& options, const Writer* repairer)
      : store_(std::move(store)), options_(options), repairer_(repairer) {}

  CheckReport run() {
    if (options_.repair) report_.repaired = store_->take_repairs();
    for (const unsigned device : store_->devices().present()) check_commit_record(device);
    if (options_.repair) {
      for (std::string& fault : recover(*repairer_, IfStuck::give_up))
        report_.problems.push_back(std::move(fault));
      repair_devices(*repairer_, options_.progress, report_);
    }
    check_devices(*store_, report_);
    const auto catalog = store_->catalog();
    if (const auto& log = catalog->redo_log) {
      if (auto fault = fault_in_unlocked(store_, std::string(kLogName), *log))
        report_.problems.push_back(*fault);
    }
    for (const auto& [name, object] : catalog->objects()) {
      for (const auto& [member, array] : object->arrays) total_bytes_ += array.bytes;
    }
    for (const auto& [name, object] : catalog->objects()) {
      const std::size_t first_problem = report_.problems.size();
      if (!check_presence(*store_, name, *object, report_)) continue;
      bool whole = true;
      for (const auto& [member, record] : object->arrays) {
        const std::string label = member_label(name, member);
        const Array array =
            object->kind == kArrayKind
                ? handle_of(store_, label, record)
                : Handles::wrap<Array>(std::make_shared<const StoredArray>(store_, label, record));
        whole = check_array({name, member}, array) && whole;
      }
      if (!whole) report_.damaged.push_back(name);
      // A repair may have replaced some of its copies.
      check_aside(store_, name, options_.repair ? *store_->catalog()->object(name) : *object,
                  repairer_, first_problem, report_);
    }
    if (!store_->snapshot())
      check_snapshots(store_, *(options_.repair ? store_->catalog() : catalog), repairer_, report_);
    if (options_.repair) finish_repair();
    return std::move(report_);
  }

 private:
  // Read again, since the damage may be newer than this handle.
  void check_commit_record(unsigned device) {
    StoredState state;
    try {
      state = store_->commit_state().reread(device);
    } catch (const Error& error) {
      if (error.code() == Errc::busy || error.code() == Errc::invalid_argument) throw;
      if (!options_.repair || dynamic_cast<const CatalogIsLost*>(&error) == nullptr) {
        report_.problems.emplace_back(error.what());
        return;
      }
      repairer_->rewrite_catalog(device);
      report_.repaired.push_back(
          fmt::format("the catalog of {} could not be read, and has been stored again from memory",
                      quote(store_->devices().own(device).name())));
      return;
    }
    if (options_.repair) repairer_->heal(device, state);
    for (std::string& fault : state.faults) {
      (options_.repair ? report_.repaired : report_.problems).push_back(std::move(fault));
    }
  }

  void finish_repair() {
    store_->sync();
    const bool in_doubt = store_->shutdowns().data_is_in_doubt();
    std::erase_if(report_.unsealed, [&](const std::string& name) {
      if (!accept_as_it_is(name)) return false;
      std::erase(report_.unverified, name);
      report_.repaired.push_back(fmt::format(
          "array {} was changed by an edit that never closed, and is now sealed as it is{}",
          quote(name),
          in_doubt ? "; what the unsafe shutdown did to the edited range cannot be told" : ""));
      return true;
    });
    if (in_doubt && report_.ok() && report_.unsealed.empty()) {
      store_->shutdowns().clear_doubt();
      report_.repaired.emplace_back("there was an unsafe shutdown, and every checksum holds");
    }
  }

  /// False while it is edited, or could not be given checksums. Its next edit is still told.
  bool accept_as_it_is(const std::string& name) {
    const auto found = store_->catalog()->object(name);
    if (!found || found->kind != kArrayKind) return false;
    const ArrayRecord& array = found->arrays.at("");
    if (array.in_place.mark != EditMark::in_doubt || array.in_place.unsealed.bytes > 0)
      return false;
    repairer_->commit({.in_place = {{array.id, {.mark = EditMark::interrupted}}}});
    return true;
  }

  // Each step has a snapshot of its own, so that what a writer saves for it is soon free again.
  bool check_array(const ArrayKey& key, const Array& array) {
    constexpr std::uint64_t kStepBytes = 256_MiB;
    bool sealed = true;
    bool verified = true;
    Extent judged;
    CopyCheck copies;
    const auto step = [&](const std::function<void(const StoredArray&)>& check) {
      // A repair holds a Writer, so nothing changes.
      const auto version = current_version(options_.repair ? array : passing(array));
      copies.check_each(*version, check);
      const InPlace& state = version->record().in_place;
      if (state.is_sealed()) return;
      sealed = false;
      if (verified && std::exchange(judged, state.unsealed) != state.unsealed)
        verified = mark_if_sealed_now(*version) != EditMark::in_doubt;
      verified = verified && state.mark != EditMark::in_doubt;
    };
    try {
      step([&](const StoredArray& version) { check_tables(version); });
      for (std::uint64_t start = 0; start < array.bytes(); start += kStepBytes) {
        const Extent part{start, std::min(kStepBytes, array.bytes() - start)};
        step([&](const StoredArray& version) { read_part(version, part); });
        done_bytes_ += part.bytes;
        if (options_.progress) options_.progress("checking", done_bytes_, total_bytes_);
      }
    } catch (const Error& error) {
      if (error.code() != Errc::changed && error.code() != Errc::busy) {
        report_.problems.emplace_back(error.what());
        return false;
      }
      sealed = verified = false;
    }
    copies.conclude(*store_, key, repairer_, report_);
    if (!sealed) report_.unsealed.push_back(array.name());
    if (!verified) report_.unverified.push_back(array.name());
    return true;
  }

  void check_tables(const StoredArray& array) {
    const ChecksumTable table = array.table();
    std::vector<ChecksumTable::BadPage> bad_pages;
    array.reading({}, Verify::yes, [&] { bad_pages = table.find_bad_pages(); });
    if (bad_pages.empty()) return;
    // An edit that closes rewrites pages without waiting for readers, and an append the last.
    const ArrayRecord record = array.with_all_rows().record();
    const Revisions::News news = store_->revisions().news_of(record);
    if (record.in_place.unsealed.bytes > 0 && news.state != record.in_place) return;
    if (news.record && news.record->bytes > record.bytes) {
      std::erase_if(bad_pages, [&](ChecksumTable::BadPage page) {
        return page.index == (record.blocks() - 1) / kSumsPerPage;
      });
    }
    std::size_t repaired = 0;
    for (const auto& page : bad_pages) repaired += options_.repair && table.repair(page) ? 1 : 0;
    const auto describe = [&](std::size_t pages) {
      return fmt::format("the two checksum tables of array {} have {} damaged page{}",
                         quote(array.name()), pages, pages == 1 ? "" : "s");
    };
    if (repaired > 0) report_.repaired.push_back(describe(repaired));
    if (repaired < bad_pages.size()) {
      report_.problems.push_back(describe(bad_pages.size() - repaired));
    }
  }

  static void read_part(const StoredArray& array, Extent part) {
    parallel_for(part.bytes, 1_MiB, [&](std::uint64_t begin, std::uint64_t end) {
      std::vector<std::byte> piece(end - begin);
      array.read(part.offset + begin, piece, Verify::yes);
    });
  }

  std::shared_ptr<Store> store_;
  const CheckOptions& options_;
  const Writer* const repairer_;
  CheckReport report_;
  std::uint64_t done_bytes_ = 0;
  std::uint64_t total_bytes_ = 0;
};

}  // namespace

CheckReport check_store(const std::shared_ptr<Store>& store, const CheckOptions& options) {
  if (!options.repair) return Checker(store, options, nullptr).run();
  const TransactionLock transaction_lock(*store);
  const Writer writer(*store);
  return Checker(store, options, &writer).run();
}

}  // namespace pmgpu::detail
