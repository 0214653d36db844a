#include "access/checkpoint/checkpointer.hpp"

#include <algorithm>

#include "access/paths/path_choice.hpp"
#include "access/transfer/transfer.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/commit/changes.hpp"
#include "store/handles.hpp"

namespace pmgpu::detail {
namespace {

/// The host writes or flushes one slice while the next is captured.
constexpr std::uint64_t kLargestSlice = 256_MiB;
constexpr std::uint64_t kBytesPerStep = 16_MiB;
/// Parity comes last, so nothing hides the host's work on it.
constexpr std::uint64_t kMappedParitySlice = 32_MiB;
constexpr std::uint64_t kParityPerStep = 1_MiB;

}  // namespace

Checkpointer::Checkpointer(std::shared_ptr<Processor> processor, std::shared_ptr<Store> store,
                           std::string name, std::uint64_t most_staged_bytes)
    : processor_(std::move(processor)),
      store_(std::move(store)),
      name_(std::move(name)),
      most_staged_bytes_(most_staged_bytes) {
  require_valid_name(name_, "name");
  find_checkpoint(*store_, name_);
}

Checkpointer::~Checkpointer() {
  try {
    wait();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the last checkpoint stands
  }
}

void Checkpointer::add(std::string_view member, const ElementType& type,
                       std::span<std::byte> memory, std::optional<Shape> shape) {
  require_valid_name(member, "name");
  const std::string label = quote(member_label(name_, member));
  if (buffers_.contains(member)) fail(Errc::already_exists, "{} has already been added", label);
  const Dtype dtype = type.dtype.value_or(Dtype::uint8);
  if (!shape) shape = Shape{memory.size() / size_of(dtype)};
  if (shape->size() > kMostDimensions || array_bytes(dtype, *shape) != memory.size()) {
    fail(Errc::invalid_argument, "the shape of {} does not fit its buffer of {} {} elements", label,
         memory.size() / size_of(dtype), to_string(dtype));
  }
  wait();
  buffers_.emplace(member, CheckpointBuffer{dtype, std::move(*shape), memory});
  written_.clear();
  staging_ = reports_ = {};
  path_ = {};
}

std::optional<std::uint64_t> Checkpointer::restore(const Fence& buffers_free) {
  const TraceRange trace("restore a checkpoint");
  wait();
  const auto object = find_checkpoint(*store_, name_);
  if (!object) return std::nullopt;
  require_buffers(object->arrays, buffers_, name_);
  const std::uint64_t step = step_of(object->attributes, name_);
  if (processor_->options().verify == Verify::yes) {
    ArrayRecords wanted = object->arrays;
    std::erase_if(wanted, [&](const auto& array) { return !buffers_.contains(array.first); });
    verify_members(store_, name_, wanted, on_workers());
  }
  std::vector<Transfer> transfers;
  transfers.reserve(buffers_.size());
  for (const auto& [member, buffer] : buffers_) {
    const auto array = Handles::wrap<Array>(std::make_shared<const StoredArray>(
        store_, member_label(name_, member), object->arrays.find(member)->second));
    const Range all{0, buffer.memory.size()};
    transfers.push_back(start_reading(processor_, ElementType::of<std::byte>(), array, {&all, 1},
                                      buffer.memory, buffers_free));
  }
  for (Transfer& transfer : transfers) transfer.wait();
  return step;
}

RunSteps Checkpointer::on_workers() const {
  return [this](std::uint64_t count, const std::function<void(std::uint64_t)>& step) {
    processor_->workers().start_each(nullptr, count, step)->wait();
  };
}

std::optional<SaveRecords> Checkpointer::if_reusable(std::optional<SaveRecords> spare) const {
  const auto is_laid_out_otherwise = [&](const auto& member) {
    return member.second.bytes > 0 && member.second.has_parity != store_->gives_parity();
  };
  if (spare && std::ranges::any_of(spare->arrays, is_laid_out_otherwise)) return std::nullopt;
  return if_suited(std::move(spare), buffers_);
}

void Checkpointer::choose_slot(bool afresh) {
  const std::optional<SaveRecords> spare = if_reusable(find_spare(*store_, name_));
  for (std::unique_ptr<CheckpointSlot>& slot : written_) {
    if (spare && slot->knows(*spare)) slot_ = std::move(slot);
  }
  std::erase(written_, nullptr);
  while (written_.size() > 1) written_.pop_front();
  if (!slot_) slot_ = std::make_unique<CheckpointSlot>(*processor_, store_, name_, buffers_);
  slot_->expect(afresh ? std::nullopt : spare);
  kept_ = afresh ? Kept::none : Kept::last;
}

// The older save is given up only while the last one is whole, or neither is.
void Checkpointer::claim_place(bool verifies_last) {
  const LastSave last =
      verifies_last ? verify_last_save(store_, name_, on_workers()) : LastSave::whole;
  if (last != LastSave::whole) kept_ = Kept::older;
  if (last != LastSave::damaged_after_a_whole_one)
    return slot_->begin(if_reusable(take_spare(*store_, name_)));
  try {
    slot_->begin(std::nullopt);
  } catch (const Error& error) {
    if (error.code() != Errc::no_space) throw;
    fail(Errc::no_space,
         "{}; the last save of checkpoint {} is damaged, so the whole one before it is not "
         "overwritten, and `pmgpu check --repair` frees the damaged one's space",
         error.what(), quote(name_));
  }
}

void Checkpointer::choose_way(const std::function<void()>& before_mapping) {
  if (reports_.host == nullptr) {
    reports_ = processor_->allocate_pinned((slot_->chunks() + 1) * sizeof(ChunkReport),
                                           "checkpoint " + quote(name_));
  }
  if (path_.path == Path::staged) return;
  const DeviceSet& devices = store_->devices();
  path_ = choose_path(
      *processor_,
      {name_, devices.medium(devices.fastest(devices.durable())), Mode::write, Use::map},
      [&](Path path) {
        slice_bytes_ = kLargestSlice;
        if (path == Path::mapped) {
          before_mapping();
          return slot_->attach();
        }
        const std::uint64_t share =
            std::min(processor_->host_budget().left() / 2, most_staged_bytes_);
        const std::uint64_t all = std::max<std::uint64_t>(slot_->chunks(), 1) * kChunkBytes;
        slice_bytes_ = std::clamp(round_down(all <= share ? all : share / 2, kChunkBytes),
                                  kChunkBytes, kLargestSlice);
        staged_slices_ = all <= share ? ceil_div(all, slice_bytes_)
                                      : std::max<std::uint64_t>(1, share / slice_bytes_);
        staging_ =
            processor_->allocate_pinned(std::min(all, staged_slices_ * slice_bytes_), "staging it");
      });
}

// A capture into the medium must wait for all verifying. One into staging memory need not.
void Checkpointer::prepare_place(bool verifies_last) {
  bool claimed = false;
  choose_way([&] {
    claim_place(verifies_last);
    claimed = true;
  });
  if (path_.path == Path::mapped) {
    if (slot_->is_in_doubt()) slot_->verify_now(on_workers());
    return;
  }
  const bool verifies = verifies_last || slot_->is_in_doubt();
  if (verifies) slot_->verify_while_keeping();
  if (claimed) return;
  if (!verifies) return claim_place(false);
  claiming_ = committer_.start_one(nullptr, [this, verifies_last] { claim_place(verifies_last); });
}

std::vector<Checkpointer::Slice> Checkpointer::cut_slices() const {
  std::vector<Slice> slices(1);
  std::uint64_t room = slice_bytes_;
  for (const auto [buffer, whole, is_parity] : slot_->wholes()) {
    const std::uint64_t most =
        is_parity && path_.path == Path::mapped ? kMappedParitySlice : slice_bytes_;
    room = std::min(room, most);
    for (std::uint64_t at = 0; at < whole.bytes;) {
      if (room == 0) {
        slices.emplace_back();
        room = most;
      }
      const std::uint64_t bytes = std::min(room, whole.bytes - at);
      slices.back().push_back({buffer, {at, bytes}, is_parity});
      at += bytes;
      room -= round_up(bytes, kChunkBytes);
    }
  }
  return slices;
}

void Checkpointer::start_slice(const Slice& slice, Capturer& stream) {
  const bool staged = path_.path == Path::staged;
  if (staged && slices_.size() >= staged_slices_) slices_[slices_.size() - staged_slices_]->wait();
  std::uint64_t place = staged ? slices_.size() % staged_slices_ * slice_bytes_ : 0;
  std::vector<std::pair<CheckpointSlot::Piece, std::byte*>> steps;
  for (const auto [buffer, part, is_parity] : slice) {
    slot_->capture({buffer, part, is_parity}, staged ? staging_.address.get() + place : nullptr,
                   reinterpret_cast<ChunkReport*>(reports_.address.get()), round_, stream);
    const std::uint64_t step = is_parity ? kParityPerStep : kBytesPerStep;
    for (std::uint64_t at = 0; at < part.bytes; at += step) {
      steps.push_back({{buffer, part.overlap({part.offset + at, step}), is_parity},
                       staged ? staging_.host + place + at : nullptr});
    }
    place += round_up(part.bytes, kChunkBytes);
  }
  const std::size_t count = steps.size();
  Fence ready = stream.fence();
  if (claiming_) {
    ready = [this, captured = std::move(ready)] {
      if ((captured && !captured()) || !claiming_->done()) return false;
      claiming_->wait();
      return true;
    };
  }
  slices_.push_back(processor_->workers().start_each(
      std::move(ready), count, [this, steps = std::move(steps)](std::uint64_t index) {
        const std::uint64_t bytes =
            slot_->keep(steps[index].first, steps[index].second,
                        reinterpret_cast<const ChunkReport*>(reports_.host), round_);
        if (bytes > 0) processor_->counters().add(path_.path, Mode::write, bytes, {.requests = 1});
      }));
}

void Checkpointer::save(std::uint64_t step, Capturer& stream, bool afresh) {
  const TraceRange trace("capture a checkpoint");
  // Until the last save is committed, the spare is the only whole checkpoint.
  wait();
  store_->require_writable();
  ++round_;
  try {
    choose_slot(afresh);
    prepare_place(afresh || !trusts_last_save(*store_, name_));
    std::size_t with_data = 0;
    for (const Slice& slice : cut_slices()) {
      start_slice(slice, stream);
      if (slice.empty() || !slice.front().is_parity) ++with_data;
    }
    ending_ = committer_.start_one(nullptr, [this, step, with_data] {
      for (const auto& job : std::span(slices_).first(with_data)) job->wait();
      SaveRecords save = slot_->finish(processor_->workers(), [&] {
        for (const auto& job : std::span(slices_).subspan(with_data)) job->wait();
      });
      save.step = std::to_string(step);
      commit_save(*store_, name_, std::move(save), kept_);
      slot_->grant_trust();
    });
  } catch (...) {
    drop_failed_save();
    throw;
  }
}

void Checkpointer::wait() {
  if (!ending_) return;
  try {
    ending_->wait();
  } catch (...) {
    drop_failed_save();
    throw;
  }
  ending_.reset();
  slices_.clear();
  claiming_.reset();
  path_.devices = store_->paths_of(slot_->devices());
  written_.push_back(std::move(slot_));
}

// Its space is in no catalog, and its digests go with it.
void Checkpointer::drop_failed_save() noexcept {
  ending_.reset();
  slices_.clear();
  claiming_.reset();
  slot_.reset();
}

}  // namespace pmgpu::detail
