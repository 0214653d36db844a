#include "store/object_copy.hpp"

#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/array_copy.hpp"
#include "store/changes.hpp"

namespace pmgpu::detail {
namespace {

class ObjectCopier {
 public:
  ObjectCopier(std::shared_ptr<Store> source, const CopyOptions& options)
      : source_(std::move(source)), catalog_(source_->catalog()), options_(options) {
    for (const std::string& name : options.names) {
      if (!catalog_->objects.contains(name)) fail_no_such_object(source_->name(), *catalog_, name);
      copies_[name];
    }
    for (const auto& [name, object] : catalog_->objects) {
      if (options.names.empty()) copies_[name];
    }
    for_each_copy([&](const std::string& name, ObjectRecord&) { hold(name); });
  }

  CopyReport run(const std::shared_ptr<Store>& target) {
    Changes changes(target);
    const auto taken = target->catalog();
    for (const auto& [name, copy] : copies_) {
      if (!options_.replace && taken->objects.contains(name)) {
        fail(Errc::already_exists,
             "{} already exists in {}; replace it (--replace), or name the objects to copy",
             quote(name), quote(target->name()));
      }
    }
    // All space is taken first, so that a full target shows before the long work.
    for (auto& [name, copy] : copies_) place(*target, name, copy);
    for_each_copy([&](const std::string& name, ObjectRecord& copy) { fill(*target, name, copy); });

    for (auto& [name, copy] : copies_) {
      report_.copied.push_back(name);
      for (const auto& [member, array] : copy.arrays) {
        report_.bytes += array.bytes;
        if (array.in_place.unsealed.bytes > 0) report_.unsealed.push_back(name);
      }
      if (taken->objects.contains(name)) changes.remove(name);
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
        copy = copies_.erase(copy);
      }
    }
  }

  [[nodiscard]] StoredArray original(const std::string& name, const std::string& member) const {
    return {source_, member_label(name, member), catalog_->at({name, member})};
  }

  /// Keeps edits off the object, as a map does.
  void hold(const std::string& name) {
    const ObjectRecord& object = *catalog_->objects.at(name);
    try {
      for (const auto& [member, record] : object.arrays) {
        const StoredArray array = original(name, member);
        if (!record.slide) array.require_whole(Verify::yes);
        if (record.on_medium(record.all_blocks()).end() > array.medium().size()) {
          fail(Errc::damaged, "{} is cut short before the end of array {}", quote(source_->name()),
               quote(array.name()));
        }
        if (object.kind == kArrayKind) holds_.push_back(array.use_for_map().token);
      }
    } catch (const Error& error) {
      throw UnreadableArray(error);
    }
  }

  void place(Store& target, const std::string& name, ObjectRecord& copy) {
    copy = *catalog_->objects.at(name);
    copy.aside.clear();
    for (auto& [member, array] : copy.arrays) {
      array.leases.clear();
      array.in_place.revision = 0;
      array.slide = {};
      target.place(array);
      total_bytes_ += array.bytes;
    }
  }

  void fill(Store& target, const std::string& name, const ObjectRecord& copy) {
    for (const auto& [member, array] : copy.arrays) {
      copy_array(original(name, member), target, array, [&](std::uint64_t bytes) {
        done_bytes_ += bytes;
        if (options_.progress) options_.progress("copying", done_bytes_, total_bytes_);
      });
    }
  }

  std::shared_ptr<Store> source_;
  std::shared_ptr<const Catalog> catalog_;
  const CopyOptions& options_;
  std::vector<ArrayUses::Token> holds_;
  std::map<std::string, ObjectRecord> copies_;
  CopyReport report_;
  std::uint64_t done_bytes_ = 0;
  std::uint64_t total_bytes_ = 0;
};

}  // namespace

CopyReport copy_between(const std::shared_ptr<Store>& source,
                        const std::function<std::shared_ptr<Store>()>& open_target,
                        const CopyOptions& options) {
  ObjectCopier copier(source, options);
  return copier.run(open_target());
}

}  // namespace pmgpu::detail
