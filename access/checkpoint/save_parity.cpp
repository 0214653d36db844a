#include "access/checkpoint/save_parity.hpp"

#include "base/error.hpp"

namespace pmgpu::detail {

static_assert(ParityLayout::kStripeBytes % kChunkBytes == 0);

SaveParity::SaveParity(const FailStopDevices& store, Place own, std::span<const std::uint32_t> sums,
                       std::optional<Place> last, bool verifies)
    : store_(store),
      own_(std::move(own)),
      sums_(sums),
      last_(std::move(last)),
      verifies_(verifies),
      layout_(own_.array) {}

bool SaveParity::differs_from_last(std::uint64_t offset) const {
  return !last_ || last_->digests[offset / kChunkBytes] != own_.digests[offset / kChunkBytes];
}

std::span<const std::uint32_t> SaveParity::sums_of(std::uint64_t stripe) const {
  return sums_.subspan(layout_.blocks_of(stripe).offset / kBlockBytes);
}

void SaveParity::keep(Extent piece, const std::vector<Extent>& changed, const std::byte* memory) {
  layout_.for_each_stripe(piece.widened(kBlockBytes), [&](std::uint64_t number, Extent share) {
    keep_share(number, share, changed, memory + (share.offset - piece.offset));
  });
}

void SaveParity::keep_share(std::uint64_t number, Extent share, const std::vector<Extent>& changed,
                            const std::byte* memory) {
  const Extent blocks = layout_.blocks_of(number);
  std::unique_lock lock(mutex_);
  Stripe& stripe = stripes_.try_emplace(number, layout_, number).first->second;
  lock.unlock();
  Columns columns;
  decltype(stripe.added) added;
  std::vector<Extent> runs;
  for (const Extent run : changed) {
    const Extent part = run.overlap(share);
    for (std::uint64_t i = 0; i < std::min(part.bytes / kBlockBytes, layout_.width()); ++i)
      columns.set(layout_.column_at(part.offset + (i * kBlockBytes)));
    for (std::uint64_t at = part.offset; at < part.end(); at += kChunkBytes) {
      if (!differs_from_last(at)) continue;
      added.set((at - blocks.offset) / kChunkBytes);
      add_run(runs, part.overlap({at, kChunkBytes}));
    }
  }
  for (const Extent run : runs)
    stripe.parity.add(run.offset, {memory + (run.offset - share.offset), run.bytes});

  lock.lock();
  stripe.changed |= columns;
  stripe.added |= added;
  stripe.kept_bytes += share.bytes;
  if (stripe.kept_bytes < blocks.bytes) return;
  const auto whole = stripes_.extract(number);
  lock.unlock();
  finish(whole.mapped());
}

void SaveParity::add_data(const Place& place, const std::vector<Extent>& runs,
                          StripeParity& parity) const {
  if (!place.mapping)
    return parity.add_stored(store_.medium_of(place.array), place.array.data_offset, runs);
  for (const Extent run : runs)
    parity.add(run.offset, place.mapping->bytes().subspan(run.offset, run.bytes));
}

bool SaveParity::add_parity(const Place& place, Columns columns, StripeParity& parity) const {
  const Extent row{place.array.parity().offset + (parity.number_of(0) * kBlockBytes),
                   layout_.width() * kBlockBytes};
  Medium& medium = store_.medium_of(place.array);
  std::shared_ptr<Mapping> memory;
  try {
    memory = place.mapping ? medium.view(row) : Mapping::scratch(row.bytes);
    if (!place.mapping) medium.read_bulk(back_to_back({&row, 1}, memory->bytes().data()));
  } catch (const Error& error) {
    if (!is_damage(error.code())) throw;
    return false;
  }
  for (std::uint64_t column = 0; column < layout_.width(); ++column) {
    if (!columns[column]) continue;
    parity.add_to(column, &memory->bytes()[column * kBlockBytes]);
    parity.add_to(column, kParityPad.data());
  }
  return true;
}

void SaveParity::finish(Stripe& stripe) const {
  const std::uint64_t number = stripe.parity.stripe();
  const Extent blocks = layout_.blocks_of(number);
  Columns columns = stripe.changed;
  if (const Columns rest = (~Columns() >> (ParityLayout::kWidth - layout_.width())) & ~columns;
      verifies_ && rest.any()) {
    StripeParity stored(layout_, number);
    if (!add_parity(own_, rest, stored) || !stored.matches(rest, sums_of(number))) columns |= rest;
  }
  if (columns.none()) return;

  std::vector<Extent> not_added;
  std::vector<Extent> differing;
  std::vector<Extent> differing_not_added;
  for (std::uint64_t at = blocks.offset; at < blocks.end(); at += kChunkBytes) {
    const Extent chunk = blocks.overlap({at, kChunkBytes});
    const bool is_added = stripe.added[(at - blocks.offset) / kChunkBytes];
    if (!is_added) add_run(not_added, chunk);
    if (differs_from_last(at)) add_run(differing, chunk);
    if (differs_from_last(at) && !is_added) add_run(differing_not_added, chunk);
  }
  const std::uint64_t bytes_from_last =
      total_bytes(differing) + total_bytes(differing_not_added) + (layout_.width() * kBlockBytes);
  const auto complete_from_own = [&](StripeParity& parity, const std::vector<Extent>& own) {
    add_data(own_, own, parity);
    return !last_ || own.empty() || parity.matches(columns, sums_of(number));
  };
  const auto complete_from_last = [&](StripeParity& parity, const std::vector<Extent>& own) {
    if (!last_) return false;
    add_data(own_, own, parity);
    add_data(*last_, differing, parity);
    return add_parity(*last_, columns, parity) && parity.matches(columns, sums_of(number));
  };
  const bool prefers_own = !last_ || total_bytes(not_added) <= bytes_from_last;
  if (prefers_own ? complete_from_own(stripe.parity, not_added)
                  : complete_from_last(stripe.parity, differing_not_added))
    return stripe.parity.write(columns, store_, own_.array);
  // One of the two places has damage, which the other way may not meet.
  StripeParity anew(layout_, number);
  const bool is_right =
      prefers_own ? complete_from_last(anew, differing) : complete_from_own(anew, {blocks});
  (is_right || !prefers_own ? anew : stripe.parity).write(columns, store_, own_.array);
}

}  // namespace pmgpu::detail
