#include "native/calls.hpp"

#include <unistd.h>

#include "base/stopwatch.hpp"
#include "base/threads/interruption.hpp"
#include "store/parity/repairs.hpp"

namespace pmgpu::python {
namespace {

/// No std::exception, which the library might take for a failure of the medium. Python's own
/// exception waits in the thread's state meanwhile.
struct Interrupted {};

/// Once Python is ending, it unwinds a daemon thread that asks for the GIL, which would abort the
/// process. Such a thread sleeps instead.
template <class Take>
void take_gil(const Take& take) {
  try {
    take();
  } catch (...) {
    for (;;) pause();
  }
}

}  // namespace

GilReleased::~GilReleased() {
  take_gil([this] { PyEval_RestoreThread(state_); });
  if (PyErr_Occurred() != nullptr) return;
  for (const std::string& notice : take_repair_notices()) {
    // The call has its result, so a filter that makes errors of warnings must not lose that.
    if (PyErr_WarnFormat(PyExc_UserWarning, 1, "%s", notice.c_str()) != 0)
      PyErr_WriteUnraisable(nullptr);
  }
}

void run_with_gil(const std::function<void()>& work) {
  PyGILState_STATE state{};
  take_gil([&] { state = PyGILState_Ensure(); });
  try {
    work();
  } catch (const std::exception&) {
    PyGILState_Release(state);
    throw;
  } catch (...) {
    // A signal's handler has let go of the GIL, and Python is ending.
    for (;;) pause();
  }
  PyGILState_Release(state);
}

void run_interruptibly(const std::function<void()>& work) {
  // Taking the GIL can wait 5 ms for a busy thread.
  constexpr double kSecondsBetweenLooks = 0.05;
  Stopwatch since_look;
  bool interrupted = false;
  const auto look_for_signals = [&] {
    if (!interrupted && since_look.seconds() >= kSecondsBetweenLooks) {
      run_with_gil([&] { interrupted = PyErr_CheckSignals() != 0; });
      since_look = {};
    }
    if (interrupted) throw Interrupted();
  };
  try {
    const GilReleased released;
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

void translate_errors(nb::callable make_error) {
  const auto translate = [](const std::exception_ptr& thrown, void* make) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      const auto* const system = dynamic_cast<const SystemError*>(&error);
      const nb::object raised = nb::handle(static_cast<PyObject*>(make))(
          to_string(error.code()), nb::bytes(error.what()),
          nb::arg("number") = system != nullptr ? system->number() : 0,
          nb::arg("is_mapped") = dynamic_cast<const ArrayIsMapped*>(&error) != nullptr,
          nb::arg("is_out_of_range") = dynamic_cast<const RowOutOfRange*>(&error) != nullptr);
      PyErr_SetObject(raised.type().ptr(), raised.ptr());
    }
  };
  nb::register_exception_translator(translate, make_error.release().ptr());
}

}  // namespace pmgpu::python
