#include "access/transfer/transfer.hpp"

#include "access/paths/path_choice.hpp"
#include "access/transfer/array_reader.hpp"
#include "access/transfer/array_writer.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "store/handles.hpp"

namespace pmgpu {
namespace detail {

class TransferState {
 public:
  explicit TransferState(std::shared_ptr<Processor> owner) : processor(std::move(owner)) {}
  TransferState(const TransferState&) = delete;
  TransferState& operator=(const TransferState&) = delete;
  ~TransferState() {
    try {
      if (job) wait();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a write bars its commit
    }
  }

  void wait() {
    if (failure_) std::rethrow_exception(failure_);
    const TraceRange trace("wait for a transfer");
    try {
      job->wait();
      if (writer) writer->close();
    } catch (...) {
      failure_ = std::current_exception();
    }
    writer.reset();
    if (failure_) std::rethrow_exception(failure_);
  }

  std::shared_ptr<Processor> processor;
  PathChoice path;
  std::unique_ptr<ArrayReader> reader;
  std::unique_ptr<ArrayWriter> writer;
  std::unique_ptr<Workers::Job> job;

 private:
  std::exception_ptr failure_;
};

Transfer start_reading(const std::shared_ptr<Processor>& processor, const ElementType& type,
                       const Array& array, std::span<const Range> ranges,
                       std::span<std::byte> target, Fence target_free) {
  ReadHold hold = hold_for_reading(array, Yield::never);
  const auto stored = version_for(*processor, array, Use::one_pass);
  element_range(stored->name(), stored->record(), type, 0, 0);  // even with no range
  std::vector<Delivery> wanted;
  wanted.reserve(ranges.size());
  std::uint64_t filled = 0;
  for (const auto [first, count] : ranges) {
    const Extent part = element_range(stored->name(), stored->record(), type, first, count);
    if (part.bytes > target.size() - filled) {
      fail(Errc::invalid_argument, "the ranges of array {} do not fit a buffer of {} elements",
           quote(stored->name()), target.size() / type.bytes);
    }
    wanted.push_back({part, target.data() + filled});
    filled += part.bytes;
  }

  auto state = std::make_unique<TransferState>(processor);
  state->path = choose_path(*processor, request_to_read({stored}, Use::one_pass), [&](Path path) {
    state->reader = std::make_unique<ArrayReader>(*processor, stored, path);
  });
  state->job = state->reader->start(std::move(wanted), std::move(target_free));
  state->job->keep_until_over(std::move(hold));
  return Handles::wrap<Transfer>(std::move(state));
}

Transfer start_writing(const std::shared_ptr<Processor>& processor, const ElementType& type,
                       const NewArray& array, std::uint64_t first,
                       std::span<const std::byte> source, Fence source_ready) {
  const auto& draft = Handles::state(array);
  const Extent part =
      element_range(draft->name(), draft->record(), type, first, source.size() / type.bytes);
  auto state = std::make_unique<TransferState>(processor);
  state->path = choose_path(
      *processor, {draft->name(), draft->medium(), Mode::write, Use::one_pass}, [&](Path path) {
        state->writer = std::make_unique<ArrayWriter>(processor, draft, part, path);
      });
  state->writer->begin();
  state->job = state->writer->start(part, source.data(), std::move(source_ready));
  return Handles::wrap<Transfer>(std::move(state));
}

Transfer transfer_of(std::shared_ptr<Processor> processor, PathChoice path,
                     std::unique_ptr<Workers::Job> job) {
  auto state = std::make_unique<TransferState>(std::move(processor));
  state->path = std::move(path);
  state->job = std::move(job);
  return Handles::wrap<Transfer>(std::move(state));
}

}  // namespace detail

Transfer::Transfer(std::unique_ptr<detail::TransferState> state) : state_(std::move(state)) {}
Transfer::Transfer(Transfer&&) noexcept = default;
Transfer& Transfer::operator=(Transfer&&) noexcept = default;
Transfer::~Transfer() = default;

detail::TransferState& Transfer::state() const {
  if (!state_) detail::fail(Errc::invalid_argument, "this transfer has been moved from");
  return *state_;
}

const PathChoice& Transfer::path() const { return state().path; }
bool Transfer::done() const { return state().job->done(); }
void Transfer::wait() { state().wait(); }

}  // namespace pmgpu
