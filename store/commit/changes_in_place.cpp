// The part of a transaction that reads and writes within its arrays.

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/commit/changes.hpp"
#include "store/handles.hpp"

namespace pmgpu::detail {
namespace {

void require_within(std::string_view name, const ArrayRecord& array, std::uint64_t offset,
                    std::uint64_t bytes) {
  element_range(std::string(name), array, ElementType::of<std::byte>(), offset, bytes);
}

}  // namespace

DraftArray* Changes::draft(std::string_view name) const {
  const auto created = created_.find(name);
  if (created == created_.end()) return nullptr;
  require_plain_array(name, created->second->header.kind);
  return created->second->arrays.at("").get();
}

ArrayRecord Changes::array(std::string_view name) const {
  if (const DraftArray* const created = draft(name)) return created->record();
  return find_plain_array(store_->name(), *store_->catalog(), require_origin(name));
}

void Changes::reserve(std::string_view name, std::uint64_t unit, std::uint64_t count,
                      std::uint64_t span) {
  if (draft(name) == nullptr) writes_.reserve(unit, count, span);
}

void Changes::write(std::string_view name, std::uint64_t offset, std::span<const std::byte> bytes) {
  const ArrayRecord record = array(name);
  require_within(name, record, offset, bytes.size());
  DraftArray* const created = draft(name);
  created != nullptr ? created->write(offset, bytes) : writes_.write(record, offset, bytes);
}

void Changes::scatter(std::string_view name, const Patches& patches) {
  const ArrayRecord record = array(name);
  patches.require_fit(name, record.bytes);
  DraftArray* const created = draft(name);
  if (created == nullptr) return writes_.scatter(record, patches);
  patches.for_each_in({0, record.bytes}, [&](std::uint64_t offset, std::span<const std::byte> row) {
    created->write(offset, row);
  });
}

std::shared_ptr<DraftArray> Changes::append(std::string_view name, std::uint64_t rows) {
  const ArrayRecord record = array(name);
  if (record.shape.empty())
    fail(Errc::wrong_type, "array {} has no dimensions, and so no rows to add to", quote(name));
  Shape shape = record.shape;
  shape[0] = rows;
  const auto bytes = array_bytes(record.dtype, shape);
  if (!bytes || std::max(rows, record.shape[0]) > kLargestSize) {
    fail(Errc::invalid_argument, "{} rows of array {} are past the limit of {}", rows, quote(name),
         format_size(kLargestSize));
  }
  auto added = std::make_shared<DraftArray>(
      store_, std::string(name),
      ArrayRecord{.dtype = record.dtype, .shape = std::move(shape), .bytes = *bytes},
      DraftArray::IfSmall::shares_one);
  if (const auto created = created_.find(name); created != created_.end()) {
    std::optional<NewRows>& earlier = created->second->appended;
    (earlier ? *earlier : earlier.emplace()).add(added);
  } else {
    writes_.append(record.id, added);
  }
  return added;
}

void Changes::read(std::string_view name, std::uint64_t offset, std::span<std::byte> out,
                   Verify verify) {
  ArrayRecord record = array(name);
  require_within(name, record, offset, out.size());
  if (DraftArray* const created = draft(name)) return created->read(offset, out);
  read(handle_of(store_, std::string(name), std::move(record)), offset, out, verify);
}

void Changes::read(const Array& array, std::uint64_t offset, std::span<std::byte> out,
                   Verify verify) const {
  array.read(offset, out, verify);
  writes_.patch(Handles::state(array)->record().id, offset, out);
}

}  // namespace pmgpu::detail
