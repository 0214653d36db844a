#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace pmgpu {

enum class Errc {
  invalid_argument,    ///< the call itself is wrong
  not_found,           ///< no such namespace, array, vertex or file
  already_exists,      ///< the name or target is taken
  wrong_type,          ///< another element type or kind of object is stored there
  not_a_namespace,     ///< the target holds something else
  unsupported_format,  ///< a format that this version does not read
  damaged,             ///< stored bytes are missing or fail their checksum
  busy,                ///< another writer, transaction or map is in the way
  read_only,           ///< the handle may not write
  no_space,            ///< the disk or device is full
  over_budget,         ///< more GPU or host memory is needed than is allowed
  path_unavailable,    ///< the named path cannot serve this array
  no_gpu,              ///< no usable GPU or driver, or a build without CUDA
  cuda,                ///< a CUDA call or kernel failed
  bad_input,           ///< an imported file is malformed
  io,                  ///< the operating system reported a failure
  changed,             ///< the array was changed in place after this handle or transfer saw it
  timed_out,           ///< a kernel waited too long for the host
  overflow,            ///< an exact result does not fit its type
  device_missing,      ///< what is needed lies on a device of the namespace that cannot be used
};

/// The enumerator's own name.
std::string_view to_string(Errc code) noexcept;

/// Everything that pmgpu throws, other than std::bad_alloc. Destructors never throw.
class Error : public std::runtime_error {
 public:
  Error(Errc code, const std::string& message) : std::runtime_error(message), code_(code) {}
  [[nodiscard]] Errc code() const noexcept { return code_; }

 private:
  Errc code_;
};

}  // namespace pmgpu
