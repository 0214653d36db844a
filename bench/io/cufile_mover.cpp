// It calls cuFile as any program would, and shares no I/O code with the p2p path.

#include "base/error.hpp"
#include "bench/io/mover.hpp"

#ifdef PMGPU_HAS_CUFILE

#include <cerrno>
#include <deque>

#include "access/paths/staging_buffer.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "bench/io/files.hpp"
#include "nvme/cufile_channel.hpp"

namespace pmgpu::bench::io {
namespace {

using namespace detail;

constexpr double kBatchPatienceSeconds = 120;

class CuFileMover final : public Mover {
 public:
  explicit CuFileMover(const Workload& workload)
      : workload_(workload),
        way_(workload.plan.options.way),
        driver_(CuFileDriver::installed()),
        calls_(driver_.calls()),
        files_(open_files(workload.plan, workload.direction)),
        on_streams_(workload.workers.size()) {
    for (const File& file : files_) handles_.emplace_back(driver_, file);
    for (const Worker& worker : workload.workers) register_worker(worker);
    if (way_ == Way::cufile_batch) set_up_batch();
    observed_ = driver_.observe([&] { make_first_requests(); });
  }

  void move(std::span<const Request> requests) override {
    const auto context = workload_.workers[requests.front().worker].copier->enter();
    if (way_ == Way::cufile_batch) return move_batch(requests);
    const Request& request = requests.front();
    errno = 0;
    require_whole(request, way_ == Way::cufile ? move_now(request) : move_on_stream(request));
  }

  [[nodiscard]] std::string kind() const override {
    if (way_ == Way::cufile) return "GPUD";
    return way_ == Way::cufile_stream ? "GPUD_ASYNC" : "GPU_BATCH";
  }

  [[nodiscard]] std::string remark() const override {
    if (observed_.direct > 0 && observed_.bounced == 0) return {};
    return fmt::format("cuFile was not direct: {}; `pmgpu doctor {}` says why",
                       observed_.bounced > 0 ? "it went through host memory, in compatibility mode"
                                             : "its counters show no direct request",
                       escape(files_.front().name()));
  }

 private:
  /// cuFile reads and writes these while the stream runs.
  struct OnStream {
    std::size_t bytes = 0;
    off_t file_offset = 0;
    off_t buffer_offset = 0;
    ssize_t result = 0;
  };

  /// The last is undone first, since each step holds the one before.
  void undo_later(const Worker& worker, const std::function<void()>& undo) {
    undo_ = {nullptr, [&worker, undo, earlier = undo_](void*) {
               const auto context = worker.copier->enter();
               undo();
             }};
  }

  void register_worker(const Worker& worker) {
    const auto context = worker.copier->enter();
    std::byte* const buffer = worker.buffer.get();
    require_cufile(calls_.register_buffer(buffer, workload_.plan.options.request_bytes, 0),
                   "register GPU memory");
    undo_later(worker, [this, buffer] { calls_.deregister_buffer(buffer); });
    if (way_ != Way::cufile_stream) return;
    auto* const stream = static_cast<CUstream>(worker.copier->stream());
    require_cufile(calls_.register_stream(stream, CU_FILE_STREAM_FIXED_BUF_OFFSET |
                                                      CU_FILE_STREAM_FIXED_FILE_OFFSET |
                                                      CU_FILE_STREAM_FIXED_FILE_SIZE |
                                                      CU_FILE_STREAM_PAGE_ALIGNED_INPUTS),
                   "register a stream");
    undo_later(worker, [this, stream] { calls_.deregister_stream(stream); });
  }

  void set_up_batch() {
    const auto context = workload_.workers.front().copier->enter();
    const auto entries = static_cast<unsigned>(workload_.workers.size());
    require_cufile(calls_.set_up_batch(&batch_, entries),
                   fmt::format("take batches of {}", entries));
    undo_later(workload_.workers.front(), [this] { calls_.destroy_batch(batch_); });
  }

  /// Counting slows cuFile down, so the timed requests are not counted.
  void make_first_requests() {
    const std::vector<Request> first = workload_.first_requests();
    if (way_ == Way::cufile_batch) return move(first);
    for (const Request& request : first) move({&request, 1});
  }

  [[nodiscard]] const CuFileHandle& handle_of(const Request& request) const {
    return handles_[workload_.workers[request.worker].share.file];
  }
  [[nodiscard]] std::byte* buffer_of(const Request& request) const {
    return workload_.workers[request.worker].buffer.get();
  }

