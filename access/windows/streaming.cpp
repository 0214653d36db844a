#include "access/windows/streaming.hpp"

#include <algorithm>
#include <numeric>

#include "access/paths/path_choice.hpp"
#include "access/transfer/array_reader.hpp"
#include "access/transfer/array_writer.hpp"
#include "access/windows/read_ahead.hpp"
#include "store/handles.hpp"

namespace pmgpu::detail {
namespace {

/// Cuts part of an array into windows, and holds their buffers where they need any.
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
  [[nodiscard]] std::size_t buffers() const { return buffers_; }
  [[nodiscard]] std::byte* buffer(std::size_t index) const {
    return memory_.get() + (index * stride());
  }

  /// Takes at most half of what is left, unless the caller asked for larger windows.
  void allocate(Processor& processor) {
    const std::uint64_t left = processor.own_budget().left();
    bytes_ = choose_bytes(std::min(kLargestWindow, left / (2 * kWindowBuffers)));
    buffers_ = std::max<std::uint64_t>(
        1, std::min({kWindowBuffers, left / stride(), ceil_div(part_.bytes, bytes_)}));
    memory_ = processor.allocate(buffers_ * stride(), "a window of it");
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
  /// Each window is aligned as cudaMalloc's memory is.
  [[nodiscard]] std::uint64_t stride() const { return round_up(bytes_, 256); }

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
  std::size_t buffers_ = 0;
  Address memory_;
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

void stream_through_buffers(ArrayWriter& writer, WindowCutter& windows, WindowUser& user) {
  std::deque<std::unique_ptr<Workers::Job>> jobs;
  std::size_t turn = 0;
  for (Extent window = windows.next(); window.bytes > 0; window = windows.next()) {
    if (jobs.size() == windows.buffers()) {
      jobs.front()->wait();
      jobs.pop_front();
    }
    std::byte* const buffer = windows.buffer(turn++ % windows.buffers());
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
  std::unique_ptr<ReadMap> map;
  std::unique_ptr<ArrayReader> reader;
  PathChoice choice = choose_path(
      *processor, {stored->name(), stored->medium(), Mode::read, Use::one_pass}, [&](Path path) {
        if (path == Path::mapped || path == Path::page_cache) {
          map = std::make_unique<ReadMap>(*processor, stored, windows.part(), path);
        } else {
          reader = std::make_unique<ArrayReader>(*processor, stored, path);
          windows.allocate(*processor);
        }
      });

  const auto fill_next = [&](std::size_t index, Fence free) -> Filling {
    const Extent window = windows.next();
    if (window.bytes == 0) return {};
    std::byte* const buffer = windows.buffer(index);
    return {reader->start({{window, buffer}}, std::move(free)),
            [&, buffer, window] { user.use(buffer, windows.elements(window)); }};
  };
  until_done(user, [&] {
    if (!map) return read_ahead(windows.buffers(), fill_next, [&] { return user.fence(); });
    auto* const start = const_cast<std::byte*>(map->data());
    for (Extent window = windows.next(); window.bytes > 0; window = windows.next()) {
      user.use(start + (window.offset - windows.part().offset), windows.elements(window));
    }
  });
  return choice;
}

PathChoice stream_into(const std::shared_ptr<Processor>& processor, const ElementType& type,
                       const NewArray& array, const StreamOptions& options, WindowUser& user) {
  const TraceRange trace("stream into an array");
  const auto& draft = Handles::state(array);
  WindowCutter windows(draft->name(), draft->record(), type, options);
  std::unique_ptr<WriteMap> map;
  std::unique_ptr<ArrayWriter> writer;
  PathChoice choice = choose_path(
      *processor, {draft->name(), draft->medium(), Mode::write, Use::one_pass}, [&](Path path) {
        if (path == Path::mapped) {
          map = std::make_unique<WriteMap>(processor, draft, path);
        } else {
          auto opened = std::make_unique<ArrayWriter>(processor, draft, windows.part(), path);
          windows.allocate(*processor);
          writer = std::move(opened);
        }
      });

  until_done(user, [&] {
    if (!map) {
      writer->begin();
      return stream_through_buffers(*writer, windows, user);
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
