#include "store/devices/assembly.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/format/formatting.hpp"
#include "store/sharing/locking.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::string_view kWrittenApart =
    "has diverged: it and the others were written to apart; open each half by its own path";

/// Whether `commit` led to `newest`. `left` did, and is known even once its stamp has expired.
bool is_ancestor(CommitId commit, const Catalog& newest, CommitId left) {
  if (commit.generation == left.generation) return commit == left;
  const std::uint64_t stamp = newest.stamp_of(commit.generation);
  return commit.generation <= newest.generation &&
         (stamp == commit.stamp || (stamp == 0 && commit.generation < left.generation));
}

/// Whether the device may have an acknowledged commit that `newest` lacks. A last commit that was
/// meant for another member too, and is not in that one's history, was cut short.
bool has_diverged(const Superblock& own, const DeviceRecord& record, const StoredState& newest) {
  const CommitId left = record.left.value_or(newest.superblock.commit());
  if (is_ancestor(own.commit(), newest.catalog, left)) return false;
  // A number may have gone to another device since.
  const DeviceMask older = devices_where(*newest.catalog.devices, [&](const DeviceRecord& each) {
    return each.joined < own.generation;
  });
  const DeviceMask witnesses =
      (own.members & newest.superblock.members & older) - DeviceMask::of(own.device);
  const bool may_lack_left = record.left && !record.has_got_left;
  return own.is_on_all != 0 || !witnesses ||
         own.generation + (may_lack_left ? 1 : 0) <= left.generation ||
         !is_ancestor({own.generation - 1, own.parent_stamp}, newest.catalog, left);
}

class Assembler {
 public:
  Assembler(std::unique_ptr<Medium> opened, StoredState state, const StateOptions& options,
            const DeviceSearch& search)
      : options_(options),
        name_(opened->name()),
        opened_id_(state.superblock.device_id),
        source_id_(opened_id_),
        finder_(search, state.superblock.uuid, options.mode),
        state_(std::move(state)) {
    const DeviceRecord& record = table().at(state_.superblock.device);
    finder_.start_from(*opened, record);
    const std::string path = finder_.has_moved() ? path_to_record(name_) : record.path;
    found_[opened_id_] = {{.path = path}, std::move(opened), state_.superblock};
    find_more();
  }

  Assembly run() && {
    settle_on_newest();
    // An old image in another place is somebody's backup.
    if (finder_.has_moved() && !finder_.is_copy() && is_behind(opened_id_)) {
      finder_.take_for_a_copy();
      std::erase_if(found_, [&](const auto& entry) { return entry.first != opened_id_; });
      read_newest();
      settle_on_newest();
    }
    Assembly all;
    all.devices = std::make_unique<DeviceSet>(name_, finder_);
    all.devices->set_home(state_.superblock.device);
    for (const auto& [number, record] : table()) {
      FoundDevice& device = found_.at(record.id);
      if (record.id == source_id_) device.superblock = state_.superblock;
      if (device.medium && record.id != source_id_) judge(device, number, record);
      if (device.medium) all.superblocks[number] = device.superblock;
      if (device.medium && record.id == opened_id_ && !record.is_volatile)
        all.devices->set_home(number);
      device.status.joined = record.joined;
      all.devices->add(number, std::move(device), record.is_volatile);
    }
    all.state = std::move(state_);
    return all;
  }

 private:
  [[nodiscard]] const DeviceTable& table() const { return *state_.catalog.devices; }
  [[nodiscard]] const DeviceRecord* record_of(std::uint64_t id) const {
    const auto found =
        std::ranges::find(table(), id, [](const auto& entry) { return entry.second.id; });
    return found != table().end() ? &found->second : nullptr;
  }

  /// False if it has looked for all of them before.
  bool find_more() {
    const std::size_t before = found_.size();
    for (const auto& [number, record] : table()) {
      if (!found_.contains(record.id)) found_[record.id] = finder_.find(record);
    }
    return found_.size() > before;
  }

