#include "access/windows/streaming.hpp"

#include <algorithm>
#include <deque>
#include <numeric>

#include "access/maps/array_map.hpp"
#include "access/transfer/array_writer.hpp"
#include "access/windows/windows.hpp"
#include "base/trace.hpp"
#include "store/handles.hpp"

namespace pmgpu::detail {
namespace {

/// Cuts part of an array into windows.
class WindowCutter {
 public:
  WindowCutter(const std::string& name, const ArrayRecord& array, const ElementType& type,
               const StreamOptions& options)
      : part_(element_range(name, array, type, options.first, options.count)),
        next_(part_.offset),
        element_(type.bytes),
        row_(array.shape.size() > 1 && array.bytes > 0
                 ? std::lcm(array.bytes / array.shape[0], element_)
                 : element_),
        asked_(std::min(options.window, part_.bytes / element_) * element_),
        bytes_(choose_bytes(kLargestWindow)) {}

  [[nodiscard]] Extent part() const { return part_; }

  /// Shrinks the windows to half of what is left, unless the caller asked for larger ones.
  WindowBuffers fit_into(std::uint64_t left) {
    bytes_ = choose_bytes(WindowBuffers::largest(left));
    // Each window is aligned as cudaMalloc's memory is.
    const std::uint64_t stride = round_up(bytes_, 256);
    return {stride, std::clamp<std::size_t>(std::min(left / stride, ceil_div(part_.bytes, bytes_)),
                                            1, kWindowBuffers)};
  }

  /// Empty at the end.
  [[nodiscard]] Extent next() {
    const Extent window{next_, std::min(bytes_, part_.end() - next_)};
    next_ = window.end();
    return window;
  }

  [[nodiscard]] Range elements(Extent window) const {
    return {window.offset / element_, window.bytes / element_};
  }

 private:
  // Windows that meet on block boundaries read no block twice and patch none.
  [[nodiscard]] std::uint64_t choose_bytes(std::uint64_t most) const {
    if (asked_ > 0) return asked_;
    std::uint64_t unit = row_ <= most ? row_ : element_;
    if (const std::uint64_t both = std::lcm(unit, kBlockBytes); both <= most) unit = both;
    return std::max(element_, std::min(round_down(most, unit), part_.bytes));
  }

  Extent part_;
  std::uint64_t next_;
  std::uint64_t element_;
  std::uint64_t row_;
  std::uint64_t asked_;
  std::uint64_t bytes_;
};

/// Runs `work`, and waits for what it queued, even if it throws: that may be using the windows.
void until_done(WindowUser& user, const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    try {
      user.wait();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first failure is the one to tell
    }
    throw;
  }
  user.wait();
}

void stream_through_buffers(ArrayWriter& writer, WindowCutter& windows, WindowBuffers buffers,
                            std::byte* memory, WindowUser& user) {
  std::deque<std::unique_ptr<Workers::Job>> jobs;
  std::size_t turn = 0;
  for (Extent window = windows.next(); window.bytes > 0; window = windows.next()) {
    if (jobs.size() == buffers.count) {
      jobs.front()->wait();
      jobs.pop_front();
    }
    std::byte* const buffer = memory + (turn++ % buffers.count * buffers.bytes_each);
    user.zero(buffer, window.bytes);
    user.use(buffer, windows.elements(window));
    jobs.push_back(writer.start(window, buffer, user.fence()));
  }
  for (const auto& job : jobs) job->wait();
}

}  // namespace

PathChoice stream_from(const std::shared_ptr<Processor>& processor, const ElementType& type,
                       const Array& array, const StreamOptions& options, WindowUser& user) {
  const TraceRange trace("stream from an array");
  const ReadHold hold = hold_for_reading(array);
  const auto stored = current_version(array);
  WindowCutter windows(stored->name(), stored->record(), type, options);
  WindowReader reader(processor, {array},
                      {.runs = {{windows.part()}},
                       .buffers = [&](std::uint64_t left) { return windows.fit_into(left); },
                       .use = Use::one_pass,
                       .stages_in_own_memory = true});
  const auto next = [&]() -> std::optional<WindowRequest> {
    const Extent window = windows.next();
    if (window.bytes == 0) return std::nullopt;
    const auto use = [&, window](const Placed& placed) {
      user.use(const_cast<std::byte*>(placed.at(0, window.offset)), windows.elements(window));
    };
    return WindowRequest{.use = use, .spans = {window}};
  };
  until_done(user, [&] { reader.serve(next, [&] { return user.fence(); }); });
  return reader.path();
}

PathChoice stream_into(const std::shared_ptr<Processor>& processor, const ElementType& type,
                       const NewArray& array, const StreamOptions& options, WindowUser& user) {
  const TraceRange trace("stream into an array");
  const auto& draft = Handles::state(array);
  WindowCutter windows(draft->name(), draft->record(), type, options);
  std::unique_ptr<WriteMap> map;
  WindowBuffers buffers;
  Address memory;
  std::unique_ptr<ArrayWriter> writer;
  PathChoice choice = choose_path(
      *processor, {draft->name(), draft->medium(), Mode::write, Use::one_pass}, [&](Path path) {
        if (path == Path::mapped) {
          map = std::make_unique<WriteMap>(processor, draft, path);
        } else {
          auto opened = std::make_unique<ArrayWriter>(processor, draft, windows.part(), path);
          buffers = windows.fit_into(processor->own_budget().left());
          memory = processor->allocate(buffers.count * buffers.bytes_each, "a window of it");
          writer = std::move(opened);
        }
      });

  until_done(user, [&] {
    if (!map) {
      writer->begin();
      return stream_through_buffers(*writer, windows, buffers, memory.get(), user);
    }
    for (Extent window = windows.next(); window.bytes > 0; window = windows.next()) {
      user.zero(map->data() + window.offset, window.bytes);
      user.use(map->data() + window.offset, windows.elements(window));
    }
    user.settle();
  });
  map ? map->close() : writer->close();
  return choice;
}

}  // namespace pmgpu::detail
