#pragma once

// How Python objects own the library's. `drop` ends one however many references to it are left, as
// in a traceback, while a call that is under way keeps what it was given.

#include <unistd.h>

#include <memory>

#include "native/calls.hpp"

namespace pmgpu::python {

/// A share in a T. The last destroys it without the GIL, and never in a forked child, where its
/// locks and threads are gone.
template <class T>
class Owned {
 public:
  template <class... Args>
  static Owned make(Args&&... args) {
    Owned owned;
    owned.held_ = std::shared_ptr<T>(new T(std::forward<Args>(args)...), Destroy{getpid()});
    return owned;
  }

  T* operator->() const {
    if (!held_)
      fail(Errc::invalid_argument, "its namespace is closed, or its transaction has ended");
    return held_.get();
  }
  T& operator*() const { return *operator->(); }

 private:
  struct Destroy {
    pid_t process;

    void operator()(T* ending) const {
      if (getpid() != process) return;
      std::optional<GilReleased> released;
      if (PyGILState_Check() != 0) released.emplace();
      delete ending;
    }
  };

  std::shared_ptr<T> held_;
};

template <class T>
Owned<T> own(T value) {
  return Owned<T>::make(std::move(value));
}

/// The Python object. It is touched only under the GIL.
template <class T>
struct Owner {
  Owned<T> share;
};

template <class T>
nb::class_<Owner<T>> bind_owned(nb::module_& module, const char* name) {
  return nb::class_<Owner<T>>(module, name, nb::is_weak_referenceable())
      .def("drop", [](Owner<T>& self) { const Owned<T> ending = std::exchange(self.share, {}); });
}

}  // namespace pmgpu::python

// NOLINTBEGIN(readability-identifier-naming): the names are nanobind's
template <class T>
struct nanobind::detail::type_caster<pmgpu::python::Owned<T>> {
  using Owner = pmgpu::python::Owner<T>;
  NB_TYPE_CASTER(pmgpu::python::Owned<T>, make_caster<Owner>::Name)

  bool from_python(handle source, std::uint32_t, cleanup_list*) noexcept {
    if (!isinstance<Owner>(source)) return false;
    value = inst_ptr<Owner>(source)->share;
    return true;
  }

  static handle from_cpp(const Value& share, rv_policy, cleanup_list* cleanup) noexcept {
    return make_caster<Owner>::from_cpp(Owner{share}, rv_policy::move, cleanup);
  }
};
// NOLINTEND(readability-identifier-naming)
