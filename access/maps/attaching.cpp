#include "access/maps/attaching.hpp"

#include <algorithm>
#include <atomic>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"

namespace pmgpu::detail {
namespace {

std::shared_ptr<Mapping> twin_for(Holder holder, Mapping& mapping, const Error& refusal) {
  if (holder == Holder::borrower) {
    fail(Errc::path_unavailable, "{}, and a view must not be able to change the array",
         refusal.what());
  }
  try {
    if (auto twin = mapping.writable_twin()) return twin;
  } catch (const Error& error) {
    fail(Errc::path_unavailable, "{}, and pinning it otherwise takes the right to write: {}",
         refusal.what(), error.what());
  }
  throw Error(refusal);
}

/// Calls `prepare` on the mapping that is then attached, which may be a twin of this one.
Address attach_or_twin(Processor& processor, const std::shared_ptr<Mapping>& mapping, Holder holder,
                       const std::function<void(const Mapping&)>& prepare) {
  try {
    prepare(*mapping);
    return processor.attach(mapping);
  } catch (const NoReadOnlyPinning& refusal) {
    const auto twin = twin_for(holder, *mapping, refusal);
    prepare(*twin);
    const Address address = processor.attach(twin);
    // Other maps of these blocks find the twin through `mapping`, and so share its registration.
    return {address.get(), [mapping, address](std::byte*) {}};
  }
}

void require_pages(std::span<std::byte> bytes, Mode mode, const std::string& array_name) {
  if (bytes.empty() || populate_pages(pages_around(bytes), mode)) return;
  fail<ArrayError>(Errc::io,
                   "array {} cannot be mapped: the medium fails to supply some of its pages",
                   quote(array_name));
}

bool is_good(const StoredArray& array, Extent blocks, std::byte* memory) {
  try {
    return populate_pages(pages_around({memory, blocks.bytes}), Mode::read) &&
           array.judge(blocks, memory).kind == ReadStatus::Kind::good;
  } catch (const Error&) {
    return false;  // whoever needs these blocks meets it again
  }
}

}  // namespace

Address attach_array(Processor& processor, const std::shared_ptr<Mapping>& mapping,
                     const std::string& array_name, Holder holder) {
  return attach_or_twin(processor, mapping, holder, [&](const Mapping& pages) {
    require_pages(pages.bytes(), pages.mode(), array_name);
  });
}

Address attach_as_it_is(Processor& processor, const std::shared_ptr<Mapping>& mapping,
                        Holder holder) {
  return attach_or_twin(processor, mapping, holder, [](const Mapping&) {});
}

std::uint64_t count_good_bytes(const StoredArray& array, Extent blocks, std::byte* memory,
                               const std::function<bool()>& stops) {
  const std::uint64_t piece_bytes =
      std::clamp(round_up(blocks.bytes / 64, kBlockBytes), 256_KiB, 4_MiB);
  std::vector<std::uint8_t> good(ceil_div(blocks.bytes, piece_bytes));
  std::atomic<bool> has_ended = false;
  parallel_for(blocks.bytes, piece_bytes, [&](std::uint64_t begin, std::uint64_t end) {
    if (!has_ended && !stops() &&
        is_good(array, {blocks.offset + begin, end - begin}, memory + begin)) {
      good[begin / piece_bytes] = 1;
    } else {
      has_ended = true;
    }
  });
  return std::min(blocks.bytes, (std::ranges::find(good, 0) - good.begin()) * piece_bytes);
}

PartlyVerified attach_verifying(Processor& processor, const StoredArray& array, Extent blocks,
                                const std::shared_ptr<Mapping>& mapping, Holder holder) {
  // A disk's pages must be read by all threads, and before the driver asks for them one by one.
  if (!processor.is_gpu() || processor.options().verify == Verify::no ||
      blocks.bytes < kLeastOverlapped || array.medium().is_on_disk()) {
    return {attach_array(processor, mapping, array.name(), holder)};
  }
  PartlyVerified result;
  std::atomic<bool> is_over = false;
  std::exception_ptr refusal;
  const auto attach = [&] {
    try {
      result.address = attach_as_it_is(processor, mapping, holder);
    } catch (...) {
      refusal = std::current_exception();
    }
    is_over = true;
  };
  run_beside(attach, [&] {
    result.good_bytes =
        count_good_bytes(array, blocks, mapping->bytes().data(), [&] { return is_over.load(); });
  });
  // If the driver has refused pages that are lost, this names the cause.
  require_pages(mapping->bytes().subspan(result.good_bytes), Mode::read, array.name());
  if (refusal) std::rethrow_exception(refusal);
  return result;
}

void detach_during(std::shared_ptr<void> attached, std::uint64_t bytes,
                   const std::function<void()>& work) {
  if (bytes < kLeastOverlapped) return work();
  run_beside([&] { attached.reset(); }, work);
}

}  // namespace pmgpu::detail
