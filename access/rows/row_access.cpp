#include "access/rows/row_access.hpp"

#include <algorithm>

#include "access/paths/path_choice.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "store/format/checksum_table.hpp"
#include "store/handles.hpp"
#include "store/in_place/batch.hpp"

namespace pmgpu::detail {
namespace {

std::uint64_t checked_row_bytes(const Array& array, const ElementType& type) {
  const auto& stored = Handles::state(array);
  element_range(stored->name(), stored->record(), type, 0, 0);
  return row_bytes(stored->name(), stored->record(), type);
}

std::optional<std::uint64_t> place_of(const StoredArray& array) {
  return array.is_in_place() ? std::optional(array.record().data_offset) : std::nullopt;
}

std::uint32_t widest_word(std::uint64_t row_bytes, const std::byte* buffer) {
  const std::uint64_t both = row_bytes | reinterpret_cast<std::uintptr_t>(buffer);
  if (both % 16 == 0) return 16;
  return both % 4 == 0 ? 4 : 1;
}

std::string index_at(Processor& processor, const IndexList& indices, std::uint64_t place) {
  std::uint64_t word = 0;
  processor.download(indices.part(place, 1).data,
                     std::as_writable_bytes(std::span(&word, 1)).first(indices.width));
  IndexList copy = indices;
  copy.data = reinterpret_cast<const std::byte*>(&word);
  return indices.is_signed ? std::to_string(static_cast<std::int64_t>(copy.at(0)))
                           : std::to_string(copy.at(0));
}

/// What commit_batch() holds at most for the checksums of so many rows, in lists that double.
std::uint64_t checksum_room(const ArrayRecord& array, std::uint64_t rows, std::uint64_t row_bytes) {
  constexpr std::uint64_t kBytesPerBlock = 16;
  const auto touched = [&](std::uint64_t unit) {
    return std::min(ceil_div(array.bytes, unit), rows * (ceil_div(row_bytes - 1, unit) + 1));
  };
  return 2 * ((touched(kBlockBytes) * kBytesPerBlock) +
              (touched(kSumsPerPage * kBlockBytes) * sizeof(TablePage)));
}

}  // namespace

RowAccess::RowAccess(std::shared_ptr<Processor> processor, std::unique_ptr<RowKernels> kernels,
                     const ElementType& type, const Array& array, const RowOptions& options)
    : processor_(std::move(processor)),
      kernels_(std::move(kernels)),
      handle_(array),
      row_bytes_(checked_row_bytes(array, type)) {
  const ReadHold hold = hold_for_reading(array);
  current_version(array)->require_whole(processor_->options().verify);
  if (options.cache_bytes > 0) open_cache(options.cache_bytes);
  catch_up();
}

void RowAccess::open_source(const std::shared_ptr<const StoredArray>& stored) {
  space_.reset();
  source_.reset();
  verified_since_ = stored->store()->trust().now();
  bool is_staged_instead = false;
  path_ = choose_path(*processor_, request_to_read({stored}, Use::gather), [&](Path path) {
    if (path != Path::mapped || !has_met_damage_) {
      try {
        source_ = open_row_source(*processor_, *kernels_, stored, row_bytes_, path);
        return;
      } catch (const Error& error) {
        if (path != Path::mapped || !stored->may_mend(error)) throw;
      }
    }
    source_ = open_row_source(*processor_, *kernels_, stored, row_bytes_, Path::staged);
    is_staged_instead = true;
  });
  if (is_staged_instead) {
    path_.path = Path::staged;
    path_.passed_over.push_back(
        {Path::mapped, "the array has damaged blocks, which the host mends"});
  }
  space_ = std::make_unique<RowSpace>(*processor_, *kernels_, *source_);
  source_place_ = place_of(*stored);
}

void RowAccess::open_cache(std::uint64_t bytes) {
  const std::uint64_t slot_bytes = row_bytes_ + sizeof *cache_.tags + sizeof *cache_.heat;
  if (bytes < slot_bytes) {
    fail(Errc::invalid_argument, "a cache of {} bytes holds no row of array {}; each takes {}",
         bytes, quote(name()), slot_bytes);
  }
  // Rows fall unevenly into the sets, so all of them fit only with slots to spare.
  const std::uint64_t slots = std::min(bytes / slot_bytes, 4 * rows());
  cache_.slots = static_cast<std::uint32_t>(std::min<std::uint64_t>(slots, Origin::kLargestValue));
  cache_memory_.plan(cache_.tags, cache_.slots);
  cache_memory_.plan(cache_.heat, cache_.slots);
  cache_memory_.plan(cache_.values, cache_.slots * row_bytes_);
  cache_memory_.allocate(*processor_, "the cache of rows of array " + quote(name()));
}

void RowAccess::adopt(const StoredArray& version) {
  array_.reset();  // the next one needs its budget
  array_ = version.caching_checksums(processor_->host_budget());
}

void RowAccess::forget_verified(const Trust& trust) {
  verified_since_ = trust.now();
  source_->forget();
}

/// Drops what was learnt before someone else changed the array, before a failure, or too long ago.
void RowAccess::catch_up() {
  const auto now = version_for(*processor_, handle_, Use::gather);
  const Trust& trust = now->store()->trust();
  if (array_ && array_->record().in_place == now->record().in_place) {
    if (!trust.covers(verified_since_)) forget_verified(trust);
    return;
  }
  array_.reset();
  !space_ || source_place_ != place_of(*now) ? open_source(now) : forget_verified(trust);
  if (cache_.slots > 0) {
    processor_->fill(cache_.tags, 0, cache_.slots * sizeof *cache_.tags);
    processor_->fill(cache_.heat, 0, cache_.slots * sizeof *cache_.heat);
  }
  adopt(*now);
}

void RowAccess::require_rows(const IndexList& indices, std::uint64_t buffer_bytes) const {
  Handles::state(handle_)->store()->require_own_process();
  if (indices.count <= buffer_bytes / row_bytes_) return;
  fail(Errc::invalid_argument, "{} rows of array {}, of {} bytes each, do not fit a buffer of {}",
       indices.count, quote(name()), row_bytes_, buffer_bytes);
}

RowWork RowAccess::make_work(const IndexList& indices, std::byte* buffer) {
  RowWork work{.array_rows = rows(),
               .row_bytes = row_bytes_,
               .indices = indices,
               .buffer = buffer,
               .word_bytes = widest_word(row_bytes_, buffer),
               .round = ++round_};
  space_->prepare(work);
  return work;
}

RowWork RowAccess::begin(const IndexList& indices, std::byte* buffer, std::uint64_t first_place) {
  const RowWork work = make_work(indices, buffer);
  place(*processor_, work.tally, {});
  kernels_->run(work, RowPass::load_indices);
  const RowTally tally = fetch(*processor_, work.tally);
  if (tally.wrong_indices == 0) return work;
  fail<RowOutOfRange>(
      Errc::invalid_argument, "array {} has {} rows, so index {}, at place {}, is out of range",
      quote(name()), rows(), index_at(*processor_, indices, tally.first_wrong_place),
      first_place + tally.first_wrong_place);
}

void RowAccess::gather(const IndexList& indices, std::span<std::byte> target) {
  const TraceRange trace("gather rows");
  require_rows(indices, target.size());
  if (indices.count == 0) return;
  const ReadHold hold = hold_for_reading(handle_);
  try {
    return gather_all(indices, target);
  } catch (const Error& error) {
    if (path_.path != Path::mapped || !current_version(handle_)->may_mend(error)) throw;
  }
  gather_past_damage(indices, target);
}

// A reader meets the same damage again, and so stays on that path. A writer has healed it.
void RowAccess::gather_past_damage(const IndexList& indices, std::span<std::byte> target) {
  const auto reopen = [&](bool has_met_damage) {
    has_met_damage_ = has_met_damage;
    array_.reset();
    space_.reset();
  };
  reopen(true);
  try {
    gather_all(indices, target);
  } catch (...) {
    reopen(false);
    throw;
  }
  if (Handles::state(handle_)->store()->mode() == Mode::write) reopen(false);
}

void RowAccess::gather_all(const IndexList& indices, std::span<std::byte> target) {
  catch_up();
  const std::uint64_t step =
      space_->reserve(indices.count, std::min<std::uint64_t>(indices.count, 256),
                      "gathering from " + quote(name()));
  if (gather_at_once(indices, target.data())) return;
  for (std::uint64_t at = 0; at < indices.count; at += step) {
    const RowWork work = begin(indices.part(at, std::min(step, indices.count - at)),
                               target.data() + (at * row_bytes_), at);
    reading([&] { gather_step(work); });
  }
}

void RowAccess::reading(const std::function<void()>& gather_rows) {
  // The other paths bring an open edit's blocks up to date as they read them.
  const Extent all{0, handle_.bytes()};
  try {
    array_->reading({&all, path_.path == Path::mapped ? 1U : 0U}, processor_->options().verify,
                    gather_rows);
  } catch (...) {
    array_.reset();
    throw;
  }
}

bool RowAccess::gather_at_once(const IndexList& indices, std::byte* target) {
  if (path_.path != Path::mapped || cache_.slots > 0 || source_->repays_sorting(indices.count))
    return false;
  RowWork work = make_work(indices, target);
  source_->prepare(work);
  if (!flag_.address) flag_ = processor_->allocate_pinned(sizeof *work.unfinished, "a flag");
  work.unfinished = reinterpret_cast<std::uint32_t*>(flag_.address.get());
  std::uint32_t& unfinished = *reinterpret_cast<std::uint32_t*>(flag_.host) = 0;
  reading([&] {
    kernels_->run(work, RowPass::copy_verified);
    processor_->wait();
    if (unfinished == 0) source_->fetch(array_, work, {});
  });
  if (unfinished == 0) counters_.from_medium += indices.count;
  return unfinished == 0;
}

void RowAccess::gather_step(RowWork work) {
  // Nothing announces the stores of an edit.
  if (array_->record().in_place.unsealed.bytes == 0) work.cache = cache_;
  work.sorted = work.cache.slots > 0 || source_->repays_sorting(work.indices.count);
  if (work.sorted) kernels_->sort(work, space_->scratch());
  source_->prepare(work);
  kernels_->run(work, RowPass::find_origins);
  const RowTally tally = fetch(*processor_, work.tally);
  source_->fetch(array_, work, tally);

  kernels_->run(work, RowPass::copy_firsts);
  if (work.cache.slots > 0) {
    kernels_->run(work, RowPass::admit_repeated);
    kernels_->run(work, RowPass::admit_others);
  }
  if (work.cache.slots > 0 || tally.repeated > 0) {
    kernels_->run(work, RowPass::copy_repeats_and_fill_cache);
  }
  processor_->wait();
  counters_.from_medium += work.indices.count - tally.from_cache - tally.repeated;
  counters_.from_cache += tally.from_cache;
  counters_.repeated += tally.repeated;
}

void RowAccess::scatter(const IndexList& indices, std::span<const std::byte> values) {
  const TraceRange trace("scatter rows");
  require_rows(indices, values.size());
  const auto stored = version_for(*processor_, handle_, Use::gather);
  stored->store()->require_writable();
  if (indices.count == 0) return;
  if (!space_) open_source(stored);
  if (indices.count > RowSpace::kMostEntries) {
    fail(Errc::invalid_argument, "one scatter to array {} takes up to {} rows, not {}",
         quote(name()), RowSpace::kMostEntries, indices.count);
  }

  const std::string purpose =
      fmt::format("scattering {} rows to array {} at once", indices.count, quote(name()));
  space_->reserve(indices.count, indices.count, purpose);
  const std::uint64_t value_bytes = round_up(indices.count * row_bytes_, sizeof(std::uint64_t));
  reserve_outbox(value_bytes + (indices.count * sizeof(std::uint64_t)), purpose);
  const auto charge = processor_->host_budget().charge(
      checksum_room(stored->record(), indices.count, row_bytes_), purpose);

  RowWork work = begin(indices, const_cast<std::byte*>(values.data()), 0);
  work.packed = outbox_.address.get();
  kernels_->sort(work, space_->scratch());
  kernels_->run(work, RowPass::pack_values);
  const std::span sorted_rows(reinterpret_cast<std::uint64_t*>(outbox_.host + value_bytes),
                              indices.count);
  processor_->download(work.rows, std::as_writable_bytes(sorted_rows));
  const auto committed = commit({row_bytes_, sorted_rows, outbox_.host});
  if (!committed) return;

  // The rows are durable, so a failure from here on is not the scatter's, and only costs the cache.
  try {
    if (cache_.slots > 0) {
      work.cache = cache_;
      kernels_->run(work, RowPass::find_cached);
      kernels_->run(work, RowPass::refresh_cache);
      processor_->wait();
    }
    adopt(*committed);
  } catch (const Error&) {
    array_.reset();
  }
}

void RowAccess::reserve_outbox(std::uint64_t bytes, std::string_view purpose) {
  if (outbox_bytes_ >= bytes) return;
  outbox_ = {};
  outbox_bytes_ = 0;
  const std::uint64_t ample = bytes + (bytes / 4);
  if (ample <= processor_->host_budget().left() / 4) bytes = ample;
  outbox_ = processor_->allocate_pinned(bytes, purpose);
  outbox_bytes_ = bytes;
}

// The gate keeps another thread's change from passing for part of this one. No CUDA call is made
// under it.
std::shared_ptr<const StoredArray> RowAccess::commit(const Patches& patches) {
  const std::shared_ptr<Store>& store = Handles::state(handle_)->store();
  const std::uint64_t id = Handles::state(handle_)->record().id;
  const std::array batch{ArrayPatches{name(), id, patches}};
  const ChangeGate gate = pass_gate(*store, batch);
  const auto before = version_for(*processor_, handle_, Use::gather);
  if (store->catalog()->find(id).second == nullptr) {
    fail(Errc::not_found,
         "cannot scatter to array {}: it is part of a group, or has been removed or replaced",
         quote(name()));
  }
  const bool was_current = array_ && array_->record().in_place == before->record().in_place;
  commit_batch(gate, batch);
  const auto after = version_for(*processor_, handle_, Use::gather);
  return was_current && source_place_ == place_of(*after) ? after : nullptr;
}

}  // namespace pmgpu::detail
