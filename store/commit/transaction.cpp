#include <pmgpu/transaction.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/commit/changes.hpp"
#include "store/handles.hpp"

namespace pmgpu {

using namespace detail;

NewArray NewGroup::create(std::string_view member, Dtype dtype, Shape shape,
                          Attributes attributes) {
  require_valid_name(member, "name");
  return Handles::wrap<NewArray>(
      state_->add(member, dtype, std::move(shape), std::move(attributes)));
}

Transaction::Transaction(std::unique_ptr<Changes> state) : state_(std::move(state)) {}
Transaction::Transaction(Transaction&&) noexcept = default;
Transaction& Transaction::operator=(Transaction&&) noexcept = default;
Transaction::~Transaction() = default;

Changes& detail::changes_of(const Transaction& transaction) {
  const auto& changes = Handles::state(transaction);
  if (!changes) fail(Errc::invalid_argument, "this transaction has ended; begin another");
  return *changes;
}

Changes& Transaction::changes() const { return changes_of(*this); }

NewArray Transaction::create(std::string_view name, Dtype dtype, Shape shape,
                             Attributes attributes) {
  const auto object = changes().create(name, {.kind = std::string(kArrayKind)});
  try {
    return Handles::wrap<NewArray>(object->add("", dtype, std::move(shape), std::move(attributes)));
  } catch (...) {
    changes().remove(name);
    throw;
  }
}

NewGroup Transaction::create_group(std::string_view name, std::string_view kind,
                                   std::uint32_t layout_version, Attributes attributes) {
  require_valid_name(kind, "kind");
  if (kind == kArrayKind) fail(Errc::invalid_argument, "a group's kind cannot be {}", quote(kind));
  return Handles::wrap<NewGroup>(changes().create(name, {.kind = std::string(kind),
                                                         .layout_version = layout_version,
                                                         .attributes = std::move(attributes)}));
}

NewArray Transaction::append(std::string_view name, std::uint64_t rows) {
  return Handles::wrap<NewArray>(changes().append(name, rows));
}

void Transaction::remove(std::string_view name) { changes().remove(name); }

void Transaction::rename(std::string_view old_name, std::string_view new_name) {
  changes().rename(old_name, new_name);
}

void Transaction::set_attributes(std::string_view name, Attributes attributes) {
  changes().set_attributes(name, std::move(attributes));
}

void Transaction::write_as(const ElementType& type, std::string_view name, std::uint64_t first,
                           std::span<const std::byte> values) {
  const Extent range = element_range(std::string(name), changes().array(name), type, first,
                                     values.size() / type.bytes);
  changes().reserve(name, kBlockBytes, ceil_div(range.bytes, kBlockBytes), range.bytes);
  changes().write(name, range.offset, values);
}

void Transaction::read_as(const ElementType& type, std::string_view name, std::uint64_t first,
                          std::span<std::byte> out) const {
  const Extent range =
      element_range(std::string(name), changes().array(name), type, first, out.size() / type.bytes);
  changes().read(name, range.offset, out, Verify::yes);
}

void Transaction::require_unused(std::string_view name) const { changes().require_unused(name); }

void Transaction::commit() {
  changes().require_settled();
  const std::unique_ptr<Changes> ending = std::move(state_);
  ending->commit();
}

}  // namespace pmgpu
