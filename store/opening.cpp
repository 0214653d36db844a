// How a store opens, recovers from a crash and closes.

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/format/formatting.hpp"
#include "store/in_place/redo_log.hpp"
#include "store/in_place/sealing.hpp"
#include "store/sharing/locking.hpp"
#include "store/space/slide.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

std::shared_ptr<Store> Store::open(std::unique_ptr<Medium> medium, Mode mode, IfCutShort if_cut,
                                   const Commit* known) {
  lock_for(*medium, mode);
  if (mode == Mode::write) require_not_reused(*medium);
  StoredState state =
      read_stored_state(*medium, {mode == Mode::read ? Pin::yes : Pin::no, if_cut, mode, known});
  if (mode == Mode::write && state.superblock.writer_features != 0) {
    fail(Errc::unsupported_format,
         "{} uses features of a newer format (bits {:#x}) and can only be read; upgrade pmgpu",
         quote(medium->name()), state.superblock.writer_features);
  }
  auto store = std::make_shared<Store>(std::move(medium), mode, state.superblock);
  if (mode == Mode::write) store->commit_state_.claim(state, store->medium());
  store->commit_state_.adopt(state.catalog);
  // No handle of this store can have what is retired already.
  state.retired.clear();
  store->revisions_.learn(state);
  state.catalog = Catalog();  // which would keep the space of all that recovery replaces
  store->warnings_ = state.faults;
  if (mode == Mode::read) {
    store->shutdowns_.open(mode);
    return store;
  }
  const Writer writer(*store);
  writer.heal(state);
  writer.trim();
  for (std::string& fault : store->warnings_) fault += ", and the damaged one has been rewritten";
  store->repairs_ = store->warnings_;
  store->shutdowns_.open(mode);
  writer.upgrade();
  std::ranges::move(recover(writer, IfStuck::leave_pending), std::back_inserter(store->warnings_));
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
  const Superblock blank = prepare_for_format(*medium, options);
  auto store = std::make_shared<Store>(std::move(medium), Mode::write, blank);
  Writer(*store).commit({});
  store->shutdowns_.open(Mode::write);
  store->medium().locks().unlock(kReaderLock);
  return store;
}

Store::Store(std::unique_ptr<Medium> locked, Mode mode, const Superblock& superblock)
    : FailStopMedium(std::move(locked), mode),
      uuid_(superblock.uuid),
      uses_(medium().locks(), mode),
      revisions_(medium(), mode),
      shutdowns_(medium(), uuid_, [this] { sync(); }),
      commit_state_(medium(), superblock) {}

Store::~Store() {
  if (const auto call = on_closing_.load(); call != nullptr && !is_inherited()) call();
  try {
    if (!has_failed() && !is_inherited()) shutdowns_.close();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it reads as a killed writer
  }
}

}  // namespace pmgpu::detail
