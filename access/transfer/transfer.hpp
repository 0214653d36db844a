#pragma once

#include <memory>
#include <span>

#include <pmgpu/transfer.hpp>

#include "access/processor/processor.hpp"
#include "base/threads/workers.hpp"

namespace pmgpu::detail {

/// The ranges land in `target` back to back, none before `target_free`.
Transfer start_reading(const std::shared_ptr<Processor>& processor, const ElementType& type,
                       const Array& array, std::span<const Range> ranges,
                       std::span<std::byte> target, Fence target_free);

/// `source` is not read before `source_ready`.
Transfer start_writing(const std::shared_ptr<Processor>& processor, const ElementType& type,
                       const NewArray& array, std::uint64_t first,
                       std::span<const std::byte> source, Fence source_ready);

/// `job` runs on the processor's workers.
Transfer transfer_of(std::shared_ptr<Processor> processor, PathChoice path,
                     std::unique_ptr<Workers::Job> job);

}  // namespace pmgpu::detail
