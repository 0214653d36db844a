#include "store/in_place/growth.hpp"

#include <algorithm>

#include "base/checksum/checksum.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"
#include "store/devices/copies.hpp"
#include "store/in_place/redo_log.hpp"

namespace pmgpu::detail {
namespace {

/// With a capacity of 0 it gets only the blocks that it has.
ArrayRecord copy_to_new_place(const Writer& writer, const std::string& name,
                              std::uint64_t capacity) {
  const auto object = writer.store()->catalog()->object(name);
  const ArrayRecord& array = *object->plain_array();
  StoredArray(writer.store(), name, array).require_changeable(Verify::no);
  const CopyMaker maker(writer);
  CopyPlan plan = maker.plan_anew(
      name, array, capacity, CopyWish::like(array, object->devices, writer.store()->devices()));
  maker.carry_out(plan);
  return std::move(plan.result);
}

}  // namespace

bool leave_shared_blocks(const Writer& writer, std::span<const std::uint64_t> array_ids) {
  const auto catalog = writer.store()->catalog();
  CatalogEdit edit;
  for (const std::uint64_t id : array_ids) {
    const auto [name, array] = catalog->find(id);
    if (array != nullptr && array->is_small())
      edit.arrays[{*name}] = copy_to_new_place(writer, *name, 0);
  }
  if (edit.arrays.empty()) return false;
  writer.commit(std::move(edit));
  return true;
}

void NewRows::add(std::shared_ptr<DraftArray> rows) {
  const ArrayRecord& record = rows->record();
  if (rows_ + record.shape[0] > kLargestSize)
    fail(Errc::invalid_argument, "array {} would have too many rows", quote(rows->name()));
  rows_ += record.shape[0];
  bytes_ += record.bytes;
  if (record.bytes > 0) parts_[bytes_] = std::move(rows);
}

void NewRows::require_settled() const {
  for (const auto& [end, part] : parts_) part->require_settled();
}

void NewRows::discard() const noexcept {
  for (const auto& [end, part] : parts_) part->discard();
}

void NewRows::read(std::uint64_t offset, std::span<std::byte> out) const {
  for (auto part = parts_.upper_bound(offset); !out.empty(); ++part) {
    const std::uint64_t bytes = std::min(part->first - offset, out.size());
    part->second->read(part->second->record().bytes - (part->first - offset), out.first(bytes));
    offset += bytes;
    out = out.subspan(bytes);
  }
}

std::shared_ptr<DraftArray> NewRows::joined_to(const std::shared_ptr<Store>& store,
                                               DraftArray& array) const {
  const ArrayRecord& first = array.record();
  ArrayRecord all{.dtype = first.dtype,
                  .shape = first.shape,
                  .attributes = first.attributes,
                  .has_parity = first.has_parity,
                  .bytes = first.bytes + bytes_};
  all.shape[0] += rows_;
  auto joined = std::make_shared<DraftArray>(store, array.name(), std::move(all),
                                             DraftArray::IfSmall::shares_one);
  std::vector<std::byte> piece;
  for (std::uint64_t at = 0; at < joined->record().bytes; at += piece.size()) {
    piece.resize(std::min(16_MiB, (at < first.bytes ? first : joined->record()).bytes - at));
    at < first.bytes ? array.read(at, piece) : read(at - first.bytes, piece);
    joined->write(at, piece);
  }
  return joined;
}

bool NewRows::make_room(const Writer& writer, std::uint64_t array_id) const {
  const auto catalog = writer.store()->catalog();
  const auto [name, record] = catalog->find(array_id);
  const StoredArray array(writer.store(), *name, *record);
  if (writer.store()->uses().edit_of(array_id))
    fail(Errc::busy, "array {} has an open edit; close it before appending", quote(*name));
  array.require_changeable(Verify::yes);
  if (record->in_place.unsealed.bytes > 0)
    fail(Errc::busy, "array {} could not be sealed; run `pmgpu check --repair`", quote(*name));

  const std::uint64_t needed = ceil_div(record->bytes + bytes_, kBlockBytes);
  if (bytes_ == 0 || (needed <= record->capacity && !record->was_longer)) return false;
  // Less and less, so that a medium that is nearly full does not take a move for each append.
  for (std::uint64_t slack = needed / 2;; slack /= 2) {
    try {
      writer.commit({.arrays = {{{*name}, copy_to_new_place(writer, *name, needed + slack)}}});
      return true;
    } catch (const Error& error) {
      if (error.code() != Errc::no_space || writer.store()->has_failed()) throw;
      if (slack == 0)
        fail(Errc::no_space, "array {} must move to grow: {}", quote(*name), error.what());
    }
  }
}

std::vector<std::uint32_t> NewRows::write_blocks(const StoredArray& array,
                                                 ParityLog* parity) const {
  const ArrayRecord& record = array.record();
  const Store& store = *array.store();
  const std::uint64_t start = record.all_blocks().bytes;
  const std::uint64_t bytes = std::max(start, record.bytes + bytes_) - start;
  std::vector<std::uint32_t> sums(ceil_div(bytes, kBlockBytes));
  if (bytes > 0) reserve_targets(store, record, {{start, sums.size() * kBlockBytes}});
  const auto write_piece = [&](std::uint64_t begin, std::uint64_t end) {
    const auto buffer = Mapping::scratch(round_up(end - begin, kBlockBytes));
    const auto blocks = buffer->bytes().first(round_up(end - begin, kBlockBytes));
    const auto own = blocks.first(end - begin);
    read(start + begin - record.bytes, own);
    std::ranges::fill(blocks.subspan(own.size()), std::byte{});
    checksum_blocks(own, std::span(sums).subspan(begin / kBlockBytes));
    if (parity != nullptr) parity->add(start + begin, own);
    store.for_each_present_copy(record, [&](Medium& medium, const ArrayRecord& copy) {
      const IoPiece piece{copy.data_offset + start + begin, blocks};
      naming_place(array.name(), copy, start + begin,
                   [&] { write_few_or_many(medium, {&piece, 1}); });
    });
  };
  for (std::uint64_t done = 0; done < bytes; done += 1_GiB) {
    if (parity != nullptr) parity->flush();
    parallel_for(std::min(1_GiB, bytes - done), 4_MiB, [&](std::uint64_t begin, std::uint64_t end) {
      write_piece(done + begin, done + end);
    });
  }
  return sums;
}

NewRows::Joint NewRows::write_behind(const StoredArray& array, ParityLog* parity) const {
  const ArrayRecord& record = array.record();
  Joint joint{.longer = record};
  joint.longer.shape[0] += rows_;
  joint.longer.bytes += bytes_;
  if (bytes_ == 0) return joint;
  if (const std::uint64_t old = record.bytes % kBlockBytes; old > 0) {
    joint.block.resize(std::min(kBlockBytes, old + bytes_));
    array.read(record.bytes - old, std::span(joint.block).first(old), Verify::yes);
    read(0, std::span(joint.block).subspan(old));
  }
  joint.sums = write_blocks(array, parity);
  joint.longer.keep_last_sum(joint.sums.empty() ? 0 : joint.sums.back());

  const std::uint64_t first_page = ceil_div(record.blocks(), kSumsPerPage);
  const std::uint64_t shared = (first_page * kSumsPerPage) - record.blocks();
  if (joint.sums.size() > shared) {
    const Store& store = *array.store();
    reserve_targets(store, joint.longer, {});
    store.for_each_present_copy(record, [&](Medium& medium, const ArrayRecord& copy) {
      ChecksumTable(medium, store.uuid(), copy)
          .write(std::span(joint.sums).subspan(shared), first_page);
    });
    joint.sums.resize(shared);
  }
  return joint;
}

}  // namespace pmgpu::detail
