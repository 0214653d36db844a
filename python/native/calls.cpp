#include "native/calls.hpp"

#include "base/interruption.hpp"
#include "base/stopwatch.hpp"

namespace pmgpu::python {
namespace {

/// No std::exception, which the library might take for a failure of the medium. Python's own
/// exception waits in the thread's state meanwhile.
struct Interrupted {};

}  // namespace

void run_interruptibly(const std::function<void()>& work) {
  // Taking the GIL can wait 5 ms for a busy thread.
  constexpr double kSecondsBetweenLooks = 0.05;
  Stopwatch since_look;
  bool interrupted = false;
  const auto look_for_signals = [&] {
    if (!interrupted && since_look.seconds() >= kSecondsBetweenLooks) {
      const nb::gil_scoped_acquire acquired;
      interrupted = PyErr_CheckSignals() != 0;
      since_look = {};
    }
    if (interrupted) throw Interrupted();
  };
  try {
    const nb::gil_scoped_release released;
    const Interruptible scope(look_for_signals);
    work();
  } catch (...) {
    if (!interrupted) throw;
  }
  if (interrupted) throw nb::python_error();
}

Progress polling_progress() {
  return [](std::string_view, std::uint64_t, std::uint64_t) { poll_interruption(); };
}

void translate_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      const auto* const system = dynamic_cast<const SystemError*>(&error);
      const nb::object raised =
          nb::module_::import_("pmgpu.errors")
              .attr("_from_native")(to_string(error.code()), nb::bytes(error.what()),
                                    system != nullptr ? system->number() : 0);
      PyErr_SetObject(raised.type().ptr(), raised.ptr());
    }
  });
}

}  // namespace pmgpu::python
