#pragma once

// The medium as one array's commit shows it. Reading through such a view is how an array is whole
// after a crash, with nothing written, and how it stays as it was in a snapshot.

#include <memory>

#include "store/in_place/log_index.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

/// A committed log that is not retired. It keeps the log's space, and borrows its store.
struct PendingLog {
  std::uint64_t id = 0;
  ReadLog read;
  LogIndex index;
  ViewLocks::Token space;
};

/// Of the log that `catalog` names. Null if a writer has retired it since.
std::shared_ptr<const PendingLog> open_pending_log(Store& store, const Catalog& catalog);

// All serve that array alone, and only for reading. What they map is a private copy.
std::shared_ptr<Medium> with_log_applied(Medium& medium, const ArrayRecord& array,
                                         std::shared_ptr<const PendingLog> log);
/// It holds until the slide's next commit.
std::shared_ptr<Medium> with_slide_undone(Medium& medium, const ArrayRecord& array);
/// For a small array, as if its block and the twin began with it and held nothing else.
std::shared_ptr<Medium> with_own_block(Medium& medium, const ArrayRecord& array);
/// It lies over `view`, if there is one.
std::shared_ptr<Medium> with_saved_blocks(const DeviceSet& devices, std::shared_ptr<Medium> view,
                                          const ArrayRecord& array,
                                          std::shared_ptr<SnapshotHold> snapshot);

}  // namespace pmgpu::detail
