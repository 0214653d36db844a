#include "store/in_place/array_edit.hpp"

#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"
#include "store/commit/changes.hpp"
#include "store/in_place/growth.hpp"
#include "store/in_place/sealing.hpp"

namespace pmgpu::detail {

void ArrayEdit::require_not_abandoned() const {
  store().require_sound();
  if (stage_ != Stage::abandoned) return;
  fail(Errc::invalid_argument, "the edit of array {} was destroyed without being closed",
       quote(array_.name()));
}

void ArrayEdit::open_memory(Backing backing, const Allocate& allocate, const Attach& attach) {
  store().require_sound();
  const std::scoped_lock guard(mutex_);
  if (stage_ != Stage::open) {
    fail(Errc::changed, "the edit of array {} has just ended; try again", quote(array_.name()));
  }
  if (memory_ && memory_->backing() != backing) {
    fail(Errc::path_unavailable, "the array's open edit is mapped by another path");
  }
  std::shared_ptr<EditMemory> memory = memory_;
  if (!memory && backing == Backing::medium) {
    naming_place(array_.name(), array_.record(), blocks_.offset, [&] {
      memory = EditMemory::on_medium(
          array_.store(), array_.record(), blocks_,
          array_.medium().map(array_.record().on_medium(blocks_), Mode::write));
    });
  } else if (!memory) {
    auto room = allocate(blocks_.bytes);
    naming_place(array_.name(), array_.record(), blocks_.offset, [&] {
      memory = EditMemory::as_copy(array_.store(), array_.record(), blocks_, std::move(room));
    });
  }
  attach(memory);
  memory_ = std::move(memory);
  touched_ = true;
}

void ArrayEdit::adopt_mapping(const std::shared_ptr<Mapping>& mapping) {
  // Only the memory that it has knows what the other copies lack.
  if (!array_.record().replicas.empty()) return;
  auto memory = EditMemory::on_medium(array_.store(), array_.record(), blocks_, mapping);
  const std::scoped_lock guard(mutex_);
  if (memory_ && memory_->backing() == Backing::medium) memory_.swap(memory);
}

void ArrayEdit::write(std::uint64_t offset, std::span<const std::byte> bytes) {
  store().require_own_process();
  const std::shared_lock guard(mutex_);
  require_not_abandoned();
  if (bytes.empty()) return;
  touched_ = true;
  if (memory_) {
    std::memcpy(memory_->at(offset), bytes.data(), bytes.size());
    return;
  }
  store().or_fail_for_good([&] {
    store().for_each_present_copy(array_.record(), [&](Medium& medium, const ArrayRecord& copy) {
      medium.write(copy.data_offset + offset, bytes);
    });
  });
}

std::uint64_t ArrayEdit::write_back(Extent part) {
  store().require_sound();
  const std::shared_lock guard(mutex_);
  require_not_abandoned();
  if (!memory_ || part.bytes == 0) return 0;
  std::atomic<std::uint64_t> bytes{0};
  const std::uint64_t lead = part.offset % kBlockBytes;
  parallel_for(lead + part.bytes, 4_MiB, [&](std::uint64_t begin, std::uint64_t end) {
    const Extent share = part.overlap({part.offset - lead + begin, end - begin});
    bytes += memory_->write_back({&share, 1});
  });
  return bytes;
}

void ArrayEdit::show_to_reads(std::span<const Extent> parts) {
  const std::shared_lock guard(mutex_);
  if (!memory_ || memory_->backing() != Backing::copy) return;
  std::vector<Extent> own;
  for (const Extent part : parts) {
    if (part.overlap(blocks_).bytes > 0) own.push_back(part.overlap(blocks_));
  }
  if (!own.empty()) memory_->write_back(own);
}

// The lock keeps a copy from being filled meanwhile, and a write out of a block that is being
// patched.
void ArrayEdit::apply(const Patches& patches, const std::function<void(Extent)>& elsewhere) {
  const std::scoped_lock guard(mutex_);
  touched_ = true;
  if (memory_) memory_->apply(patches);
  elsewhere(memory_ ? blocks_ : Extent{});
}

void ArrayEdit::stop(Stage stage) {
  const std::scoped_lock guard(mutex_);
  stage_ = stage;
  memory_.reset();
  room_to_seal_.clear();
}

void ArrayEdit::end() {
  store().uses().set_edit(array_.record().id, nullptr);
  change_.reset();
}

void ArrayEdit::abandon(const std::optional<Writer>& writer) noexcept {
  stop(Stage::abandoned);
  try {
    const Interruptible paused(nullptr);
    if (writer && blocks_.bytes > 0) {
      seal_abandoned(*writer, array_.record().id,
                     unverified_ ? EditMark::in_doubt : EditMark::interrupted);
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next writer seals it
  }
  end();
}

EditHold::EditHold(const std::shared_ptr<Store>& store, std::string_view name,
                   const EditOptions& options) {
  const ChangeGate gate = pass_gate(*store, [&] {
    const std::uint64_t id = find_plain_array(store->name(), *store->catalog(), name).id;
    return store->uses().edit_of(id) ? std::vector<std::uint64_t>() : std::vector{id};
  });
  leave_shared_blocks(gate.writer,
                      std::array{find_plain_array(store->name(), *store->catalog(), name).id});
  StoredArray array = StoredArray(store, std::string(name),
                                  find_plain_array(store->name(), *store->catalog(), name))
                          .preferring(store->devices().durable());
  const ArrayRecord& record = array.record();
  range_ = element_range(array.name(), record, {record.dtype, size_of(record.dtype)}, options.first,
                         options.count);
  // An array that may hold half of a batch can be taken as it is, but not in part.
  array.require_changeable(range_.bytes == record.bytes ? options.verify : Verify::yes);
  const std::uint64_t id = record.id;
  if (join(store->uses().edit_of(id))) return;

  const Extent blocks = range_.bytes > 0 ? range_.widened(kBlockBytes) : Extent{};
  edit_ = std::make_shared<ArrayEdit>(std::move(array), blocks,
                                      store->uses().begin_change(std::string(name), id));
  edit_->holds_ = 1;
  const InPlace& before = edit_->array().record().in_place;
  edit_->unverified_ = options.verify == Verify::no || !before.is_sealed();
  edit_->room_to_seal_ = room_to_seal(gate.writer, edit_->array().record(), blocks);
  unseal(gate.writer, edit_->array(), blocks, options.verify);
  store->uses().set_edit(id, edit_);
}

bool EditHold::join(const std::shared_ptr<ArrayEdit>& open) {
  if (!open) return false;
  const std::scoped_lock guard(open->holds_mutex_);
  if (open->holds_ == 0) return false;
  if (!open->blocks().contains(range_)) {
    fail(Errc::busy, "array {} has an open edit of another range; close that one first",
         quote(open->array().name()));
  }
  ++open->holds_;
  edit_ = open;
  return true;
}

EditHold::~EditHold() {
  if (!held_ || edit_->store().is_inherited()) return;
  std::optional<Writer> writer;
  try {
    writer.emplace(edit_->store());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it has failed for good
  }
  const std::scoped_lock guard(edit_->holds_mutex_);
  edit_->spoiled_ = true;
  if (--edit_->holds_ == 0) edit_->abandon(writer);
}

bool EditHold::interrupted() const {
  const InPlace& before = edit_->array().record().in_place;
  return before.unsealed.bytes > 0 || before.mark != EditMark::none;
}

Extent EditHold::part(const ElementType& type, std::uint64_t first,
                      std::optional<std::uint64_t> count) const {
  const StoredArray& array = edit_->array();
  element_range(array.name(), array.record(), type, 0, 0);
  if (range_.offset % type.bytes != 0 || range_.bytes % type.bytes != 0) {
    fail(Errc::wrong_type, "the edit of array {} does not hold whole structs of {} bytes",
         quote(array.name()), type.bytes);
  }
  const std::uint64_t size = range_.bytes / type.bytes;
  if (first > size || count.value_or(0) > size - first) {
    fail(Errc::invalid_argument,
         "the edit of array {} has {} elements, so {} from element {} on are out of range",
         quote(array.name()), size, count.value_or(0), first);
  }
  return {range_.offset + (first * type.bytes), count.value_or(size - first) * type.bytes};
}

/// Runs `finish` if this is the last hold. If that throws, the hold stays for the destructor.
void EditHold::release(const std::function<void(const Writer&)>& finish) {
  const Writer writer(edit_->store());
  const std::scoped_lock guard(edit_->holds_mutex_);
  if (edit_->holds_ == 1) {
    if (edit_->spoiled_) {
      fail(Errc::invalid_argument,
           "the edit of array {} is interrupted, since another handle of it was destroyed without "
           "being closed; edit it again",
           quote(edit_->array().name()));
    }
    finish(writer);
    edit_->stop(ArrayEdit::Stage::sealed);
    edit_->end();
  }
  --edit_->holds_;
  held_ = false;
}

// Holds close one at a time, so the one that seals has written back after all stores.
void EditHold::close() {
  ArrayEdit& edit = *edit_;
  edit.store().require_sound();
  const Writer one_at_a_time(edit.store());
  edit.write_back(edit.blocks());
  bool sealing = false;
  release([&](const Writer& writer) {
    sealing = true;
    edit.room_to_seal_.clear();
    std::shared_lock guard(edit.mutex_);
    const std::shared_ptr<EditMemory> memory = edit.memory_;
    guard.unlock();
    // They may have differed before.
    if (edit.unverified_) make_copies_alike(writer, edit.array().record().id);
    seal(writer, edit.array().record().id, memory.get());
  });
  if (!sealing) edit.sync();
}

void EditHold::cancel() noexcept {
  try {
    release([&](const Writer& writer) {
      const ArrayRecord& before = edit_->array().record();
      if (edit_->touched_) fail(Errc::busy, "it has been changed");
      writer.commit({.in_place = {{before.id, {.unsealed = before.in_place.unsealed}}}});
    });
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the destructor abandons it
  }
}

}  // namespace pmgpu::detail
