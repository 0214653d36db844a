#include "store/upkeep/copy_source.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/snapshots/snapshot_hold.hpp"
#include "store/upkeep/array_copy.hpp"

namespace pmgpu::detail {

CopySource::CopySource(const OpenStore& open, const std::optional<std::string>& snapshot)
    : store_(open()) {
  if (snapshot) {
    store_->show_snapshot(*snapshot);
  } else {
    auto passing = std::make_shared<SnapshotHold>(*store_, std::span<const std::uint64_t>());
    // Only a reader's own commit keeps its space.
    if (store_->revisions().newest_catalog()->generation != store_->catalog()->generation)
      store_ = open();
    while (!wait_for_edits()) store_ = open();
    store_->show_snapshot(std::move(passing));
  }
  catalog_ = store_->catalog();
  holds_.clear();
}

bool CopySource::wait_for_edits() {
  const auto catalog = store_->catalog();
  edited_.clear();
  return std::ranges::all_of(catalog->unsealed(), [&](std::uint64_t id) {
    // The new hold comes before the old one ends.
    holds_[id] = hold_off_changes(*store_, id, Yield::never);
    if (is_edited_elsewhere(*store_, id)) edited_.insert(id);
    const ArrayRecord& array = *catalog->find(id).second;
    return edited_.contains(id) || store_->revisions().news_of(array).state == array.in_place;
  });
}

StoredArray CopySource::array(const std::string& name, const std::string& member) const {
  const ArrayRecord& record = catalog_->at({name, member});
  const std::string label = member_label(name, member);
  try {
    if (edited_.contains(record.id)) {
      fail(Errc::busy,
           "array {} has an open edit, and so no committed state; copy it once that ends",
           quote(name));
    }
    StoredArray array = member.empty() ? *version_in(store_->snapshot(), store_, label, record)
                                       : StoredArray(store_, label, record);
    array.require_whole(Verify::yes);
    array.stop_counting_reads();
    if (extent_in_device(array.record().on_medium({0, record.bytes})).end() >
        array.medium().size()) {
      fail(Errc::damaged, "{} is cut short before the end of array {}",
           quote(array.medium().name()), quote(label));
    }
    return array;
  } catch (const Error& error) {
    throw UnreadableArray(error);
  }
}

}  // namespace pmgpu::detail
