#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "access/transfer/array_reader.hpp"

namespace pmgpu::detail {

/// Many reads into a processor's memory, as jobs that are large enough to keep a pool busy, and
/// small enough to be waited for after Ctrl-C. The readers are as start_together() takes them,
/// and they and the targets outlive it.
class ReadQueue {
 public:
  void add(const ArrayReader& reader, Delivery wanted);
  /// Returns once all has arrived.
  void finish();
  /// So many of the bytes that were added first are known to be there.
  [[nodiscard]] std::uint64_t arrived() const { return arrived_; }

 private:
  struct Started {
    std::unique_ptr<Workers::Job> job;
    std::uint64_t bytes = 0;
  };

  void start_collected();
  void finish_oldest();

  std::vector<ArrayReader::Wanted> collected_;
  std::uint64_t collected_bytes_ = 0;
  std::deque<Started> jobs_;
  std::uint64_t arrived_ = 0;
};

/// All of a stored array into the processor's memory, through little of the host's.
void place_array(Processor& processor, const ElementType& type, std::byte* target,
                 const Array& array);

template <class T>
void place_all(Processor& processor, T* target, const Array& array) {
  place_array(processor, ElementType::of<T>(), reinterpret_cast<std::byte*>(target), array);
}

}  // namespace pmgpu::detail