  /// A volatile device has a say only where no other is left. Of two commits of one generation, one
  /// that is on all counts, or else the one that left a device out, which came later.
  [[nodiscard]] std::vector<std::uint64_t> newest_first() const {
    std::vector<std::uint64_t> ids;
    for (const std::uint64_t boot : {std::uint64_t{0}, id_of_this_boot()}) {
      for (const auto& [id, device] : found_) {
        if (device.medium && device.superblock.boot_id == boot) ids.push_back(id);
      }
      if (!ids.empty()) break;
    }
    std::ranges::sort(ids, std::greater(), [&](std::uint64_t id) {
      const Superblock& own = found_.at(id).superblock;
      return std::tuple(own.generation, own.is_on_all, -own.members.count(), id == opened_id_);
    });
    return ids;
  }

  void read_from(std::uint64_t id) {
    // Nothing changes under a writer. A reader must pin its commit on every device.
    const bool is_known = id == source_id_;
    if (is_known && options_.mode == Mode::write) return;
    LockGroup locks;
    unsigned members = 0;
    for (const auto& [other, device] : found_) {
      if (device.medium && members < kMostDevices) locks.set(members++, &device.medium->locks());
    }
    locks.unlock({pin_lock(0).offset, kLargestSize});
    StateOptions options = options_;
    options.locks = &locks;
    options.known = is_known ? &state_ : options_.known;
    StoredState state = read_stored_state(*found_.at(id).medium, options);
    if (is_known && state.faults.empty()) state.faults = std::move(state_.faults);
    state_ = std::move(state);
    source_id_ = id;
  }

  /// If the newest device has no whole catalog, another member of its commit serves. It may be one
  /// behind if that commit was cut short.
  void read_newest() {
    const std::vector<std::uint64_t> ids = newest_first();
    DeviceMask members;
    std::uint64_t least = 0;
    std::exception_ptr loss;
    for (const std::uint64_t id : ids) {
      const Superblock& own = found_.at(id).superblock;
      if (id == ids.front())
        std::tie(members, least) = std::pair(own.members, own.least_generation());
      if (own.lacks_objects != 0 || (id != ids.front() && !members.has(own.device))) continue;
      try {
        read_from(id);
        if (state_.superblock.lacks_objects == 0 && state_.superblock.generation >= least) return;
      } catch (const CatalogIsLost&) {
        loss = std::current_exception();
      } catch (const Error& error) {
        if (id == opened_id_ || !is_damage(error.code())) throw;
        found_.at(id).leave_out(DeviceState::missing,
                                fmt::format("cannot be read: {}", error.what()));
      }
    }
    if (loss) std::rethrow_exception(loss);
    std::string faults;
    for (const auto& [id, device] : found_) {
      if (!device.medium)
        faults += fmt::format("; {} {}", quote(device.status.path), device.status.fault);
    }
    fail(Errc::device_missing, "no device at hand has the catalog of {}{}", quote(name_), faults);
  }

  /// The half that was opened counts, whether or not another is newer.
  void settle_on_newest() {
    for (;;) {
      read_newest();
      if (find_more()) continue;
      const Superblock& opened = found_.at(opened_id_).superblock;
      const DeviceRecord* const record = record_of(opened_id_);
      if (source_id_ == opened_id_ || opened.boot_id != 0 ||
          (record != nullptr && !is_apart(*record)))
        return;
      found_.at(source_id_)
          .leave_out(
              DeviceState::diverged,
              record != nullptr
                  ? std::string(kWrittenApart)
                  : fmt::format("has diverged: it no longer has {} as a device", quote(name_)));
    }
  }

  /// It looks again, since a writer may have replaced a commit that was cut short.
  [[nodiscard]] bool is_apart(const DeviceRecord& record) const {
    const FoundDevice& device = found_.at(record.id);
    return has_diverged(device.superblock, record, state_) &&
           has_diverged(read_superblock(*device.medium), record, state_);
  }

