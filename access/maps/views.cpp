#include "access/maps/views.hpp"

#include <algorithm>

#include "access/paths/path_choice.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"
#include "store/handles.hpp"
#include "store/parity/mending.hpp"

namespace pmgpu::detail {
namespace {

/// A piece at a time, since the array may be larger than memory.
void verify_mapping(const StoredArray& array, const Mapping& mapping, Extent blocks) {
  parallel_for(blocks.bytes, 8_MiB, [&](std::uint64_t begin, std::uint64_t end) {
    const Mapping piece(mapping.bytes().subspan(begin, end - begin), Mode::read, [] {});
    if (!piece.populate()) {
      fail<ArrayError>(Errc::io,
                       "array {} cannot be read from byte {}: the medium fails to supply its pages",
                       quote(array.name()), blocks.offset + begin);
    }
    array.verify({blocks.offset + begin, end - begin}, piece.bytes().data());
  });
}

/// Nothing is pinned, so no budget counts it.
View view_on_host(const StoredArray& array, Extent part, Verify verify) {
  Medium& medium = array.medium();
  const Extent blocks = array.blocks_around(part);
  const Extent place = array.record().on_medium(blocks);
  std::shared_ptr<Mapping> mapping;
  array.count_read(blocks.bytes);
  array.reading({}, verify, [&] {
    try {
      mapping = naming_place(array.name(), array.record(), blocks.offset,
                             [&] { return medium.map(place, Mode::read); });
      medium.cut_off(*mapping, place, OnStore::copy);
      if (verify == Verify::yes) verify_mapping(array, *mapping, blocks);
    } catch (const Error& error) {
      if (!array.may_mend(error)) throw;
      mapping = map_mending(array, blocks, verify, OnStore::copy);
    }
  });
  return {{mapping, mapping->bytes().data() + (part.offset - blocks.offset)},
          {.path = medium.disk() != nullptr ? Path::page_cache : Path::mapped,
           .devices = array.store()->paths_of(DeviceMask::of(array.record().device()))}};
}

View view_on_gpu(Processor& gpu, const std::shared_ptr<const StoredArray>& array, Extent part) {
  View view;
  view.path = choose_path(gpu, request_to_read({array}, Use::map), [&](Path path) {
    view.address = ReadMap(gpu, array, part, path, Holder::borrower, Reuse::yes).memory();
  });
  return view;
}

}  // namespace

View view_array(Processor& processor, const Array& array, Extent part) {
  const auto& handle = *Handles::state(array);
  element_range(handle.name(), handle.record(), ElementType::of<std::byte>(), part.offset,
                part.bytes);
  if (part.bytes == 0) return {};
  struct Held {
    ViewLocks::Token space, contents;
    Address address;  // goes first, which waits for the kernels that use it
  };
  const ReadHold hold = hold_for_reading(array);
  const auto locks = handle.store()->view_locks();
  const auto held = std::make_shared<Held>();
  held->contents = locks->keep_contents(handle.name(), handle.record());
  // It may have moved since the handle was made.
  const auto stored = version_for(processor, array, Use::map);
  held->space = processor.is_gpu()
                    ? locks->keep_space(handle.name(), stored->record())
                    : locks->keep_space_for_children(handle.name(), stored->record());

  View view = processor.is_gpu() ? view_on_gpu(processor, stored, part)
                                 : view_on_host(*stored, part, processor.options().verify);
  held->address = view.address;
  return {{held, view.address.get()}, std::move(view.path)};
}

struct LentEdit::Loan {
  std::shared_ptr<Processor> processor;
  PathChoice path;
  ViewLocks::Token space;
  /// Set while `mapping` writes to the medium. It is then the loan's own, and the edit has another.
  Medium* medium = nullptr;
  Extent place;
  std::shared_ptr<Mapping> mapping;
  Budget::Charge charge;
  Address address;

  void cut_off() {
    if (medium == nullptr) return;
    // Pinning a private mapping would copy all of it.
    medium->cut_off(*mapping, place, processor->is_gpu() ? OnStore::fault : OnStore::copy);
    medium = nullptr;
  }

  /// A GPU that sees host memory at the host's addresses keeps its pointer. Any other faults on it.
  void attach_again(Medium& source) noexcept {
    try {
      attach_harmlessly(source);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the medium is safe
    }
  }

