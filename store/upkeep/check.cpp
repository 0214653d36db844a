#include "store/upkeep/check.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <pmgpu/keyed_store.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/arrays/save_check.hpp"
#include "store/devices/device_check.hpp"
#include "store/handles.hpp"
#include "store/in_place/draft_log.hpp"
#include "store/keyed/keyed_upkeep.hpp"
#include "store/logs/log_change.hpp"
#include "store/logs/log_upkeep.hpp"
#include "store/snapshots/snapshot_check.hpp"
#include "store/upkeep/array_check.hpp"
#include "store/upkeep/moving_repairs.hpp"

namespace pmgpu::detail {
namespace {

/// No earlier check says what an unsafe shutdown has lost.
std::optional<std::chrono::seconds> older_than(Store& store, const CheckOptions& options) {
  if (options.older_than && store.shutdowns().data_is_in_doubt()) return std::chrono::seconds();
  return options.older_than;
}

class Checker {
 public:
  /// `repairer` is null unless it is to repair.
  Checker(std::shared_ptr<Store> store, const CheckOptions& options, const Writer* repairer)
      : store_(std::move(store)),
        options_(options),
        repairer_(repairer),
        times_(*store_, older_than(*store_, options), report_) {}

  CheckReport run() {
    if (options_.repair) report_.repaired = store_->take_repairs();
    for (const unsigned device : store_->devices().present()) check_commit_record(device);
    if (options_.repair) {
      for (std::string& fault : recover(*repairer_, IfStuck::give_up))
        report_.problems.push_back(std::move(fault));
      for (const Error& refusal : settle_logs(*repairer_, IfStuck::give_up)) {
        (refusal.code() == Errc::no_space ? report_.warnings : report_.problems)
            .emplace_back(refusal.what());
      }
      repair_devices(*repairer_, options_.progress, report_);
    }
    check_devices(*store_, report_);
    check_objects();
    if (options_.repair) move_off_bad_blocks(*repairer_, must_move_, report_);
    add_missing_parity(*store_, repairer_, report_);
    if (options_.repair) finish_repair();
    times_.forget_the_rest();
    return std::move(report_);
  }

 private:
  void check_objects() {
    const auto catalog = store_->catalog();
    if (const auto& log = catalog->redo_log) {
      if (auto fault = fault_in_unlocked(store_, std::string(kLogName), *log))
        report_.problems.push_back(*fault);
    }
    // What has waited longest goes first, so that checks which are cut short come to all in turn.
    std::vector<std::pair<std::int64_t, const Catalog::Objects::Entry*>> queue;
    for (const auto& entry : catalog->objects()) {
      std::int64_t oldest = INT64_MAX;
      for (const auto& [member, array] : entry.second->arrays) {
        if (array.slab) continue;
        total_bytes_ += array.bytes;
        if (times_.may_skip()) oldest = std::min(oldest, oldest_check_of(array, times_));
      }
      queue.emplace_back(oldest, &entry);
    }
    std::ranges::stable_sort(queue, {}, [](const auto& each) { return each.first; });
    for (const auto& [oldest, entry] : queue) check_object(entry->first, *entry->second);
    if (!store_->snapshot())
      check_snapshots(run_, *(options_.repair ? store_->catalog() : catalog));
  }

  void check_object(const std::string& name, const ObjectRecord& object) {
    const std::size_t first_problem = report_.problems.size();
    if (!check_presence(*store_, name, object, report_)) return;
    const bool is_whole = check_members(name, object);
    if (object.aside.empty()) return;
    const auto check = [&] {
      const std::size_t problems = report_.problems.size();
      // A repair may have replaced some of its copies.
      check_aside(store_, name, options_.repair ? *store_->catalog()->object(name) : object,
                  repairer_, first_problem, report_);
      return report_.problems.size() <= problems;
    };
    if (!is_whole) return void(check());
    times_.check_if_due(CheckTimes::key_of(object.aside, 0), bytes_of(object.aside), check);
  }

  /// Whether it can be read whole.
  bool check_members(const std::string& name, const ObjectRecord& object) {
    const std::size_t first_problem = report_.problems.size();
    std::set<std::string> damaged = find_damaged_members(name, object);
    if (options_.repair && is_log(object) && object.kind == KeyedStore::kKind &&
        repair(name, damaged)) {
      report_.problems.resize(first_problem);
      forget_moves_of(name);
      damaged = find_damaged_members(name, *store_->catalog()->object(name));
    }
    if (damaged.empty() && (!is_log(object) || has_lost_no_record(name, object))) return true;
    report_.damaged.push_back(name);
    forget_moves_of(name);
    return false;
  }

  void forget_moves_of(const std::string& name) {
    std::erase_if(must_move_, [&](const ArrayKey& key) { return key.object == name; });
  }

  std::set<std::string> find_damaged_members(const std::string& name, const ObjectRecord& object) {
    std::set<std::string> damaged;
    for (const auto& [member, record] : object.arrays) {
      if (record.slab) continue;
      const std::string label = member_label(name, member);
      const Array array =
          object.kind == kArrayKind
              ? handle_of(store_, label, record)
              : Handles::wrap<Array>(std::make_shared<const StoredArray>(store_, label, record));
      const Soundness soundness =
          check_array(run_, {name, member}, array, [&](std::uint64_t bytes) {
            done_bytes_ = std::min(done_bytes_ + bytes, total_bytes_);
            if (options_.progress && bytes > 0)
              options_.progress("checking", done_bytes_, total_bytes_);
          });
      if (soundness == Soundness::damaged) damaged.insert(member);
      if (soundness == Soundness::must_move) must_move_.push_back({name, member});
    }
    return damaged;
  }

  /// Whether that has changed the keyed store.
  bool repair(const std::string& name, const std::set<std::string>& damaged) {
    const std::uint64_t before = store_->catalog()->generation;
    try {
      for (std::string& done : repair_keyed_store(*repairer_, name, damaged))
        report_.repaired.push_back(std::move(done));
    } catch (const Error& error) {
      store_->require_sound();
      report_.warnings.push_back(fmt::format("cannot repair {}: {}", quote(name), error.what()));
    }
    return store_->catalog()->generation != before;
  }

  bool has_lost_no_record(const std::string& name, const ObjectRecord& object) {
    try {
      verify_log({store_, name, options_.repair ? *store_->catalog()->object(name) : object});
      return true;
    } catch (const Error& error) {
      report_.problems.emplace_back(error.what());
      return !is_damage(error.code());
    }
  }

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

  std::shared_ptr<Store> store_;
  const CheckOptions& options_;
  const Writer* const repairer_;
  CheckReport report_;
  CheckTimes times_;
  const CheckRun run_{store_, repairer_, times_, report_};
  std::vector<ArrayKey> must_move_;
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
