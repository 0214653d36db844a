// How a store opens, recovers from a crash and closes.

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/devices/renewal.hpp"
#include "store/format/formatting.hpp"
#include "store/in_place/redo_log.hpp"
#include "store/in_place/sealing.hpp"
#include "store/logs/log_change.hpp"
#include "store/sharing/locking.hpp"
#include "store/space/slide.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

std::shared_ptr<Store> Store::open(std::unique_ptr<Medium> medium, Mode mode,
                                   const Opening& opening) {
  Assembly stored =
      assemble(std::move(medium),
               {mode == Mode::read ? Pin::yes : Pin::no, opening.if_cut, mode, opening.known},
               opening.search);
  StoredState& state = stored.state;
  const std::uint64_t unknown_features = state.superblock.writer_features & ~kParityFeature;
  if (mode == Mode::write && unknown_features != 0) {
    fail(Errc::unsupported_format,
         "{} uses features of a newer format (bits {:#x}) and can only be read; upgrade pmgpu",
         quote(stored.devices->name()), unknown_features);
  }
  auto store = std::make_shared<Store>(stored, mode);
  const auto watch_shutdowns = [&] {
    for (const unsigned device : store->devices().present())
      store->shutdowns_.watch(store->devices().own(device), mode);
  };
  store->warnings_ = state.faults;
  if (mode == Mode::read) {
    watch_shutdowns();
    return store;
  }
  const Writer writer(*store);
  writer.heal_all(state);
  writer.record_absences();
  writer.trim();
  for (std::string& fault : store->warnings_) fault += ", and the damaged one has been rewritten";
  store->repairs_on_opening_ = store->warnings_;
  watch_shutdowns();
  writer.upgrade();
  std::ranges::move(recover(writer, IfStuck::leave_pending), std::back_inserter(store->warnings_));
  for (const Error& refusal : settle_logs(writer)) store->warnings_.emplace_back(refusal.what());
  const Upkeep done = take_devices_back(writer);
  store->repairs_on_opening_.insert(store->repairs_on_opening_.end(), done.repaired.begin(),
                                    done.repaired.end());
  store->warnings_.insert(store->warnings_.end(), done.problems.begin(), done.problems.end());
  return store;
}

std::vector<std::string> recover(const Writer& writer, IfStuck if_stuck) {
  std::vector<std::string> warnings;
  if (auto loss = replay_redo_log(writer, if_stuck)) warnings.push_back(std::move(*loss));
  if (auto stuck = finish_slides(writer, if_stuck)) warnings.push_back(std::move(*stuck));
  std::ranges::move(seal_after_crash(writer), std::back_inserter(warnings));
  return warnings;
}

std::shared_ptr<Store> Store::format(std::unique_ptr<Medium> medium, const CreateOptions& options) {
  lock_out_everyone(*medium);
  StoredState blank;
  blank.superblock = prepare_for_format(*medium, options);
  DeviceFinder finder({}, blank.superblock.uuid, Mode::write);
  Assembly stored = assemble_alone(std::move(medium), std::move(blank), std::move(finder));
  auto store = std::make_shared<Store>(stored, Mode::write);
  Writer(*store).commit({});
  store->shutdowns_.watch(store->devices().own(0), Mode::write);
  store->locks().unlock(kReaderLock);
  return store;
}

Store::Store(Assembly& stored, Mode mode)
    : FailStopDevices(std::move(stored.devices), mode),
      uuid_(stored.state.superblock.uuid),
      gives_parity_(stored.state.superblock.is_without_parity == 0),
      uses_(locks(), mode),
      revisions_(devices(), mode),
      shutdowns_(uuid_, [this] { sync(); }),
      read_counts_(uuid_text()),
      repairs_(devices(), uuid_, mode),
      commit_state_(devices()) {
  if (mode == Mode::write) commit_state_.claim(stored);
  commit_state_.adopt(stored);
  // No handle of this store can have what is retired already.
  stored.state.retired.clear();
  revisions_.learn(stored.state);
  stored.state.catalog = Catalog();  // which would keep the space of all that recovery replaces
}

Store::~Store() {
  if (const auto call = on_closing_.load(); call != nullptr && !is_inherited()) call();
  try {
    if (!is_inherited()) read_counts_.save();
    if (!has_failed() && !is_inherited()) shutdowns_.close();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it reads as a killed writer
  }
}

}  // namespace pmgpu::detail
