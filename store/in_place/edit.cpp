#include <pmgpu/edit.hpp>

#include "base/error.hpp"
#include "store/in_place/array_edit.hpp"

namespace pmgpu {

using namespace detail;

Edit::Edit(std::unique_ptr<EditHold> state) : state_(std::move(state)) {}
Edit::Edit(Edit&&) noexcept = default;
Edit& Edit::operator=(Edit&&) noexcept = default;
Edit::~Edit() = default;

EditHold& Edit::hold() const {
  if (!state_) fail(Errc::invalid_argument, "this edit has ended, or has been given to a map");
  return *state_;
}

bool Edit::interrupted() const { return hold().interrupted(); }

void Edit::write_as(const ElementType& type, std::uint64_t first,
                    std::span<const std::byte> values) const {
  hold().edit()->write(hold().part(type, first, values.size() / type.bytes).offset, values);
}

void Edit::persist() const {
  ArrayEdit& edit = *hold().edit();
  edit.write_back(hold().part(ElementType::of<std::byte>(), 0, std::nullopt));
  edit.sync();
}

void Edit::close() {
  EditHold& closing = hold();
  const std::unique_ptr<EditHold> ending = std::move(state_);
  closing.close();
}

}  // namespace pmgpu
