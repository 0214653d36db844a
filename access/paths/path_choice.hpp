#pragma once

#include <functional>
#include <string_view>

#include <pmgpu/medium.hpp>
#include <pmgpu/path.hpp>

#include "access/processor/processor.hpp"
#include "store/arrays/stored_array.hpp"

namespace pmgpu::detail {

enum class Use {
  map,       ///< kernels reach the array again and again
  one_pass,  ///< it is streamed or copied
  gather,    ///< scattered rows are copied, again and again
  paging,    ///< kernels ask for scattered elements
};

struct PathRequest {
  std::string_view array_name;
  Medium& medium;
  Mode mode{};
  Use use{};
  /// Those that will serve; by default the medium.
  std::vector<std::string> devices;
};

using StoredArrays = std::vector<std::shared_ptr<const StoredArray>>;

/// For arrays that take one path together, which the medium with the fewest paths decides.
PathRequest request_to_read(const StoredArrays& arrays, Use use);

/// As current_version(), from a copy that the path can serve which the processor's options name.
std::shared_ptr<const StoredArray> version_for(const Processor& processor, const Array& array,
                                               Use use);

/// The same of a version that is at hand.
std::shared_ptr<const StoredArray> copy_for(const Processor& processor,
                                            std::shared_ptr<const StoredArray> version, Use use);

/// Why `path` can never serve such a request; empty if it may.
std::string_view rule_against(Path path, bool on_gpu, MediumKind medium, Mode mode, Use use);

/// Every path that was tried has been passed over.
struct NoPath : Error {
  NoPath(const Error& error, PathChoice tried)
      : Error(error), passed_over(std::move(tried.passed_over)) {}
  std::vector<PathChoice::PassedOver> passed_over;
};

/// Tries the paths in order, or just the one that the processor's options name. `attempt` passes a
/// path over by throwing Errc::path_unavailable or Errc::over_budget; other errors end the search.
PathChoice choose_path(Processor& processor, const PathRequest& request,
                       const std::function<void(Path)>& attempt);

}  // namespace pmgpu::detail
