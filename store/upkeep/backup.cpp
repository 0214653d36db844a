#include "store/upkeep/backup.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"
#include "store/logs/log_layout.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::uint64_t kComparedBytes = 4_MiB;

// The bytes are compared, since two blocks that differ may have one checksum.
void add_differences(const StoredArray& array, const StoredArray& copy, Extent run,
                     std::vector<Extent>& blocks) {
  std::vector<std::vector<Extent>> found(ceil_div(run.bytes, kComparedBytes));
  parallel_for(run.bytes, kComparedBytes, [&](std::uint64_t begin, std::uint64_t end) {
    const std::uint64_t bytes = end - begin;
    const auto buffer = Mapping::scratch(2 * bytes);
    const auto wanted = buffer->bytes().first(bytes);
    const auto present = buffer->bytes().subspan(bytes, bytes);
    read_for_copy(array, run.offset + begin, wanted);
    copy.read(run.offset + begin, present, Verify::yes);
    for (std::uint64_t at = 0; at < bytes; at += kBlockBytes) {
      const std::uint64_t block = std::min(kBlockBytes, bytes - at);
      if (!std::ranges::equal(wanted.subspan(at, block), present.subspan(at, block)))
        add_run(found[begin / kComparedBytes], {run.offset + begin + at, block});
    }
  });
  for (const std::vector<Extent>& step : found) {
    for (const Extent differing : step) add_run(blocks, differing);
  }
}

bool can_grow_into(const ArrayRecord& copy, const ArrayRecord& array) {
  if (copy.dtype != array.dtype || copy.shape.size() != array.shape.size()) return false;
  return copy.shape.empty() ||
         (copy.shape[0] <= array.shape[0] &&
          std::equal(copy.shape.begin() + 1, copy.shape.end(), array.shape.begin() + 1));
}

}  // namespace

bool is_alike(const ObjectRecord& one, const ObjectRecord& other,
              bool (*have_same_bytes)(const ArrayRecord&, const ArrayRecord&)) {
  const auto is_same_member = [&](const auto& left, const auto& right) {
    return left.first == right.first && left.second.attributes == right.second.attributes &&
           left.second.in_place.mark == right.second.in_place.mark &&
           have_same_bytes(left.second, right.second);
  };
  return one.kind == other.kind && one.layout_version == other.layout_version &&
         attributes_to_compare(one) == attributes_to_compare(other) &&
         std::ranges::equal(one.arrays, other.arrays, is_same_member);
}

BackupMark mark_of(const CopySource& source) {
  const Catalog& catalog = source.catalog();
  return {source.store()->uuid_text(), catalog.generation, catalog.stamp_of(catalog.generation)};
}

Backup::Backup(const CopySource& source, std::shared_ptr<Store> target, bool replace)
    : target_(std::move(target)), catalog_(target_->catalog()) {
  if (catalog_->objects().empty()) return;
  const std::string from = quote(source.store()->name());
  const std::string to = quote(target_->name());
  const std::optional<BackupMark>& mark = catalog_->backup;
  if (!mark || mark->source != source.store()->uuid_text()) {
    fail(Errc::invalid_argument,
         "{} is not a backup of {}, and a sync would remove what it holds; name a new file, or "
         "copy without --sync",
         to, from);
  }
  if (mark->is_changed && !replace) {
    fail(Errc::invalid_argument,
         "{} has been written to since it was a backup of {}; pass --replace to lose those changes",
         to, from);
  }
  const std::uint64_t stamp = source.catalog().stamp_of(mark->generation);
  const bool has_parted = mark->generation > source.catalog().generation ||
                          (stamp != mark->stamp && stamp != 0 && mark->stamp != 0);
  if (has_parted && !replace) {
    fail(Errc::invalid_argument,
         "the backup {} has commits that {} lacks, as an older copy or snapshot would; pass "
         "--replace to lose them",
         to, from);
  }
  is_ancestor_ = !replace && stamp != 0 && stamp == mark->stamp;
  for (const auto& [name, object] : catalog_->objects()) {
    const auto original = source.catalog().object(name);
    if (original && is_up_to_date(name, *original)) continue;
    for (const auto& [member, array] : object->arrays) copies_[array.copy_of.id] = {name, member};
  }
}

