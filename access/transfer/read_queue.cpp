#include "access/transfer/read_queue.hpp"

#include "access/transfer/host_copies.hpp"
#include "base/threads/interruption.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::size_t kMostJobs = 3;
constexpr std::uint64_t kJobBytes = 128_MiB;

}  // namespace

void ReadQueue::add(const ArrayReader& reader, Delivery wanted) {
  for (std::uint64_t at = 0; at < wanted.part.bytes;) {
    const std::uint64_t bytes = std::min(wanted.part.bytes - at, kJobBytes);
    if (collected_.empty() || collected_.back().reader != &reader) collected_.push_back({&reader});
    collected_.back().deliveries.push_back({{wanted.part.offset + at, bytes}, wanted.target + at});
    collected_bytes_ += bytes;
    at += bytes;
    if (collected_bytes_ >= kJobBytes) start_collected();
  }
}

void ReadQueue::start_collected() {
  if (collected_.empty()) return;
  if (jobs_.size() == kMostJobs) finish_oldest();
  jobs_.push_back({ArrayReader::start_together(std::exchange(collected_, {})),
                   std::exchange(collected_bytes_, 0)});
}

void ReadQueue::finish_oldest() {
  poll_interruption();
  jobs_.front().job->wait();
  arrived_ += jobs_.front().bytes;
  jobs_.pop_front();
}

void ReadQueue::finish() {
  start_collected();
  while (!jobs_.empty()) finish_oldest();
}

void place_array(Processor& processor, const ElementType& type, std::byte* target,
                 const Array& array) {
  const ReadHold hold = hold_for_reading(array);
  const auto stored = current_version(array);
  const Extent all = element_range(stored->name(), stored->record(), type, 0, std::nullopt);
  const Verify verify = processor.options().verify;
  if (!processor.is_gpu()) return stored->read(0, {target, all.bytes}, verify);
  if (processor.may_stage_freely() && all.bytes >= kLeastStaged) {
    const ArrayReader reader(processor, stored, Path::staged);
    processor.wait();
    ReadQueue queue;
    queue.add(reader, {all, target});
    return queue.finish();
  }
  std::vector<std::byte> step;
  for (std::uint64_t at = 0; at < all.bytes; at += step.size()) {
    step.resize(std::min(4_MiB, all.bytes - at));
    stored->read(at, step, verify);
    processor.upload(target + at, step);
  }
}

}  // namespace pmgpu::detail
