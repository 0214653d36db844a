#pragma once

// A checkpoint's current save, and the one before, which it keeps aside as the spare place for the
// next. docs/format.md describes them.

#include <optional>
#include <string>
#include <string_view>

#include "store/store.hpp"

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

/// Null if there is no such object. Throws if it is something else.
std::shared_ptr<const ObjectRecord> find_checkpoint(const Store& store, const std::string& name);
/// Its older save, as the catalog has it now.
std::optional<SaveRecords> find_spare(const Store& store, const std::string& name);
/// Takes that out of the catalog, durably, so that nothing trusts its digests any more. Empty if
/// there is none, if someone still reads it, or if its space is unfit.
std::optional<SaveRecords> take_spare(Store& store, const std::string& name);

/// Which of the checkpoint's saves stays beside a new one.
enum class Kept : std::uint8_t { none, last, older };
/// All of `save` has been written or flushed.
void commit_save(Store& store, const std::string& name, SaveRecords save, Kept kept);

/// Such as "of step 7".
std::string describe_step(const SaveRecords& save);

}  // namespace pmgpu::detail
