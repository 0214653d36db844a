#pragma once

#include <cstdint>
#include <functional>

#include "store/arrays/stored_array.hpp"

namespace pmgpu::detail {

/// Is told of the bytes that were done since its last call.
using CountBytes = std::function<void(std::uint64_t bytes)>;

/// Thrown where the fault is the source's, so that a caller can go on with other arrays.
class UnreadableArray : public Error {
 public:
  explicit UnreadableArray(const Error& cause) : Error(cause) {}
};

/// Reads and verifies all of it. Throws UnreadableArray.
void verify_array(const StoredArray& source, const CountBytes& count);

/// The same, and writes its data and checksum tables to the space of `target`.
void copy_array(const StoredArray& source, Store& store, ArrayRecord& target,
                const CountBytes& count);

}  // namespace pmgpu::detail
