#include "store/upkeep/object_copy.hpp"

#include <map>
#include <set>

#include "base/checksum/checksum.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "store/commit/changes.hpp"
#include "store/commit/small_arrays.hpp"
#include "store/in_place/sealing.hpp"
#include "store/logs/log_upkeep.hpp"
#include "store/upkeep/backup.hpp"

namespace pmgpu::detail {
namespace {

/// The next sync compares all of such an array.
constexpr std::uint64_t kUnknownRevision = kLargestSize;

/// What one object of the source becomes in the target.
struct Copy {
  /// With the new arrays.
  ObjectRecord object;
  /// Of the members that a backup has.
  std::map<std::string, Backup::Lack> lacks;
  EditMark mark = EditMark::none;
  /// Of a log with a slab: its attributes, and the members that take the slab's place.
  std::optional<ObjectRecord> of_slab;
};

bool is_same_array(const ArrayRecord& one, const ArrayRecord& other) {
  return one.id == other.id && one.copy_of == other.copy_of;
}

/// What stays in a backup in place of `skipped`. It stands for no other object's arrays, which may
/// have copies of their own by now.
std::shared_ptr<ObjectRecord> kept_for(const ObjectRecord& skipped, const ObjectRecord& earlier,
                                       bool is_ancestor) {
  std::set<std::uint64_t> ids;
  for (const auto& [member, array] : skipped.arrays) ids.insert(array.id);
  auto kept = std::make_shared<ObjectRecord>(earlier);
  for (auto& [member, array] : kept->arrays) {
    if (!is_ancestor) array.copy_of.revision = kUnknownRevision;
    if (!ids.contains(array.copy_of.id)) array.copy_of = {};
  }
  return kept;
}

class ObjectCopier {
 public:
  ObjectCopier(const CopySource& source, std::shared_ptr<Store> target, const CopyOptions& options)
      : source_(source),
        target_(std::move(target)),
        options_(options),
        lock_(*target_),
        makes_backup_(options.sync ||
                      (options.names.empty() && target_->catalog()->objects().empty())),
        small_arrays_(*target_),
        writes_(target_) {
    if (options.sync) backup_.emplace(source, target_, options.replace);
    for (const std::string& name : options.names) copies_[name];
    for (const auto& [name, object] : source.catalog().objects()) {
      if (options.names.empty() && !(backup_ && backup_->is_up_to_date(name, *object)))
        copies_[name];
    }
    for (const auto& [name, copy] : copies_) {
      if (options.sync || options.replace || !target_->catalog()->objects().contains(name))
        continue;
      fail(Errc::already_exists,
           "{} already exists in {}; replace it (--replace), or name the objects to copy",
           quote(name), quote(target_->name()));
    }
  }

  CopyReport run() {
    // All space is taken first, so that a full target shows before the long work.
    for_each_copy([&](const std::string& name, Copy& copy) { plan(name, copy); });
    for_each_copy([&](const std::string& name, Copy& copy) { fill(name, copy); });
    small_arrays_.finish();
    const ChangeGate gate = pass_gate(*target_, [&] { return writes_.array_ids(); });
    writes_.commit(gate, [&] { return make_edit(); });
    add_warnings();
    return std::move(report_);
  }

