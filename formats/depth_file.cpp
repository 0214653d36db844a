#include "formats/depth_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <limits>

#include <pmgpu/bfs.hpp>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "store/media.hpp"

namespace pmgpu::detail {

void require_safe_output(const std::filesystem::path& path) {
  std::error_code ignored;
  if (path == "-") return;
  if (!std::filesystem::is_directory(folder_of(path), ignored)) {
    fail(Errc::not_found, "cannot write {}: its folder does not exist", quote(path.string()));
  }
  if (std::filesystem::is_block_file(path, ignored) ||
      (std::filesystem::is_regular_file(path, ignored) &&
       looks_like_a_namespace(*open_medium(path, Mode::read)))) {
    fail(Errc::already_exists,
         "{} is a namespace or a drive, which the output would destroy; name another file",
         quote(path.string()));
  }
}

void write_depths(const std::filesystem::path& path, std::span<const VertexId> ids,
                  std::span<const std::uint32_t> depths) {
  require_safe_output(path);
  const File file = path == "-" ? File::duplicate(STDOUT_FILENO, "standard output")
                                : File::open(path, O_WRONLY | O_CREAT | O_TRUNC);
  fmt::memory_buffer text;
  for (std::size_t rank = 0; rank < ids.size(); ++rank) {
    const std::int64_t depth = depths[rank] == Bfs::kUnreached
                                   ? std::numeric_limits<std::int64_t>::max()
                                   : std::int64_t{depths[rank]};
    fmt::format_to(fmt::appender(text), "{} {}\n", ids[rank], depth);
    if (text.size() >= 1_MiB || rank + 1 == ids.size()) {
      file.append(std::as_bytes(std::span(text.data(), text.size())));
      text.clear();
    }
  }
}

}  // namespace pmgpu::detail
