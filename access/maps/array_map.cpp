#include "access/maps/array_map.hpp"

#include "access/transfer/array_reader.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "nvme/disk.hpp"
#include "store/parity/mending.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::string_view kCopyOfIt =
    "a copy of it, unless streamed, paged or mapped a part at a time,";

}  // namespace

AttachedEdit attach_edit(Processor& processor, ArrayEdit& edit, Path path) {
  if (path != Path::mapped && path != Path::staged) {
    fail(Errc::path_unavailable, "the array has an open edit, whose memory its maps share");
  }
  const auto allocate = [&](std::uint64_t bytes) {
    auto charge = processor.charge_host(
        bytes, "a copy of it, unless a smaller range is edited or a batch is used,");
    const auto copy = Mapping::for_device(bytes, processor.numa_node());
    return std::shared_ptr<Mapping>(copy.get(), [charge, copy](Mapping*) {});
  };
  AttachedEdit attached;
  edit.open_memory(path == Path::mapped ? Backing::medium : Backing::copy, allocate,
                   [&](const std::shared_ptr<EditMemory>& memory) {
                     attached = {memory,
                                 attach_array(processor, memory->mapping(), edit.array().name())};
                   });
  return attached;
}

ReadMap::ReadMap(Processor& processor, std::shared_ptr<const StoredArray> array, Extent part,
                 Path path, Holder holder, Reuse reuse)
    : array_(std::move(array)) {
  if (part.bytes == 0) return;
  const TraceRange trace("map an array");
  const auto [use, edit] = array_->use_for_map();
  use_ = use;
  if (edit) {
    join(processor, *edit, part, path);
    return;
  }
  const Extent blocks = array_->blocks_around(part);
  if (path == Path::staged) {
    const Extent whole = blocks.widened(kBlockBytes);
    const PinnedMemory copy = processor.allocate_pinned(whole.bytes, kCopyOfIt);
    start_staging(processor, *array_, {{whole, copy.host}}, nullptr)->wait();
    address_ = copy.address;
  } else if (path == Path::p2p) {
    const ArrayReader reader(processor, array_, path);
    address_ = processor.allocate(blocks.widened(kBlockBytes).bytes, kCopyOfIt);
    reader.start({{blocks, address_.get()}}, nullptr)->wait();
  } else {
    if (auto twin = array_->mappable_twin()) array_ = std::move(twin);
    if (path == Path::page_cache)
      charge_ = processor.host_budget().charge(blocks.bytes, "holding it");
    array_->reading({}, processor.options().verify, [&] {
      try {
        reuse == Reuse::yes ? attach_with_cache(processor, blocks, path, holder)
                            : attach(processor, blocks, path, holder);
      } catch (const Error& error) {
        if (!array_->may_mend(error)) throw;
        address_.reset();
        const auto mended =
            map_mending(*array_, blocks, processor.options().verify, OnStore::fault);
        address_ = attach_array(processor, mended, array_->name(), holder);
      }
    });
  }
  data_ = address_.get() + (part.offset - blocks.offset);
}

void ReadMap::join(Processor& processor, ArrayEdit& edit, Extent part, Path path) {
  if (!edit.blocks().contains(part)) {
    fail<ArrayError>(Errc::busy,
                     "array {} has an open edit, and only its range can be mapped until it closes",
                     quote(array_->name()));
  }
  const AttachedEdit attached = attach_edit(processor, edit, path);
  address_ = attached.address;
  data_ = attached.at(part.offset);
}

void ReadMap::attach(Processor& processor, Extent blocks, Path path, Holder holder) {
  processor.make_room();
  Disk* const disk = array_->medium().disk();
  const bool was_cached =
      disk != nullptr && disk->cache().holds(extent_in_device(array_->record().on_medium(blocks)));
  const auto mapping = array_->map(blocks);
  const PartlyVerified attached = attach_verifying(processor, *array_, blocks, mapping, holder);
  address_ = attached.address;
  processor.counters().add(path, Mode::read, blocks.bytes, {1, was_cached ? 1U : 0U});
  const Extent rest{blocks.offset + attached.good_bytes, blocks.bytes - attached.good_bytes};
  if (processor.options().verify == Verify::no || rest.bytes == 0) return;
  array_->verify(rest, [&](Extent part, std::span<std::uint32_t> sums) {
    const std::uint64_t start = part.offset - blocks.offset;
    const Mapping piece(mapping->bytes().subspan(start, part.bytes), Mode::read, [] {});
    processor.checksum(piece, address_.get() + start, sums);
  });
}

void ReadMap::attach_with_cache(Processor& processor, Extent blocks, Path path, Holder holder) {
  const std::string kind(to_string(path));
  // One whose trust has run out lasts through the new verification, which so needs no registering.
  auto [item, is_trusted] = processor.find_kept(*array_, kind, blocks);
  // All of its pages would stay, and only `blocks` count against the budget.
  if (item && item->part != blocks && charge_ && processor.options().host_memory != 0) {
    item.reset();
    is_trusted = false;
  }
  if (is_trusted) {
    const Address whole = attach_as_it_is(processor, array_->map(item->part), holder);
    address_ = {whole, whole.get() + (blocks.offset - item->part.offset)};
    kept_ = item;
    processor.counters().add(path, Mode::read, blocks.bytes,
                             {1, path == Path::page_cache ? 1U : 0U});
    return;
  }
  using Holds = ContextCache::Pool::Holds;
  const Trust::Time start = array_->store()->trust().now();
  attach(processor, blocks, path, holder);
  kept_ = std::make_shared<ContextCache::Item>(
      ContextCache::Item{attach_as_it_is(processor, array_->map(blocks), holder),
                         blocks,
                         {path == Path::mapped ? Holds::the_medium : Holds::file_pages, {}},
                         start});
  processor.keep(*array_, kind, kept_);
}

WriteMap::WriteMap(std::shared_ptr<Processor> processor, std::shared_ptr<DraftArray> array,
                   Path path)
    : processor_(std::move(processor)), array_(std::move(array)), path_(path) {
  if (array_->record().bytes == 0) return;
  const TraceRange trace("map a new array");
  if (path == Path::staged) charge_ = processor_->charge_host(array_->record().bytes, kCopyOfIt);
  const auto backing = path == Path::mapped ? Backing::medium : Backing::copy;
  array_->open_map(backing, [&](const std::shared_ptr<Mapping>& mapping) {
    address_ = attach_array(*processor_, mapping, array_->name());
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
  const TraceRange trace("close a writable map");
  detach_during(std::move(address_), array_->record().bytes, [&] { array_->close_map(); });
  processor_->counters().add(path_, Mode::write, array_->record().bytes, {.requests = 1});
  mapping_.reset();
}

}  // namespace pmgpu::detail