 private:
  /// Leaves out the objects for which `work` finds an array unreadable.
  void for_each_copy(const std::function<void(const std::string&, Copy&)>& work) {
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

  /// The copy has a sum for every block, whether or not one vouched for the original.
  [[nodiscard]] EditMark mark_of_copy(const std::string& name, const StoredArray& array) const {
    try {
      const EditMark mark = mark_if_sealed_now(array);
      const auto earlier = mark == EditMark::in_doubt && backup_
                               ? backup_->name_of(name, *source_.catalog().object(name))
                               : std::nullopt;
      const ArrayRecord* const good =
          earlier ? target_->catalog()->object(*earlier)->plain_array() : nullptr;
      if (good == nullptr || !good->in_place.is_sealed()) return mark;
      fail(Errc::busy,
           "an edit of array {} never closed, so it may hold damage; `pmgpu check --repair` of the "
           "source accepts it",
           quote(name));
    } catch (const Error& error) {
      throw UnreadableArray(error);
    }
  }

  void plan(const std::string& name, Copy& copy) {
    const ObjectRecord& object = *source_.catalog().object(name);
    copy.object = {object.kind, object.layout_version, object.attributes};
    for (const auto& [member, record] : object.arrays) {
      if (record.slab) continue;
      const StoredArray array = source_.array(name, member);
      copy.mark = mark_of_copy(name, array);
      if (auto lack = backup_ ? backup_->compare(array) : std::nullopt;
          lack && lack->copy.member.empty() == member.empty()) {
        total_bytes_ += lack->bytes();
        copy.lacks.emplace(member, std::move(*lack));
        continue;
      }
      const bool is_small = member.empty() && is_small_size(record.bytes);
      // A backup that has the same room moves an array no more often than its source does.
      ArrayRecord& fresh = copy.object.arrays[member] = {
          .dtype = record.dtype,
          .shape = record.shape,
          .capacity = options_.sync && !is_small ? record.capacity : 0,
          .has_parity = target_->gives_parity(),
          .bytes = record.bytes};
      const Writer writer(*target_);
      is_small ? void(fresh.id = writer.new_array_id()) : void(writer.place(fresh));
      total_bytes_ += record.bytes;
    }
  }

  void copy_small(const StoredArray& array, ArrayRecord& fresh) {
    Page page;
    const auto bytes = std::span(page).first(fresh.bytes);
    read_for_copy(array, 0, bytes);
    fresh.last_sum = crc32c(bytes);
    small_arrays_.add(fresh, bytes);
  }

  /// The copy of a log has no slab.
  void finish_log(const std::string& name, Copy& copy) {
    const ObjectRecord& log = *source_.catalog().object(name);
    RecordBuffer of_slab;
    try {
      of_slab = verify_log({source_.store(), name, log});
    } catch (const Error& error) {
      throw UnreadableArray(error);
    }
    if (log.slab() == nullptr) return;
    copy.of_slab = settle_copy(target_, name, log, of_slab);
    report_.bytes += of_slab.data.size();
  }

  void fill(const std::string& name, Copy& copy) {
    if (is_log(copy.object)) finish_log(name, copy);
    std::uint64_t moved = 0;
    const auto count = [&](std::uint64_t bytes) {
      moved += bytes;
      done_bytes_ += bytes;
      if (options_.progress) options_.progress("copying", done_bytes_, total_bytes_);
    };
    for (auto& [member, fresh] : copy.object.arrays) {
      const StoredArray array = source_.array(name, member);
      if (fresh.bytes > 0 && fresh.reservations.empty()) {
        copy_small(array, fresh);
        count(fresh.bytes);
      } else {
        copy_array(array, *target_, fresh, count);
      }
    }
    for (const auto& [member, lack] : copy.lacks) {
      if (backup_ && lack.bytes() > 0)
        backup_->add_writes(source_.array(name, member), lack, writes_, count);
    }
    report_.bytes += moved;
    if (copy.mark == EditMark::in_doubt) report_.unsealed.push_back(name);
  }

  [[nodiscard]] std::shared_ptr<ObjectRecord> finished(const std::string& name, const Copy& copy,
                                                       const Catalog& catalog) const {
    auto object = std::make_shared<ObjectRecord>(copy.object);
    for (const auto& [member, lack] : copy.lacks) object->arrays[member] = catalog.at(lack.copy);
    for (auto& [member, array] : object->arrays) {
      const ArrayRecord& original = source_.catalog().at({name, member});
      array.attributes = original.attributes;
      array.in_place.mark = copy.mark;
      // A power cut may yet undo the stores of an edit that was killed, under the same revision.
      // And a snapshot that was restored may show a revision that its stamp does not cover.
      const InPlace& state = original.in_place;
      const bool is_known =
          state.unsealed.bytes == 0 && state.revision <= source_.catalog().generation;
      if (makes_backup_)
        array.copy_of = {original.id, is_known ? state.revision : kUnknownRevision};
    }
    if (const std::optional<ObjectRecord>& settled = copy.of_slab) {
      object->attributes = settled->attributes;
      object->arrays.insert(settled->arrays.begin(), settled->arrays.end());
    }
    identify_copy(*object,
                  backup_ && backup_->is_ancestor() ? catalog.object(name).get() : nullptr);
    return object;
  }

  /// The backup's earlier state of each stays, under the name that it has by now.
  void keep_skipped(const Backup& backup, const Catalog& catalog, ObjectRecords& objects) const {
    std::set<std::string> taken;
    for (const auto& [name, copy] : copies_) {
      for (const auto& [member, lack] : copy.lacks) taken.insert(lack.copy.object);
    }
    // Those that were renamed go first, since another may have their old name now.
    for (const bool was_renamed : {true, false}) {
      for (const Skipped& skipped : report_.skipped) {
        const auto earlier = backup.name_of(skipped.name, *source_.catalog().object(skipped.name));
        if (!earlier || (*earlier != skipped.name) != was_renamed || !taken.insert(*earlier).second)
          continue;
        objects[skipped.name] = kept_for(*source_.catalog().object(skipped.name),
                                         *catalog.object(*earlier), backup.is_ancestor());
      }
    }
  }

  void remove_the_rest(const Backup& backup, const Catalog& catalog, ObjectRecords& objects) {
    for (const auto& [name, copy] : catalog.objects()) {
      const auto original = source_.catalog().object(name);
      if (original && backup.is_up_to_date(name, *original)) {
        ++report_.unchanged;
      } else if (objects.try_emplace(name).second) {
        report_.removed.push_back(name);
      }
    }
  }

  CatalogEdit make_edit() {
    const auto catalog = target_->catalog();
    CatalogEdit edit;
    if (makes_backup_) edit.backup = mark_of(source_);
    for (const auto& [name, copy] : copies_) edit.objects[name] = finished(name, copy, *catalog);
    report_.removed.clear();
    report_.copied.clear();
    report_.unchanged = 0;
    if (backup_) {
      keep_skipped(*backup_, *catalog, edit.objects);
      remove_the_rest(*backup_, *catalog, edit.objects);
    }
    std::erase_if(edit.objects, [&](const auto& entry) {
      const auto& [name, object] = entry;
      const auto copy = copies_.find(name);
      if (copy == copies_.end()) return false;
      const auto old = catalog->object(name);
      const auto lacks_bytes = [](const auto& lack) { return lack.second.bytes() > 0; };
      const bool stays = old && is_alike(*old, *object, is_same_array) &&
                         std::ranges::none_of(copy->second.lacks, lacks_bytes);
      stays ? void(++report_.unchanged) : report_.copied.push_back(name);
      return stays;
    });
    return edit;
  }

  void add_warnings() {
    for (const auto& store : {source_.store(), target_}) {
      for (std::string& warning : store->info().warnings)
        report_.warnings.push_back(std::move(warning));
    }
    if (target_->devices().own(target_->devices().home()).durability() == Durability::none) {
      report_.warnings.push_back(quote(target_->name()) +
                                 " is in volatile memory, and will not survive a reboot");
    }
    if (!options_.sync && options_.names.empty() && !options_.snapshot &&
        !source_.catalog().snapshots.named().empty()) {
      report_.warnings.push_back(
          fmt::format("the snapshots of {} are not copied; --snapshot copies one",
                      quote(source_.store()->name())));
    }
  }

  const CopySource& source_;
  std::shared_ptr<Store> target_;
  const CopyOptions& options_;
  TransactionLock lock_;
  bool makes_backup_;
  std::optional<Backup> backup_;
  SmallArrayWriter small_arrays_;
  ArrayWrites writes_;
  std::map<std::string, Copy> copies_;
  CopyReport report_;
  std::uint64_t done_bytes_ = 0;
  std::uint64_t total_bytes_ = 0;
};

}  // namespace

CopyReport copy_between(const OpenStore& open_source, const OpenStore& open_target,
                        const CopyOptions& options) {
  if (options.sync && !options.names.empty())
    fail(Errc::invalid_argument, "a sync takes the whole namespace; name no objects");
  const CopySource source(open_source, options.snapshot);
  for (const std::string& name : options.names)
    find_object(source.store()->name(), source.catalog(), name);
  return ObjectCopier(source, open_target(), options).run();
}

}  // namespace pmgpu::detail
