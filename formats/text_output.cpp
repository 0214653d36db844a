#include "formats/text_output.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <iterator>
#include <random>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/cells.hpp"
#include "store/media.hpp"

namespace pmgpu::detail {

void require_safe_output(const std::filesystem::path& path) {
  std::error_code ignored;
  if (path == "-") return;
  if (!is_directory(folder_of(path), ignored)) {
    fail(Errc::not_found, "cannot write {}: its folder does not exist", quote(path.string()));
  }
  if (is_directory(path, ignored)) fail_system(EISDIR, "write", path.string());
  if (access((exists(path, ignored) ? path : folder_of(path)).c_str(), W_OK) != 0) {
    fail_system(errno, "write", path.string());
  }
  if (is_block_file(path, ignored) ||
      (is_regular_file(path, ignored) && looks_like_a_namespace(*open_medium(path, Mode::read)))) {
    fail(Errc::already_exists,
         "{} is a namespace or a drive, which the output would destroy; name another file",
         quote(path.string()));
  }
}

TextOutput::TextOutput(const std::filesystem::path& path)
    : file_(open(path)), is_terminal_(isatty(file_.descriptor()) != 0) {}

File TextOutput::open(const std::filesystem::path& path) {
  require_safe_output(path);
  if (path == "-") return File::duplicate(STDOUT_FILENO, "standard output");
  struct stat old{};
  const bool is_new = lstat(path.c_str(), &old) != 0;
  // A link, a pipe, or a file that a new one could not stand in for, is written where it is.
  const bool may_replace = S_ISREG(old.st_mode) && old.st_nlink == 1 && old.st_uid == geteuid() &&
                           access(folder_of(path).c_str(), W_OK) == 0;
  auto unnamed =
      is_new || may_replace ? File::open_unnamed(folder_of(path), path.string()) : std::nullopt;
  if (!unnamed || (!is_new && fchmod(unnamed->descriptor(), old.st_mode & ALLPERMS) != 0)) {
    return File::open(path, O_WRONLY | O_CREAT | O_TRUNC);
  }
  final_path_ = path;
  return std::move(*unnamed);
}

void TextOutput::add_name(std::string_view name, char separator) {
  append_cell(text_, is_terminal_ ? std::string_view(escape(name)) : name, separator);
}

void TextOutput::add_number(double number) {
  if (std::isinf(number)) {
    text_ += "Infinity";
  } else if (std::abs(number) < 0x1p63 && number == std::floor(number)) {
    text_ += fmt::format_int(static_cast<std::int64_t>(number)).c_str();
  } else {
    fmt::format_to(std::back_inserter(text_), "{}", number);
  }
}

void TextOutput::flush() {
  file_.append(std::as_bytes(std::span(text_)));
  text_.clear();
}

void TextOutput::end_line() {
  text_ += '\n';
  if (text_.size() >= 1_MiB) flush();
}

void TextOutput::add_bytes(std::string_view bytes) {
  if (is_terminal_)
    fail(Errc::invalid_argument, "this format is binary, and the output is a terminal");
  flush();
  file_.append(std::as_bytes(std::span(bytes)));
}

void TextOutput::finish() {
  flush();
  // Some file systems report a full disk no earlier than this.
  if (S_ISREG(file_.status().st_mode)) file_.sync();
  if (final_path_.empty()) return;
  // A link cannot replace a file, and a rename can.
  const auto step = folder_of(final_path_) / fmt::format(".pmgpu-{:08x}", std::random_device()());
  file_.link_as(step);
  if (std::rename(step.c_str(), final_path_.c_str()) != 0) {
    const int cause = errno;
    unlink(step.c_str());
    fail_system(cause, "replace", final_path_.string());
  }
  sync_folder(folder_of(final_path_));
}

}  // namespace pmgpu::detail
