#include "store/in_place/parity_log.hpp"

#include "base/threads/parallel.hpp"
#include "store/parity/healing.hpp"
#include "store/parity/rebuilding.hpp"

namespace pmgpu::detail {

ParityLog::ParityLog(const StoredArray& before, std::uint64_t bytes, DraftLog& log, LogIndex& index)
    : before_(before),
      old_layout_(before.record()),
      layout_(old_layout_.with_data_bytes(bytes)),
      log_(log),
      index_(index) {}

StripeParity& ParityLog::stripe(std::uint64_t number) {
  const std::scoped_lock guard(mutex_);
  return stripes_.try_emplace(number, layout_, number).first->second;
}

void ParityLog::add(std::uint64_t offset, std::span<const std::byte> bytes) {
  layout_.for_each_stripe({offset, bytes.size()}, [&](std::uint64_t number, Extent share) {
    stripe(number).add(share.offset, bytes.subspan(share.offset - offset, share.bytes));
  });
}

void ParityLog::compute_anew(std::uint64_t offset) {
  const std::scoped_lock guard(mutex_);
  anew_.insert(layout_.parity_at(offset));
}

void ParityLog::add_present_parity(StripeParity& parity) {
  const auto logged = index_.find(before_.record().id);
  Columns stored = parity.touched();
  for (std::uint64_t column = 0; column < layout_.width(); ++column) {
    if (!stored[column]) continue;
    const std::uint64_t number = parity.number_of(column);
    stored[column] = old_layout_.has_members(number);
    const bool is_logged = logged != index_.end() && logged->second.has_parity(number);
    if (stored[column] && !is_logged) continue;
    Page block = kParityPad;
    if (is_logged) {
      logged->second.patch_parity(number * kBlockBytes, block,
                                  [&](std::uint64_t at, auto out) { log_.read(at, out); });
    }
    parity.add_to(column, block.data());
    stored[column] = false;
  }
  if (stored.none()) return;
  read_parity(before_, parity.stripe(), stored,
              [&](std::uint64_t column, const Page* block, bool is_sound) {
                if (is_sound) return parity.add_to(column, block->data());
                const std::uint64_t number = parity.number_of(column);
                const std::optional<Page> whole = compute_parity(before_, number);
                if (!whole) return compute_anew(layout_.members_of(number).front());
                // A snapshot may get a copy of it.
                overwrite_damage(before_, before_.record().parity().offset + (number * kBlockBytes),
                                 *whole);
                parity.add_to(column, whole->data());
              });
}

void ParityLog::append(std::span<const std::uint64_t> numbers, const Page* blocks) {
  const std::uint64_t id = before_.record().id;
  log_.prefer(before_.record().devices());
  const Patches patches{kBlockBytes, numbers, blocks->data()};
  index_[id].add_parity(numbers, log_.append(id, LogTarget::parity, patches).values_at);
}

void ParityLog::flush() {
  std::vector<std::pair<StripeParity*, std::size_t>> places;
  std::vector<std::uint64_t> numbers;
  for (auto& [number, parity] : stripes_) {
    places.emplace_back(&parity, numbers.size());
    for (const Extent run : runs_of(parity.touched())) {
      for (std::uint64_t at = run.offset; at < run.end(); at += kBlockBytes)
        numbers.push_back(parity.number_of(at / kBlockBytes));
    }
  }
  if (numbers.empty()) return;
  const auto memory = Mapping::scratch(numbers.size() * kBlockBytes);
  auto* const blocks = reinterpret_cast<Page*>(memory->bytes().data());
  parallel_for(places.size(), 1, [&](std::uint64_t index, std::uint64_t) {
    const auto [parity, first] = places[index];
    add_present_parity(*parity);
    for (std::size_t i = first, end = first + parity->touched().count(); i < end; ++i)
      blocks[i] = (*parity)[numbers[i] % layout_.width()];
  });
  append(numbers, blocks);
  stripes_.clear();
}

std::vector<Extent> ParityLog::finish(const Patch& patch) {
  flush();
  for (const std::uint64_t number : anew_) {
    StripeParity parity(layout_, number / layout_.width());
    parity.add_to(number % layout_.width(), kParityPad.data());
    for (const std::uint64_t member : layout_.members_of(number)) {
      Page block;
      read_or_spoil(before_.medium(), before_.record().data_offset + member, block);
      patch(member, block);
      parity.add(member, block);
    }
    append({&number, 1}, &parity[number % layout_.width()]);
  }
  const auto logged = index_.find(before_.record().id);
  if (logged == index_.end()) return {};
  std::vector<Extent> needed;
  for (const Extent run : logged->second.parity_runs()) {
    for (std::uint64_t at = run.offset; at < run.end(); at += kBlockBytes) {
      if (old_layout_.has_members(at / kBlockBytes)) add_run(needed, {at, kBlockBytes});
    }
  }
  return needed;
}

void apply_parity(const Store& store, const ArrayRecord& array, const ArrayLog& log,
                  const ReadLog& read) {
  const std::vector<std::vector<Extent>> steps = cut_into_steps(log.parity_runs(), 1_MiB);
  parallel_for(steps.size(), 1, [&](std::uint64_t step, std::uint64_t) {
    const auto buffer = Mapping::scratch(total_bytes(steps[step]));
    std::vector<IoPiece> pieces = back_to_back(steps[step], buffer->bytes().data());
    for (IoPiece& piece : pieces) {
      log.patch_parity(piece.offset, piece.memory, read);
      piece.offset += array.parity().offset;
    }
    write_few_or_many(store.medium_of(array), pieces);
  });
}

}  // namespace pmgpu::detail
