#include "access/path_choice.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

/// Why `path` is not worth trying; empty if it is.
std::string_view rule_against(Path path, const Processor& processor, const PathRequest& request) {
  const bool on_disk = request.medium == MediumKind::file;
  switch (path) {
    case Path::mapped:
      if (on_disk) return "a file on a disk is not addressable memory";
      if (request.medium == MediumKind::fsdax && processor.is_gpu()) {
        return "Linux cannot pin an fsdax file for a GPU; a devdax device can be mapped";
      }
      return {};
    case Path::p2p:
      if (!processor.is_gpu()) return "it leads into GPU memory, and this runs on the CPU";
      return on_disk ? "this version does not use cuFile" : "it serves only files on a disk";
    case Path::page_cache:
      if (!on_disk) return "it serves only files on a disk";
      return request.mode == Mode::write ? "it is read-only" : "";
    default:
      return {};
  }
}

}  // namespace

PathChoice choose_path(const Processor& processor, const PathRequest& request,
                       const std::function<void(Path)>& attempt) {
  const Path named = processor.options().path;
  PathChoice choice;
  Errc code = Errc::path_unavailable;
  for (const Path path : {Path::mapped, Path::p2p, Path::page_cache, Path::staged}) {
    if (named != Path::automatic && path != named) continue;
    std::string reason(rule_against(path, processor, request));
    if (reason.empty()) {
      try {
        attempt(path);
        choice.path = path;
        return choice;
      } catch (const Error& error) {
        code = error.code();
        if (code != Errc::path_unavailable && code != Errc::over_budget) throw;
        reason = error.what();
      }
    }
    choice.passed_over.push_back({path, std::move(reason)});
  }

  std::string message = fmt::format("cannot reach array {} on this {} medium",
                                    quote(request.array_name), to_string(request.medium));
  for (const auto& [path, reason] : choice.passed_over) {
    message += fmt::format("; not by path {}: {}", to_string(path), reason);
  }
  throw Error(code, message);
}

}  // namespace pmgpu::detail
