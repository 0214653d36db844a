#include "access/records/mapped_keyed_store.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/handles.hpp"

namespace pmgpu::detail {
namespace {

std::uint64_t cells_of_room(const Processor& processor, OpenKeyedStore& open,
                            std::optional<std::uint64_t> named) {
  constexpr std::uint64_t kLargestRoom = 64_GiB;
  if (named && *named > kLargestRoom) {
    fail(Errc::invalid_argument, "the room of {} can be {} at most, not {}", quote(open.key.name),
         format_size(kLargestRoom), format_size(*named));
  }
  if (named > 0U) open.store->require_writable();
  if (open.store->mode() == Mode::read) return 0;
  std::uint64_t usual = std::min<std::uint64_t>(256_MiB, processor.host_budget().limit() / 8);
  if (const std::uint64_t capacity = open.reader.settings().capacity)
    usual = std::min(usual, capacity / 8);
  return ceil_div(named.value_or(usual), keyed::kCellBytes);
}

}  // namespace

MappedKeyedStore::MappedKeyedStore(std::shared_ptr<Processor> processor, const KeyedStore& store,
                                   std::optional<std::uint64_t> room, RunIndexLoad run)
    : processor_(std::move(processor)),
      name_(store.name()),
      open_(Handles::state(store)),
      cells_(cells_of_room(*processor_, *open_, room)),
      cells_for_erasures_(std::max(cells_ / 16, std::min<std::uint64_t>(cells_, 64_KiB))),
      notes_uses_(store.is_cache() && open_->store->mode() != Mode::read),
      puts_(std::make_shared<GrantedPuts>(open_)),
      index_(*processor_, open_->store, open_->key, cells_ + cells_for_erasures_, std::move(run)),
      room_(ring_state(*processor_, sizeof(keyed::Room))),
      channel_(*processor_, name_, AppendService::Rows::of_keyed_store,
               std::clamp<std::uint64_t>(std::bit_ceil(cells_), 512, 2_MiB),
               (cells_ + cells_for_erasures_) * keyed::kCellBytes, {puts_, &puts_->writer()}) {
  index_.catch_up();
}

MappedKeyedStore::~MappedKeyedStore() {
  try {
    finish_launches();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): only wait() tells of it
  }
}

void MappedKeyedStore::finish_launches() {
  channel_.settle([&] { channel_.ring().wait_for_launches(); });
  puts_->release();
  if (!std::exchange(has_launched_, false) || !notes_uses_) return;
  std::vector<Hash128> used;
  index_.take_uses([&](const Hash128& hash) { used.push_back(hash); });
  if (used.empty()) return;
  const KeyedReader::Look now = open_->reader.look();
  for (const Hash128& hash : used) now.index.touch(hash);
}

void MappedKeyedStore::settle(const std::function<void()>& wait_for_work) {
  channel_.settle(wait_for_work);
  const std::scoped_lock guard(mutex_);
  finish_launches();
}

void MappedKeyedStore::renew() {
  // Twice, so that it holds no segment that has gone while the store makes room.
  index_.catch_up();
  if (cells_ == 0) return;
  const std::uint64_t cells = puts_->grant(cells_, keyed::kCellBytes);
  index_.catch_up();
  const keyed::Room room{{0, cells}, {cells_, cells_ + cells_for_erasures_}};
  processor_->upload(room_.get(), std::as_bytes(std::span(&room, 1)));
  processor_->wait();
  granted_ = cells * keyed::kCellBytes;
}

void MappedKeyedStore::launch(const std::function<void(const keyed::Link&)>& give_work,
                              const std::function<Fence()>& mark) {
  const std::scoped_lock guard(mutex_);
  finish_launches();
  renew();
  has_launched_ = true;
  const keyed::Link link{index_.table(), channel_.link(),
                         reinterpret_cast<keyed::Room*>(room_.get()), notes_uses_};
  channel_.ring().launch([&] { give_work(link); }, mark);
}

}  // namespace pmgpu::detail
