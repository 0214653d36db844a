#pragma once

// The save before a checkpoint's current one, which the checkpoint keeps aside. docs/format.md
// describes it.

#include <optional>
#include <string>
#include <string_view>

#include <pmgpu/error.hpp>

#include "store/format/catalog.hpp"

namespace pmgpu::detail {

inline constexpr std::string_view kCheckpointKind = "checkpoint";
inline constexpr std::uint32_t kCheckpointLayout = 1;

/// One of a checkpoint's two sets of arrays.
struct SaveRecords {
  ArrayRecords arrays;
  std::optional<ArrayRecord> digests;
  /// In decimal. Not every older save has recorded its own.
  std::optional<std::string> step;
};

SaveRecords current_save_of(const ObjectRecord& checkpoint);
/// It has digests. Empty if there is none, or the object is no checkpoint.
std::optional<SaveRecords> older_save_of(const ObjectRecord& object);
/// An older save without digests is left out.
std::shared_ptr<ObjectRecord> make_checkpoint(SaveRecords current,
                                              std::optional<SaveRecords> older = {});

/// Such as "of step 7".
std::string describe_step(const SaveRecords& save);

/// If the array belongs to a checkpoint that has an older save, throws `error` with the way to it.
void offer_older_save(const Catalog& catalog, std::uint64_t array_id, const Error& error);

}  // namespace pmgpu::detail