bool Backup::is_up_to_date(const std::string& name, const ObjectRecord& object) const {
  const auto copy = is_ancestor_ ? catalog_->object(name) : nullptr;
  return copy && is_alike(*copy, object, [](const ArrayRecord& own, const ArrayRecord& array) {
           return own.copy_of == CopyOf{array.id, array.in_place.revision} &&
                  own.shape == array.shape && own.in_place.is_sealed() &&
                  array.in_place.is_sealed();
         });
}

std::vector<Extent> Backup::suspects(const ArrayRecord& array, const ArrayRecord& copy) const {
  const std::uint64_t known = copy.copy_of.revision;
  if (is_ancestor_ && known == array.in_place.revision) return {};
  if (!is_ancestor_ || known > array.in_place.revision || array.history.empty())
    return {{0, copy.bytes}};
  std::vector<Extent> touched;
  for (const auto& [revision, blocks] : array.history) {
    if (revision > known) touched.push_back(blocks.overlap({0, copy.bytes}));
  }
  return joined_runs(std::move(touched));
}

std::optional<Backup::Lack> Backup::compare(const StoredArray& array) const {
  const ArrayRecord& record = array.record();
  const auto key = copies_.find(record.id);
  if (key == copies_.end()) return std::nullopt;
  const StoredArray copy(target_, array.name(), catalog_->at(key->second));
  const InPlace& state = copy.record().in_place;
  const bool is_plain = key->second.member.empty();
  if (!can_grow_into(copy.record(), record) || state.log != LogState::none ||
      state.unsealed.bytes > 0) {
    return std::nullopt;
  }
  Lack lack{.copy = key->second, .rows = {copy.record().bytes, record.bytes - copy.record().bytes}};
  try {
    for (const Extent run : suspects(record, copy.record()))
      add_differences(array, copy, run, lack.blocks);
    // An append reads that block.
    Page last;
    const std::uint64_t joint = lack.rows.bytes > 0 ? lack.rows.offset % kBlockBytes : 0;
    copy.read(lack.rows.offset - joint, std::span(last).first(joint), Verify::yes);
  } catch (const UnreadableArray&) {
    throw;
  } catch (const Error& error) {
    if (!is_damage(error.code())) throw;
    return std::nullopt;
  }
  // A log writes each byte twice.
  const bool is_cheaper =
      is_plain && record.bytes >= kBlockBytes && lack.bytes() <= record.bytes / 2;
  const bool is_same = lack.bytes() == 0 && copy.record().shape == record.shape;
  return is_same || is_cheaper ? std::optional(std::move(lack)) : std::nullopt;
}

void Backup::add_writes(const StoredArray& array, const Lack& lack, ArrayWrites& writes,
                        const CountBytes& count) const {
  const ArrayRecord& copy = catalog_->at(lack.copy);
  if (lack.rows.bytes > 0) {
    ArrayRecord rows{.dtype = copy.dtype, .shape = array.record().shape, .bytes = lack.rows.bytes};
    rows.shape[0] -= copy.shape[0];
    const auto draft = std::make_shared<DraftArray>(target_, array.name(), std::move(rows));
    std::vector<std::byte> piece;
    for (std::uint64_t at = 0; at < lack.rows.bytes; at += piece.size()) {
      piece.resize(std::min(4 * kComparedBytes, lack.rows.bytes - at));
      read_for_copy(array, lack.rows.offset + at, piece);
      draft->write(at, piece);
      count(piece.size());
    }
    writes.append(copy.id, draft);
  }
  writes.copy_from(array, copy, lack.blocks);
  count(total_bytes(lack.blocks));
}

std::optional<std::string> Backup::name_of(const std::string& name,
                                           const ObjectRecord& object) const {
  for (const auto& [member, array] : object.arrays) {
    if (const auto copy = copies_.find(array.id); copy != copies_.end()) return copy->second.object;
  }
  return catalog_->objects().contains(name) ? std::optional(name) : std::nullopt;
}

}  // namespace pmgpu::detail
