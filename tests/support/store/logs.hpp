#pragma once

#include "support/store/crash_lab.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {

inline std::vector<Bytes> numbered_records(std::uint64_t count, std::uint64_t bytes = 100) {
  std::vector<Bytes> records(count);
  for (std::uint64_t i = 0; i < count; ++i) records[i] = random_bytes(bytes, i);
  return records;
}

/// Of the object "log".
inline ArrayRecord slab_in(const Namespace& ns) {
  return store_of(ns)->catalog()->at({"log", "slab"});
}

/// As if its process had been killed: nothing more is written by that handle.
inline void stop_writing(const Namespace& ns) {
  store_of(ns)->fail_for_good({Errc::io, "stopped"});
}

}  // namespace pmgpu::test
