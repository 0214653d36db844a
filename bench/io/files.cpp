#include "bench/io/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "base/error.hpp"
#include "base/os/mapping.hpp"
#include "base/text.hpp"
#include "bench/io/pattern.hpp"
#include "store/media.hpp"

namespace pmgpu::bench::io {
namespace {

using namespace detail;

void require_usable(const std::filesystem::path& path, Mode direction, bool force) {
  const std::string name = quote(path.string());
  if (!exists(path)) {
    if (direction == Mode::write) return;
    fail(Errc::not_found, "there is no file {}; write it first, with -I 1", name);
  }
  if (!is_regular_file(path) && !is_block_file(path)) {
    fail(Errc::invalid_argument,
         "{} is no file or block device; a folder takes -D, and a DAX device a path of pmgpu's",
         name);
  }
  if (direction == Mode::read || force || holds_pattern(path)) return;
  if (is_regular_file(path) && is_empty(path)) return;
  fail(Errc::already_exists,
       "pmgpu-bench io did not make {} with a numbered -x; --force writes over it", name);
}

File open_direct(const std::filesystem::path& path, Mode direction) {
  // O_EXCL refuses a device that is mounted.
  const int writing = O_RDWR | (is_block_file(path) ? O_EXCL : O_CREAT);
  File file = File::open(path, direction == Mode::read ? O_RDONLY : writing);
  if (fcntl(file.descriptor(), F_SETFL, O_DIRECT) == 0) return file;
  fail(Errc::path_unavailable, "the file system of {} has no direct I/O", quote(file.name()));
}

void make_room(const File& file, Extent extent) {
  const std::uint64_t missing = extent.bytes - extent.overlap({0, file.size()}).bytes;
  if (const auto free = file.free_space(); free && *free < missing) {
    fail(Errc::no_space, "{} needs {} more, and its disk has {}", quote(file.name()),
         format_size(missing), format_size(*free));
  }
  if (file.size() == 0) {
    const auto first = Mapping::anonymous(kBlockBytes);
    fill_pattern(words_at(first->bytes().data(), kBlockBytes), 0, 0);
    file.write(0, first->bytes());
  }
  file.allocate(extent);
}

}  // namespace

// The last block shows what was appended, and is zeros after a run that was cut short.
bool holds_pattern(const std::filesystem::path& path) {
  if (!is_regular_file(path)) return false;
  const File file = File::open(path, O_RDONLY);
  if (file.size() == 0 || file.size() % kBlockBytes != 0) return false;
  using Block = std::array<Word, kBlockBytes / sizeof(Word)>;
  const auto block_at = [&](std::uint64_t offset) {
    Block block{};
    file.read(offset, std::as_writable_bytes(std::span(block)));
    return block;
  };
  const Block last = block_at(file.size() - kBlockBytes);
  return block_at(0)[0] == kMark && (last[0] == kMark || last == Block{});
}

std::vector<File> open_files(const Plan& plan, Mode direction) {
  for (const auto& path : plan.files) require_usable(path, direction, plan.options.force);
  std::vector<File> files;
  for (const auto& path : plan.files) {
    const File& file = files.emplace_back(open_direct(path, direction));
    const bool is_device = S_ISBLK(file.status().st_mode);
    if (direction == Mode::write && !is_device) make_room(file, plan.extent());
    const std::uint64_t size = is_device ? file.device_size() : file.size();
    if (size >= plan.extent().end()) continue;
    fail(Errc::invalid_argument, "{} has {}, and -o and -s reach to {}", quote(file.name()),
         format_size(size), format_size(plan.extent().end()));
  }
  return files;
}

NewFiles::NewFiles(const Plan& plan) {
  if (plan.options.direction == Mode::read) return;
  for (const auto& path : plan.files) refuse_missing_device(path);
  for (const auto& path : plan.files) {
    // It fails where there is one already. Any other cause shows when the file is opened.
    if (mknod(path.c_str(), S_IFREG | DEFFILEMODE, 0) == 0) paths_.push_back(path);
  }
}

NewFiles::~NewFiles() {
  for (const auto& path : paths_) unlink(path.c_str());
}

}  // namespace pmgpu::bench::io
