#include <pmgpu/array.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/commit/draft_array.hpp"
#include "store/handles.hpp"

namespace pmgpu {

using namespace detail;

const std::string& Array::name() const& { return state_->name(); }
Dtype Array::dtype() const { return state_->record().dtype; }
const Shape& Array::shape() const& { return state_->record().shape; }
const Attributes& Array::attributes() const& { return state_->record().attributes; }
std::uint64_t Array::bytes() const { return state_->record().bytes; }

bool Array::sealed() const {
  state_->store()->require_own_process();
  if (state_->store()->snapshot()) return state_->record().in_place.is_sealed();
  return state_->store()->revisions().news_of(state_->record()).state.is_sealed();
}

void Array::read_as(const ElementType& type, std::uint64_t first, std::span<std::byte> out,
                    Verify verify) const {
  const Extent range =
      element_range(name(), state_->record(), type, first, out.size() / type.bytes);
  const ReadHold hold = hold_for_reading(*this);
  current_version(*this)->read(range.offset, out, verify);
}

void NewArray::write_as(const ElementType& type, std::uint64_t first,
                        std::span<const std::byte> values) const {
  const Extent range =
      element_range(state_->name(), state_->record(), type, first, values.size() / type.bytes);
  state_->write(range.offset, values);
}

const std::string& Group::name() const& { return state_->name; }
const std::string& Group::kind() const& { return state_->record->kind; }
std::uint32_t Group::layout_version() const { return state_->record->layout_version; }
const Attributes& Group::attributes() const& { return state_->record->attributes; }

bool Group::contains(std::string_view member) const {
  return state_->record->arrays.contains(member);
}

std::vector<std::string> Group::members() const {
  std::vector<std::string> names;
  names.reserve(state_->record->arrays.size());
  for (const auto& [member, array] : state_->record->arrays) names.push_back(member);
  return names;
}

Array Group::array(std::string_view member) const {
  const auto found = state_->record->arrays.find(member);
  if (found == state_->record->arrays.end()) {
    fail(Errc::not_found, "array {} not found in group {}", quote(member), quote(name()));
  }
  return Handles::wrap<Array>(std::make_shared<const StoredArray>(
      state_->store, member_label(name(), member), found->second));
}

}  // namespace pmgpu
