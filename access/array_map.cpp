#include "access/array_map.hpp"

#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

Budget::Charge charge_for(const Processor& processor, Path path, std::uint64_t bytes) {
  if (path == Path::mapped) return nullptr;
  return processor.host_budget().charge(
      bytes, path == Path::staged ? "a copy of it, unless mapped a part at a time," : "holding it");
}

void populate(const Mapping& mapping, const std::string& array_name) {
  if (mapping.populate()) return;
  fail(Errc::io, "array {} cannot be mapped: the medium fails to supply some of its pages",
       quote(array_name));
}

}  // namespace

ReadMap::ReadMap(Processor& processor, std::shared_ptr<const StoredArray> array, Extent part,
                 Path path)
    : array_(std::move(array)) {
  if (part.bytes == 0) return;
  const Extent blocks = array_->blocks_around(part);
  const Verify verify = processor.options().verify;
  charge_ = charge_for(processor, path, blocks.bytes);
  if (path == Path::staged) {
    const auto copy = Mapping::anonymous(blocks.bytes);
    array_->read(blocks.offset, copy->bytes(), verify);
    address_ = processor.attach(copy);
  } else {
    const auto mapping = array_->map(blocks);
    populate(*mapping, array_->name());
    address_ = processor.attach(mapping);
    if (verify == Verify::yes) {
      std::vector<std::uint32_t> sums(ceil_div(blocks.bytes, kBlockBytes));
      processor.checksum(*mapping, address_.get(), sums);
      array_->verify(blocks, sums);
    }
  }
  data_ = address_.get() + (part.offset - blocks.offset);
}

WriteMap::WriteMap(std::shared_ptr<Processor> processor, std::shared_ptr<DraftArray> array,
                   Path path)
    : processor_(std::move(processor)), array_(std::move(array)) {
  if (array_->record().bytes == 0) return;
  charge_ = charge_for(*processor_, path, array_->record().bytes);
  const auto backing =
      path == Path::mapped ? DraftArray::Backing::medium : DraftArray::Backing::copy;
  array_->open_map(backing, [&](const std::shared_ptr<Mapping>& mapping) {
    populate(*mapping, array_->name());
    address_ = processor_->attach(mapping);
    mapping_ = mapping;
  });
}

WriteMap::~WriteMap() {
  // Detaching waits for kernels that still write, and must do so before the space is let go.
  address_.reset();
  if (mapping_) array_->abandon_map();
}

void WriteMap::close() {
  if (!mapping_) return;
  array_->close_map(
      [&](std::span<std::uint32_t> sums) { processor_->checksum(*mapping_, data(), sums); });
  address_.reset();
  mapping_.reset();
}

}  // namespace pmgpu::detail