  void attach_harmlessly(Medium& source) {
    try {
      address = processor->attach(
          std::make_shared<Mapping>(mapping->bytes(), Mode::read, [pages = mapping] {}));
    } catch (const NoReadOnlyPinning&) {
      charge = processor->charge_host(place.bytes, "a view that outlasts its edit");
      source.cut_off(*mapping, place, OnStore::whole_copy);
      address = processor->attach(mapping);
    }
  }
};

LentEdit::~LentEdit() {
  try {
    end_loans();
  } catch (const std::exception& error) {
    // A view may still write to the medium, so nothing may be sealed.
    Handles::state(edit_)->edit()->store().fail_for_good(Error(Errc::io, error.what()));
  }
}

EditHold& LentEdit::hold() const {
  static_cast<void>(edit_.interrupted());  // it throws for one that has ended
  return *Handles::state(edit_);
}

std::shared_ptr<LentEdit::Loan> LentEdit::open_loan(const std::shared_ptr<Processor>& processor,
                                                    Path path) const {
  ArrayEdit& edit = *hold().edit();
  const StoredArray& array = edit.array();
  auto loan = std::make_shared<Loan>(Loan{.processor = processor});
  const auto allocate = [&](std::uint64_t bytes) {
    auto charge = processor->charge_host(
        bytes, "a copy of it, unless fewer rows are edited or they are scattered,");
    const auto copy = processor->is_gpu() ? Mapping::for_device(bytes, processor->numa_node())
                                          : Mapping::anonymous(bytes);
    return std::shared_ptr<Mapping>(copy.get(), [charge, copy](Mapping*) {});
  };
  const auto attach = [&](const std::shared_ptr<EditMemory>& memory) {
    loan->mapping = memory->mapping();
    if (path == Path::mapped) {
      loan->space = edit.store().view_locks()->keep_space(array.name(), array.record());
      loan->medium = &array.medium();
      loan->place = array.record().on_medium(edit.blocks());
      loan->mapping = loan->medium->map(loan->place, Mode::write);
    }
    loan->address = attach_array(*processor, loan->mapping, array.name());
  };
  edit.open_memory(path == Path::mapped ? Backing::medium : Backing::copy, allocate, attach);
  return loan;
}

View LentEdit::lend(const std::shared_ptr<Processor>& processor) {
  const Extent range = hold().part(ElementType::of<std::byte>(), 0, std::nullopt);
  if (range.bytes == 0) return {};
  const ArrayEdit& edit = *hold().edit();
  const auto own = std::find_if(loans_.begin(), loans_.end(),
                                [&](const auto& loan) { return loan->processor == processor; });
  std::shared_ptr<Loan> loan = own != loans_.end() ? *own : nullptr;
  if (!loan) {
    PathChoice path =
        choose_path(*processor, {edit.array().name(), edit.array().medium(), Mode::write, Use::map},
                    [&](Path candidate) { loan = open_loan(processor, candidate); });
    loan->path = std::move(path);
    loans_.push_back(loan);
  }
  return {{loan, loan->address.get() + (range.offset - edit.blocks().offset)}, loan->path};
}

void LentEdit::persist(Range bytes) const {
  ArrayEdit& edit = *hold().edit();
  edit.write_back(hold().part(ElementType::of<std::byte>(), bytes.first, bytes.count));
  edit.sync();
}

void LentEdit::cut_off_host_views() {
  for (const auto& loan : loans_) {
    if (!loan->processor->is_gpu()) loan->cut_off();
  }
}

// A loan leaves the list only once it is cut off, so a failure here bars the seal for good.
void LentEdit::end_loans() {
  for (; !loans_.empty(); loans_.pop_back()) {
    Loan& loan = *loans_.back();
    // Pinned pages stay writable whatever is mapped in their place.
    const bool pins_medium = loan.medium != nullptr && loan.processor->is_gpu();
    if (pins_medium) loan.address.reset();
    Medium* const medium = loan.medium;
    loan.cut_off();
    if (pins_medium && loans_.back().use_count() > 1) loan.attach_again(*medium);
  }
}

void LentEdit::close() {
  // Once its kernels have ended, nothing can store through a loan that has no view left. So the
  // seal need not wait for it to be detached.
  auto unused = std::make_shared<std::vector<std::shared_ptr<Loan>>>();
  std::uint64_t bytes = 0;
  for (const std::shared_ptr<Loan>& loan : loans_) {
    if (loan.use_count() > 1 || loan->medium == nullptr) continue;
    attach_as_it_is(*loan->processor, loan->mapping, Holder::reader).reset();
    bytes += loan->place.bytes;
    unused->push_back(loan);
  }
  for (const std::shared_ptr<Loan>& loan : *unused) std::erase(loans_, loan);
  if (!unused->empty()) hold().edit()->adopt_mapping(unused->front()->mapping);
  end_loans();
  detach_during(std::move(unused), bytes, [&] { edit_.close(); });
}

}  // namespace pmgpu::detail
