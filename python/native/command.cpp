#include <iostream>

#include "native/bindings.hpp"
#include "native/tables.hpp"
#include "tools/cli.hpp"

namespace pmgpu::python {
namespace {

nb::bytes bytes_of(const std::string& text) { return nb::bytes(text.data(), text.size()); }

/// Calls a function of pmgpu._tables.columnar_files, whose failure the command then reports as its
/// own.
template <class Call>
auto call_columnar(const Call& call) {
  const nb::gil_scoped_acquire acquired;
  try {
    return call(nb::module_::import_("pmgpu._tables.columnar_files"));
  } catch (const nb::python_error& error) {
    const auto code = nb::cast<std::string>(nb::getattr(error.value(), "code", nb::str("io")));
    throw Error(enum_named(code, Errc::invalid_argument, Errc::overflow, "error code"),
                nb::str(error.value()).c_str());
  }
}

std::vector<std::string> read_columnar(const std::string& file, Transaction& transaction,
                                       const std::string& name, const TableWriterOptions& options) {
  return call_columnar([&](const nb::module_& files) {
    const nb::object open_writer = nb::cpp_function([&](const std::vector<ColumnTuple>& columns) {
      return Owned<TableWriter>::make(transaction, name, columns_of(columns), options);
    });
    return nb::cast<std::vector<std::string>>(files.attr("read")(bytes_of(file), open_writer));
  });
}

void write_columnar(const Table& table, const std::string& file, const std::string& extension) {
  call_columnar([&](const nb::module_& files) {
    files.attr("write")(own(table), bytes_of(file), extension);
  });
}

int run_command_line(const std::vector<nb::bytes>& given) {
  const std::vector<std::string_view> words = views_of(given);
  const GilReleased released;
  return run_cli({words.begin(), words.end()}, std::cout, std::cerr,
                 {read_columnar, write_columnar});
}

}  // namespace

void bind_command(nb::module_& module) { module.def("run_command_line", &run_command_line); }

}  // namespace pmgpu::python
