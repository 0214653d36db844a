#include <iostream>

#include "native/bindings.hpp"
#include "native/columnar.hpp"
#include "tools/cli.hpp"

namespace pmgpu::python {
namespace {

/// The command reports Python's exception as a failure of its own.
template <class Call>
auto failing_as_command(Call call) {
  return [call](auto&... arguments) {
    try {
      return call(arguments...);
    } catch (const nb::python_error& error) {
      const nb::gil_scoped_acquire acquired;
      const auto code = nb::cast<std::string>(nb::getattr(error.value(), "code", nb::str("io")));
      throw Error(enum_named(code, Errc::invalid_argument, Errc::overflow, "error code"),
                  nb::str(error.value()).c_str());
    }
  };
}

int run_command_line(const std::vector<nb::bytes>& given, nb::handle read, nb::handle write) {
  const std::vector<std::string_view> words = views_of(given);
  const GilReleased released;
  return run_cli(
      {words.begin(), words.end()}, std::cout, std::cerr,
      {failing_as_command(columnar_reader(read)), failing_as_command(columnar_writer(write))});
}

}  // namespace

void bind_command(nb::module_& module) { module.def("run_command_line", &run_command_line); }

}  // namespace pmgpu::python
