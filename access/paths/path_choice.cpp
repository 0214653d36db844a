#include "access/paths/path_choice.hpp"

#include <algorithm>

#include "access/paths/p2p.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "nvme/disk.hpp"

namespace pmgpu::detail {
namespace {

/// Why `path` would be slower than staging, so that it is used only when named.
std::string_view advice_against(Path path, const PathRequest& request) {
  const bool registers = path == Path::mapped || path == Path::page_cache;
  if (registers && request.use == Use::one_pass) {
    return "for one pass, registering the pages takes longer than staging them";
  }
  if (path == Path::p2p && request.use == Use::gather) {
    return "scattered blocks are bound by the drive's requests, and not by the way that they take";
  }
  if (path == Path::page_cache && request.use == Use::paging) {
    return "it would read all of the array first";
  }
  return {};
}

std::string means_of(Path path, Processor& processor, Medium& medium) {
  if (path == Path::p2p) return prove_p2p(processor, medium);
  return path == Path::staged && medium.disk() != nullptr ? medium.disk()->method() : "";
}

}  // namespace

std::string_view rule_against(Path path, bool on_gpu, MediumKind medium, Mode mode, Use use) {
  switch (path) {
    case Path::mapped:
      if (medium == MediumKind::file) return "a file on a disk is not addressable memory";
      if (medium == MediumKind::block) return "a block device is not addressable memory";
      if (medium == MediumKind::fsdax && on_gpu) {
        return "Linux cannot pin an fsdax file for a GPU; a devdax device can be mapped";
      }
      return {};
    case Path::p2p:
      if (!on_gpu) return "it leads into GPU memory, and this runs on the CPU";
      if (medium != MediumKind::file) return "it serves only files on a disk";
      if (mode == Mode::write && use == Use::map) {
        return "a writable map is a copy in host memory; a write or a stream can take it";
      }
      if (use == Use::paging) return "a thread that a kernel waits for cannot call cuFile";
      return {};
    case Path::page_cache:
      if (medium != MediumKind::file) return "it serves only files on a disk";
      if (use == Use::gather) return "it would read all of the array, and hold off its updates";
      return mode == Mode::write ? "it is read-only" : "";
    default:
      return {};
  }
}

PathRequest request_to_read(const StoredArrays& arrays, Use use) {
  constexpr std::array kMostPathsFirst{MediumKind::memory, MediumKind::devdax, MediumKind::fsdax,
                                       MediumKind::file, MediumKind::block};
  const auto limits = [&](const auto& array) {
    const auto kind = std::ranges::find(kMostPathsFirst, array->medium().kind());
    return array->record().bytes == 0 ? -1 : kind - kMostPathsFirst.begin();
  };
  const StoredArray& deciding = **std::ranges::max_element(arrays, {}, limits);
  DeviceMask devices;
  for (const auto& array : arrays) devices |= array->devices();
  return {deciding.name(), deciding.medium(), Mode::read, use, deciding.store()->paths_of(devices)};
}

std::shared_ptr<const StoredArray> version_for(const Processor& processor, const Array& array,
                                               Use use) {
  return copy_for(processor, current_version(array), use);
}

std::shared_ptr<const StoredArray> copy_for(const Processor& processor,
                                            std::shared_ptr<const StoredArray> version, Use use) {
  const Path named = processor.options().path;
  if (named == Path::automatic || version->record().replicas.empty()) return version;
  const DeviceSet& devices = version->store()->devices();
  DeviceMask serving;
  for (const unsigned device : devices.present()) {
    if (rule_against(named, processor.is_gpu(), devices.own(device).kind(), Mode::read, use)
            .empty())
      serving |= DeviceMask::of(device);
  }
  return std::make_shared<const StoredArray>(version->preferring(serving));
}

PathChoice choose_path(Processor& processor, const PathRequest& request,
                       const std::function<void(Path)>& attempt) {
  const Path named = processor.options().path;
  PathChoice choice;
  Errc code = Errc::path_unavailable;
  for (const Path path : {Path::mapped, Path::p2p, Path::page_cache, Path::staged}) {
    if (named != Path::automatic && path != named) continue;
    std::string reason(
        rule_against(path, processor.is_gpu(), request.medium.kind(), request.mode, request.use));
    if (reason.empty() && named == Path::automatic) reason = advice_against(path, request);
    if (reason.empty()) {
      try {
        choice.means = means_of(path, processor, request.medium);
        attempt(path);
        choice.path = path;
        choice.devices = request.devices;
        if (choice.devices.empty()) choice.devices = {path_to_record(request.medium.name())};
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
                                    quote(request.array_name), to_string(request.medium.kind()));
  for (const auto& [path, reason] : choice.passed_over) {
    message += fmt::format("; not by path {}: {}", to_string(path), reason);
  }
  throw NoPath({code, message}, std::move(choice));
}

}  // namespace pmgpu::detail
