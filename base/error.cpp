#include "base/error.hpp"

#include <cerrno>
#include <system_error>

#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

Errc code_of(int error_number) {
  switch (error_number) {
    case ENOENT:
      return Errc::not_found;
    case EEXIST:
      return Errc::already_exists;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
      return Errc::no_space;
    case EBUSY:
      return Errc::busy;
    case EROFS:
      return Errc::read_only;
    default:
      return Errc::io;
  }
}

}  // namespace

void fail_system(int error_number, std::string_view action, std::string_view object) {
  const std::string message = fmt::format("cannot {} {}: {}", action, quote(object),
                                          std::generic_category().message(error_number));
  throw SystemError(Error(code_of(error_number), message), error_number);
}

}  // namespace pmgpu::detail
