#include "store/upkeep/object_copy.hpp"

#include <map>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/commit/changes.hpp"
#include "store/in_place/sealing.hpp"
#include "store/upkeep/array_copy.hpp"

namespace pmgpu::detail {
namespace {

class ObjectCopier {
 public:
  ObjectCopier(std::shared_ptr<Store> source, const CopyOptions& options)
      : source_(std::move(source)), catalog_(source_->catalog()), options_(options) {
    for (const std::string& name : options.names) {
      find_object(source_->name(), *catalog_, name);
      copies_[name];
    }
    for (const auto& [name, object] : catalog_->objects()) {
      if (options.names.empty()) copies_[name];
    }
    for_each_copy([&](const std::string& name, ObjectRecord&) { hold(name); });
  }

  /// Whether an array was changed in place between the opening of the source and its hold.
  [[nodiscard]] bool is_outdated() const { return is_outdated_; }

  CopyReport run(const std::shared_ptr<Store>& target) {
    Changes changes(target);
    const auto taken = target->catalog();
    for (const auto& [name, copy] : copies_) {
      if (!options_.replace && taken->objects().contains(name)) {
        fail(Errc::already_exists,
             "{} already exists in {}; replace it (--replace), or name the objects to copy",
             quote(name), quote(target->name()));
      }
    }
    // All space is taken first, so that a full target shows before the long work.
    for (auto& [name, copy] : copies_) place(*target, name, copy);
    // A writer that waits for an array most likely waits for one that it has changed before.
    for (const bool was_changed : {true, false}) {
      for_each_copy([&](const std::string& name, ObjectRecord& copy) {
        if (changed_.contains(name) == was_changed) fill(*target, name, copy);
      });
    }

    for (auto& [name, copy] : copies_) {
      report_.copied.push_back(name);
      for (const auto& [member, array] : copy.arrays) {
        report_.bytes += array.bytes;
        if (!array.in_place.is_sealed()) report_.unsealed.push_back(name);
      }
      if (taken->objects().contains(name)) changes.remove(name);
      changes.create(name, std::move(copy));
    }
    changes.commit();
    for (const auto& store : {source_, target}) {
      for (std::string& warning : store->info().warnings)
        report_.warnings.push_back(std::move(warning));
    }
    if (target->medium().durability() == Durability::none) {
      report_.warnings.push_back(quote(target->name()) +
                                 " is in volatile memory, and will not survive a reboot");
    }
    return std::move(report_);
  }

 private:
  /// Leaves out the objects for which `work` finds an array unreadable.
  void for_each_copy(const std::function<void(const std::string&, ObjectRecord&)>& work) {
    for (auto copy = copies_.begin(); copy != copies_.end();) {
      try {
        work(copy->first, copy->second);
        ++copy;
      } catch (const UnreadableArray& error) {
        report_.skipped.push_back({copy->first, error.code(), error.what()});
        held_.erase(copy->first);
        copy = copies_.erase(copy);
      }
    }
  }

  [[nodiscard]] StoredArray original(const std::string& name, const std::string& member) const {
    if (const auto plain = held_.find(name); plain != held_.end()) return plain->second;
    return {source_, member_label(name, member), catalog_->at({name, member})};
  }

  /// Keeps changes off the object until it is copied.
  void hold(const std::string& name) {
    const ObjectRecord& object = *catalog_->objects().at(name);
    try {
      if (object.kind == kArrayKind) hold_plain(name, object.arrays.at(""));
      for (const auto& [member, record] : object.arrays) {
        const StoredArray array = original(name, member);
        array.require_whole(Verify::yes);
        if (record.on_medium(record.all_blocks()).end() > array.medium().size()) {
          fail(Errc::damaged, "{} is cut short before the end of array {}", quote(source_->name()),
               quote(array.name()));
        }
      }
    } catch (const Error& error) {
      throw UnreadableArray(error);
    }
  }

  void hold_plain(const std::string& name, const ArrayRecord& record) {
    const Array handle = handle_of(source_, name, record);
    ReadHold hold = hold_for_reading(handle);
    if (is_edited_elsewhere(*source_, record.id)) {
      fail(Errc::busy,
           "array {} has an open edit, and so no committed state; copy it once that ends",
           quote(name));
    }
    StoredArray& array = held_.emplace(name, *current_version(handle)).first->second;
    array.stay_while(std::move(hold));
    const std::uint64_t revision = array.record().in_place.revision;
    if (revision > 0) changed_.insert(name);
    if (revision != record.in_place.revision) is_outdated_ = true;
  }

  void place(Store& target, const std::string& name, ObjectRecord& copy) {
    copy = *catalog_->objects().at(name);
    copy.aside.clear();
    for (auto& [member, array] : copy.arrays) {
      array.reservations.clear();
      array.in_place = {};
      array.slide = {};
      Writer(target).place(array);
      total_bytes_ += array.bytes;
    }
  }

  void fill(Store& target, const std::string& name, ObjectRecord& copy) {
    for (auto& [member, array] : copy.arrays) {
      const StoredArray source = original(name, member);
      copy_array(source, target, array, [&](std::uint64_t bytes) {
        done_bytes_ += bytes;
        if (options_.progress) options_.progress("copying", done_bytes_, total_bytes_);
      });
      // The copy has a sum for every block, whether or not one vouched for the original.
      try {
        array.in_place.mark = mark_if_sealed_now(source);
      } catch (const Error& error) {
        throw UnreadableArray(error);
      }
    }
    held_.erase(name);
  }

  std::shared_ptr<Store> source_;
  std::shared_ptr<const Catalog> catalog_;
  const CopyOptions& options_;
  std::map<std::string, StoredArray> held_;
  std::set<std::string> changed_;
  bool is_outdated_ = false;
  std::map<std::string, ObjectRecord> copies_;
  CopyReport report_;
  std::uint64_t done_bytes_ = 0;
  std::uint64_t total_bytes_ = 0;
};

}  // namespace

// The commit that changed an array may have replaced others, so the source is opened anew. The
// earlier holds last until then, so that each round leaves only newer arrays to change.
CopyReport copy_between(const OpenStore& open_source, const OpenStore& open_target,
                        const CopyOptions& options) {
  auto copier = std::make_unique<ObjectCopier>(open_source(), options);
  while (copier->is_outdated()) copier = std::make_unique<ObjectCopier>(open_source(), options);
  return copier->run(open_target());
}

}  // namespace pmgpu::detail
