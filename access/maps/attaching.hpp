#pragma once

// Making the pages of an array addressable for a processor, and ending that. For a GPU each takes
// one thread of the driver longer than all others need to verify or seal the same bytes.

#include <functional>
#include <memory>
#include <string>

#include "access/processor/processor.hpp"
#include "store/arrays/stored_array.hpp"

namespace pmgpu::detail {

/// Who gets the address of a read-only mapping.
enum class Holder : bool {
  /// Code that only reads, so the pages may be pinned for writing where there is no other way.
  reader,
  /// A library that ignores read-only flags.
  borrower,
};

/// For fewer bytes, nothing is done beside the driver.
inline constexpr std::uint64_t kLeastOverlapped = 64_MiB;

/// Faults a mapping in, and makes it addressable.
Address attach_array(Processor& processor, const std::shared_ptr<Mapping>& mapping,
                     const std::string& array_name, Holder holder = Holder::reader);
/// The same with no page faulted in, as for another share in a mapping that is attached already.
/// Each share waits for the kernels as it ends.
Address attach_as_it_is(Processor& processor, const std::shared_ptr<Mapping>& mapping,
                        Holder holder);

struct PartlyVerified {
  Address address;
  std::uint64_t good_bytes = 0;  ///< at the start
};

/// As attach_array(), for a mapping of `blocks`. The host verifies from their start for as long as
/// that lasts, and stops without an error before any damage.
PartlyVerified attach_verifying(Processor& processor, const StoredArray& array, Extent blocks,
                                const std::shared_ptr<Mapping>& mapping, Holder holder);
/// The same verification alone, of `blocks` that lie at `memory`, until `stops`.
std::uint64_t count_good_bytes(const StoredArray& array, Extent blocks, std::byte* memory,
                               const std::function<bool()>& stops);

/// Lets go of what is attached, `bytes` in all, while `work` runs or after it.
void detach_during(std::shared_ptr<void> attached, std::uint64_t bytes,
                   const std::function<void()>& work);

}  // namespace pmgpu::detail