  [[nodiscard]] ssize_t move_now(const Request& request) const {
    auto* const file = handle_of(request).get();
    const auto offset = static_cast<off_t>(request.extent.offset);
    return workload_.direction == Mode::read
               ? calls_.read(file, buffer_of(request), request.extent.bytes, offset, 0)
               : calls_.write(file, buffer_of(request), request.extent.bytes, offset, 0);
  }

  ssize_t move_on_stream(const Request& request) {
    Copier& copier = *workload_.workers[request.worker].copier;
    OnStream& state = on_streams_[request.worker];
    state = {request.extent.bytes, static_cast<off_t>(request.extent.offset)};
    const auto queue =
        workload_.direction == Mode::read ? calls_.read_on_stream : calls_.write_on_stream;
    require_cufile(
        queue(handle_of(request).get(), buffer_of(request), &state.bytes, &state.file_offset,
              &state.buffer_offset, &state.result, static_cast<CUstream>(copier.stream())),
        "queue a request on a stream");
    copier.wait();
    errno = 0;  // another thread ran it
    return state.result;
  }

  void move_batch(std::span<const Request> requests) const {
    std::vector<CUfileIOParams_t> entries;
    for (const Request& request : requests) {
      CUfileIOParams_t& entry = entries.emplace_back();
      entry.mode = CUFILE_BATCH;
      entry.u.batch = {buffer_of(request), static_cast<off_t>(request.extent.offset), 0,
                       request.extent.bytes};
      entry.fh = handle_of(request).get();
      entry.opcode = workload_.direction == Mode::read ? CUFILE_READ : CUFILE_WRITE;
      entry.cookie = const_cast<Request*>(&request);
    }
    std::vector<CUfileIOEvents_t> ended;
    try {
      require_cufile(
          calls_.submit_batch(batch_, static_cast<unsigned>(entries.size()), entries.data(), 0),
          "start a batch");
      ended = await_batch(entries.size());
    } catch (const Error&) {
      calls_.cancel_batch(batch_);
      for (const Worker& worker : workload_.workers) keep_for_good(worker.buffer);
      throw;
    }
    for (const CUfileIOEvents_t& event : ended) {
      errno = 0;
      // The field is unsigned, but carries negative errors.
      require_whole(*static_cast<const Request*>(event.cookie),
                    event.status == CUFILE_COMPLETE ? static_cast<ssize_t>(event.ret) : -1);
    }
  }

  [[nodiscard]] std::vector<CUfileIOEvents_t> await_batch(std::size_t entries) const {
    std::vector<CUfileIOEvents_t> ended;
    std::vector<CUfileIOEvents_t> events(entries);
    for (const Stopwatch watch; ended.size() < entries;) {
      auto count = static_cast<unsigned>(entries - ended.size());
      timespec pause{.tv_sec = 0, .tv_nsec = 100'000'000};
      require_cufile(calls_.poll_batch(batch_, count, &count, events.data(), &pause),
                     "finish a batch");
      bool is_stuck = watch.seconds() > kBatchPatienceSeconds;
      for (const CUfileIOEvents_t& event : std::span(events).first(count)) {
        is_stuck = is_stuck || event.status == CUFILE_TIMEOUT;
        if (event.status != CUFILE_WAITING && event.status != CUFILE_PENDING)
          ended.push_back(event);
      }
      if (is_stuck) fail(Errc::io, "cuFile cannot finish a batch: the drive does not answer");
    }
    return ended;
  }

  void require_whole(const Request& request, ssize_t result) const {
    if (result == static_cast<ssize_t>(request.extent.bytes)) return;
    const int cause = errno;
    const std::string action =
        fmt::format("{} {} at byte {} of", workload_.direction == Mode::read ? "read" : "write",
                    format_size(request.extent.bytes), request.extent.offset);
    const std::string& name = handle_of(request).name();
    if (result == -1 && cause != 0) fail_system(cause, action, name);
    fail(Errc::io, "cuFile cannot {} {}: it returned {}", action, quote(name), result);
  }

  Workload workload_;
  Way way_;
  const CuFileDriver& driver_;
  const CuFileDriver::Calls& calls_;
  std::vector<File> files_;
  std::deque<CuFileHandle> handles_;
  std::vector<OnStream> on_streams_;
  CUfileBatchHandle_t batch_ = nullptr;
  std::shared_ptr<void> undo_;
  CuFileDriver::RequestCounts observed_;
};

}  // namespace

std::unique_ptr<Mover> make_cufile_mover(const Workload& workload) {
  return std::make_unique<CuFileMover>(workload);
}

}  // namespace pmgpu::bench::io

#else

std::unique_ptr<pmgpu::bench::io::Mover> pmgpu::bench::io::make_cufile_mover(const Workload&) {
  detail::fail(Errc::path_unavailable, "this pmgpu was built without cuFile");
}

#endif
