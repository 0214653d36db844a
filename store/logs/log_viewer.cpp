#include "store/logs/log_viewer.hpp"

#include <utility>

#include "base/threads/interruption.hpp"
#include "store/logs/slab_reader.hpp"

namespace pmgpu::detail {
namespace {

bool follows_a_writer(const Store& store) {
  return store.mode() == Mode::read && !store.snapshot();
}

}  // namespace

std::shared_ptr<const Catalog> catalog_for_logs(Store& store) {
  store.require_own_process();
  return follows_a_writer(store) ? store.revisions().newest_catalog() : store.catalog();
}

LogView LogViewer::look() {
  LogView view;
  // A pin is in time if the log is still the same afterwards, whatever else has been committed.
  for (auto catalog = catalog_for_logs(*store_);; poll_interruption()) {
    const auto object = key_.find_in(*catalog);
    if (std::exchange(view.object, object) == object || !follows_a_writer(*store_) ||
        catalog->generation == store_->catalog()->generation) {
      break;
    }
    view.pin = store_->view_locks()->raise(pin_lock(catalog->generation));
    catalog = catalog_for_logs(*store_);
  }
  const std::scoped_lock guard(mutex_);
  if (laid_out_.lock() != view.object) {
    for (const unsigned device :
         follows_a_writer(*store_) ? store_->devices().durable() : DeviceMask())
      make_durable(*store_, {start_of_device(device) + kSuperblockOffsets[0], kBlockBytes});
    layout_ = std::make_shared<const LogLayout>(key_.name, *view.object);
    laid_out_ = view.object;
  }
  view.layout = layout_;
  return view;
}

}  // namespace pmgpu::detail
