// Moving and lending the bytes of arrays, the same way for the CPU and for a GPU.

#include <sys/mman.h>

#include "access/checkpoint/checkpointer.hpp"
#include "access/maps/views.hpp"
#include "access/rows/row_access.hpp"
#include "access/transfer/transfer.hpp"
#include "access/transfer/transfer_sizes.hpp"
#include "gpu/processor/processor_choice.hpp"
#include "native/bindings.hpp"
#include "native/gpu_calls.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/commit/draft_array.hpp"
#include "store/handles.hpp"

namespace pmgpu::python {
namespace {

using Memory = Owned<View>;
constexpr ElementType kAnyBytes = ElementType::of<std::byte>();

/// `code` and `bits` are DLPack's. A GPU's memory is of type CUDA even where it is mapped host
/// memory, since PyTorch and CuPy refuse the type for that.
template <class... Constraints>
nb::object to_dlpack(nb::handle owner, std::uintptr_t address,
                     const std::vector<std::size_t>& shape, std::uint8_t code, std::uint8_t bits,
                     std::optional<int> gpu) {
  return nb::cast(
      nb::ndarray<nb::array_api, Constraints...>(
          bytes_at(address, 0).data(), shape.size(), shape.data(), owner, nullptr, {code, bits, 1},
          gpu ? nb::device::cuda::value : nb::device::cpu::value, gpu.value_or(0)),
      nb::rv_policy::reference);
}

/// For host memory that is about to be filled, where page faults take most of the time.
void prefer_huge_pages(std::uintptr_t address, std::uint64_t bytes) {
  const std::uint64_t first = round_up(address, 2_MiB);
  const std::uint64_t end = round_down(address + bytes, 2_MiB);
  if (first < end) madvise(bytes_at(first, 0).data(), end - first, MADV_HUGEPAGE);
}

Memory allocate_on(const Engine& engine, std::uint64_t bytes, std::string_view purpose) {
  if (bytes == 0) return own(View{});
  const auto wait = [processor = *engine] {
    try {
      wait_for_stream(*processor, kAnyStream);
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  return own(View{(*engine)->allocate_for_loan(bytes, purpose, wait), {}});
}

Owned<Transfer> start_read(const Engine& engine, const Owned<Array>& array,
                           const VectorIn<std::uint64_t>& offsets, std::uint64_t bytes_each,
                           std::uintptr_t target, StreamHandle stream) {
  std::vector<Range> ranges;
  ranges.reserve(offsets.size());
  for (const std::uint64_t offset : span_of(offsets)) ranges.push_back({offset, bytes_each});
  const auto memory = bytes_at(target, ranges.size() * bytes_each);
  require_addressable(**engine, memory, array->name());
  return own(start_reading(*engine, kAnyBytes, *array, ranges, memory, fence_of(**engine, stream)));
}

Owned<Transfer> start_write(const Engine& engine, const Owned<NewArray>& array,
                            std::uint64_t offset, std::uintptr_t source, std::uint64_t bytes,
                            StreamHandle stream) {
  const auto memory = bytes_at(source, bytes);
  require_addressable(**engine, memory, Handles::state(*array)->name());
  return own(start_writing(*engine, kAnyBytes, *array, offset, memory, fence_of(**engine, stream)));
}

void bind_sizes(nb::module_& module) {
  nb::class_<TransferSizes>(module, "TransferSizes")
      .def(nb::init<>())
      .def_rw("piece", &TransferSizes::piece)
      .def_rw("assigned_piece", &TransferSizes::assigned_piece)
      .def_rw("wide_row", &TransferSizes::wide_row)
      .def_ro_static("block", &TransferSizes::kBlock)
      .def_ro_static("neighbourhood", &TransferSizes::kNeighbourhood)
      .def_ro_static("crowd", &TransferSizes::kCrowd)
      .def_ro_static("transfers_in_flight", &TransferSizes::kTransfersInFlight)
      .def_ro_static("pieces_in_flight", &TransferSizes::kPiecesInFlight)
      .def_ro_static("least_direct", &TransferSizes::kLeastDirect);
}

void bind_engine(nb::module_& module) {
  module.attr("any_stream") = kAnyStream;
  module.attr("no_stream") = kNoStream;
  module.def("prefer_huge_pages", &prefer_huge_pages);
  module.def("gpu_count", &gpu_count, WithoutGil());
  module.def("gpu_of_address", &gpu_of_address, WithoutGil());
  module.def("to_dlpack", &to_dlpack<>);
  module.def("to_read_only_dlpack", &to_dlpack<nb::ro>);

  bind_owned<View>(module, "Memory")
      .def_prop_ro(
          "address",
          [](const Memory& self) { return reinterpret_cast<std::uintptr_t>(self->address.get()); })
      .def_prop_ro("path", [](const Memory& self) { return self->path; });
  bind_owned<Transfer>(module, "Transfer")
      .def_prop_ro("path", [](const Owned<Transfer>& self) { return self->path(); })
      .def("wait", [](const Owned<Transfer>& self) { self->wait(); }, WithoutGil());

  bind_owned<std::shared_ptr<Processor>>(module, "Processor")
      .def_static(
          "open",
          [](const RunOptions& options) { return own(choose_processor(options).processor); },
          WithoutGil())
      .def("allocate", &allocate_on, WithoutGil())
      .def(
          "allocate_pinned",
          [](const Engine& self, std::uint64_t bytes, std::string_view purpose) {
            const PinnedMemory pinned = (*self)->allocate_pinned(bytes, purpose);
            return std::pair(own(View{pinned.address, {}}),
                             reinterpret_cast<std::uintptr_t>(pinned.host));
          },
          WithoutGil())
      .def(
          "upload",
          [](const Engine& self, std::uintptr_t target, std::uintptr_t source,
             std::uint64_t bytes) {
            (*self)->upload(bytes_at(target, bytes).data(), bytes_at(source, bytes));
          },
          WithoutGil())
      .def(
          "download",
          [](const Engine& self, std::uintptr_t target, std::uintptr_t source,
             std::uint64_t bytes) {
            (*self)->download(bytes_at(source, bytes).data(), bytes_at(target, bytes));
          },
          WithoutGil())
      .def(
          "wait_for_stream",
          [](const Engine& self, StreamHandle stream) { wait_for_stream(**self, stream); },
          WithoutGil())
      .def("view",
           [](const Engine& self, const Owned<Array>& array, std::uint64_t offset,
              std::uint64_t bytes) {
             return own(interruptibly([&] { return view_array(**self, *array, {offset, bytes}); }));
           })
      .def("host_memory_left", [](const Engine& self) { return (*self)->host_budget().left(); })
      .def("bytes_written",
           [](const Engine& self) { return (*self)->counters().of(Path::automatic).bytes_written; })
      .def("start_read", &start_read, WithoutGil())
      .def("start_write", &start_write, WithoutGil());
}

void bind_edit(nb::module_& module) {
  using Self = Owned<LentEdit>;
  // Lending holds locks that a signal's handler could need, so it looks for no signal.
  bind_owned<LentEdit>(module, "Edit")
      .def_static(
          "open",
          [](const Owned<Namespace>& ns, std::string_view name, std::uint64_t first,
             std::uint64_t count, bool verify) {
            return interruptibly([&] {
              return Self::make(ns->edit(name, {first, count, verify ? Verify::yes : Verify::no}));
            });
          })
      .def_prop_ro("interrupted", [](const Self& self) { return self->edit().interrupted(); })
      .def(
          "lend", [](const Self& self, const Engine& engine) { return own(self->lend(*engine)); },
          WithoutGil())
      .def(
          "end_loans", [](const Self& self) { self->end_loans(); }, WithoutGil())
      .def(
          "persist",
          [](const Self& self, std::uint64_t offset, std::uint64_t bytes) {
            self->persist({offset, bytes});
          },
          WithoutGil())
      .def(
          "close", [](const Self& self) { self->close(); }, WithoutGil())
      .def("cut_off_host_views", [](const Self& self) { self->cut_off_host_views(); });
}

struct BoundRows {
  BoundRows(std::shared_ptr<Processor> owner, const Array& array, std::uint64_t cache_bytes)
      : processor(std::move(owner)),
        access(processor, row_kernels_of(*processor), kAnyBytes, array, {cache_bytes}) {}

  void move(Mode mode, const IndexList& indices, std::uintptr_t rows) {
    const auto memory = bytes_at(rows, indices.count * access.row_bytes());
    const auto scope = enter(*processor);
    require_addressable(*processor, indices.bytes(), access.name());
    require_addressable(*processor, memory, access.name());
    mode == Mode::read ? access.gather(indices, memory) : access.scatter(indices, memory);
  }

  std::shared_ptr<Processor> processor;
  RowAccess access;
};

void bind_rows(nb::module_& module) {
  using Self = Owned<BoundRows>;
  nb::class_<IndexList>(module, "IndexList")
      .def_static("of", [](std::uintptr_t address, std::uint64_t count, std::uint64_t width,
                           bool is_signed) {
        return IndexList{bytes_at(address, 0).data(), count, width, is_signed};
      });
  bind_owned<BoundRows>(module, "Rows")
      .def_static("open",
                  [](const Engine& engine, const Owned<Array>& array, std::uint64_t cache_bytes) {
                    return interruptibly([&] {
                      const auto scope = enter(**engine);
                      return Self::make(*engine, *array, cache_bytes);
                    });
                  })
      .def_prop_ro("path", [](const Self& self) { return self->access.path(); })
      .def("gather",
           [](const Self& self, const IndexList& indices, std::uintptr_t target) {
             interruptibly([&] { self->move(Mode::read, indices, target); });
           })
      .def("scatter", [](const Self& self, const IndexList& indices, std::uintptr_t values) {
        interruptibly([&] { self->move(Mode::write, indices, values); });
      });
}

struct BoundCheckpoint {
  BoundCheckpoint(std::shared_ptr<Processor> owner, const Namespace& ns, std::string name,
                  bool is_waited_for)
      : processor(std::move(owner)),
        saver(processor, store_of(ns), std::move(name),
              is_waited_for ? TransferSizes::kStagedWhenWaiting : kLargestSize) {}

  std::shared_ptr<Processor> processor;
  Checkpointer saver;
};

void bind_checkpoint(nb::module_& module) {
  using Self = Owned<BoundCheckpoint>;
  bind_owned<BoundCheckpoint>(module, "Checkpoint")
      .def_static(
          "open",
          [](const Engine& engine, const Owned<Namespace>& ns, std::string name,
             bool is_waited_for) {
            return Self::make(*engine, *ns, std::move(name), is_waited_for);
          },
          WithoutGil())
      .def(
          "add",
          [](const Self& self, const std::string& member, std::string_view dtype, Shape shape,
             std::uintptr_t address, std::uint64_t bytes) {
            const Dtype type = enum_named(dtype, Dtype::boolean, Dtype::float64, "element type");
            require_addressable(*self->processor, bytes_at(address, bytes), member);
            self->saver.add(member, {type, size_of(type)}, bytes_at(address, bytes),
                            std::move(shape));
          },
          WithoutGil())
      .def("save",
           [](const Self& self, std::uint64_t step, StreamHandle stream, bool afresh) {
             interruptibly([&] {
               self->saver.save(step, *capturer_of(*self->processor, stream, self->saver.name()),
                                afresh);
             });
           })
      .def("done", [](const Self& self) { return self->saver.done(); })
      .def("wait", [](const Self& self) { self->saver.wait(); }, WithoutGil());
  module.def("checkpoint_step",
             [](const Owned<Group>& group) { return step_of(group->attributes(), group->name()); });
  module.def("verify_checkpoint", [](const Owned<Group>& group) {
    const StoredObject& object = *Handles::state(*group);
    interruptibly([&] { verify_members(object.store, object.name, object.record->arrays); });
  });
}

}  // namespace

void bind_memory(nb::module_& module) {
  for (const auto bind : {bind_sizes, bind_engine, bind_edit, bind_rows, bind_checkpoint})
    bind(module);
}

}  // namespace pmgpu::python