  /// It looks again, since a writer may have gone on.
  [[nodiscard]] bool is_behind(std::uint64_t id) const {
    const DeviceRecord* const record = record_of(id);
    if (record == nullptr) return true;
    const std::uint64_t generation = read_superblock(*found_.at(id).medium).generation;
    if (const auto left = record->left)
      return generation + (record->has_got_left ? 0 : 1) < left->generation;
    return generation < state_.superblock.least_generation();
  }

  [[nodiscard]] bool is_cut_short(Medium& medium, const DeviceRecord& record) const {
    if (options_.if_cut == IfCutShort::read_what_is_left) return false;
    if (options_.mode == Mode::write && medium.size() < record.size) return true;
    // A writer grows a file before a superblock says so, and shrinks it afterwards.
    const std::uint64_t before = read_superblock(medium).size;
    const std::uint64_t size = medium.size();
    return size < before && size < read_superblock(medium).size;
  }

  void judge(FoundDevice& device, unsigned number, const DeviceRecord& record) const {
    const Superblock& own = device.superblock;
    const bool apart = is_apart(record);
    if (record.is_volatile && own.boot_id != id_of_this_boot()) {
      device.leave_out(DeviceState::stale, "is stale: it was written before the last reboot");
    } else if (apart && !record.is_volatile) {
      device.leave_out(DeviceState::diverged, std::string(kWrittenApart));
    } else if (apart || own.device != number || is_behind(record.id)) {
      device.leave_out(DeviceState::stale,
                       fmt::format("is stale: it has generation {}, and the namespace {}",
                                   own.generation, state_.catalog.generation));
    } else if (is_cut_short(*device.medium, record)) {
      device.leave_out(DeviceState::missing, "is cut short");
    }
  }

  const StateOptions& options_;
  const std::string name_;
  const std::uint64_t opened_id_;
  std::uint64_t source_id_;  // of `state_`
  DeviceFinder finder_;
  StoredState state_;
  std::map<std::uint64_t, FoundDevice> found_;  // by id
};

void require_enough_to_write(const Assembly& all) {
  const DeviceSet& devices = *all.devices;
  const DeviceMask lacking = devices.known() - devices.volatiles() - devices.present();
  if (!devices.durable()) {
    throw Error(Errc::device_missing,
                devices.explain_need("writing to " + quote(devices.name()), lacking));
  }
  if (!devices.finder().is_copy() || !lacking) return;
  fail(Errc::read_only,
       "{} is a copy of one device of a namespace, without one of {}; copy all its devices, or use "
       "`pmgpu copy`",
       quote(devices.name()), quote(devices.status(lacking.first()).path));
}

}  // namespace

Assembly assemble_alone(std::unique_ptr<Medium> medium, StoredState state, DeviceFinder finder) {
  Assembly all{std::make_unique<DeviceSet>(medium->name(), std::move(finder)), std::move(state)};
  all.superblocks[0] = all.state.superblock;
  all.devices->add(0, {{.path = path_to_record(all.devices->name())}, std::move(medium)}, false);
  return all;
}

Assembly assemble(std::unique_ptr<Medium> opened, const StateOptions& options,
                  const DeviceSearch& search) {
  lock_for(*opened, options.mode);
  if (options.mode == Mode::write) require_not_reused(*opened);
  StoredState state = read_stored_state(*opened, options);
  if (!state.superblock.has_devices()) {
    DeviceFinder finder(search, state.superblock.uuid, options.mode);
    return assemble_alone(std::move(opened), std::move(state), std::move(finder));
  }
  Assembly all = Assembler(std::move(opened), std::move(state), options, search).run();
  if (options.mode == Mode::write) require_enough_to_write(all);
  return all;
}

}  // namespace pmgpu::detail
