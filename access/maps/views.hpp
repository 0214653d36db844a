#pragma once

// Memory for libraries that ignore read-only flags, and keep a pointer for as long as they like.

#include <memory>
#include <vector>

#include <pmgpu/transfer.hpp>

#include "access/maps/array_map.hpp"

namespace pmgpu::detail {

/// It keeps its array's space, and not its namespace open.
struct View {
  Address address;  ///< null for no bytes
  PathChoice path;
};

/// Verified, and unchanged while it lives: it holds off edits and batches. A store through it lands
/// in a copy or faults.
View view_array(Processor& processor, const Array& array, Extent part);

/// An edit whose views stop writing to the medium when it ends. One thread at a time uses it, and
/// it is the only edit of its array that has views.
class LentEdit {
 public:
  explicit LentEdit(Edit edit) : edit_(std::move(edit)) {}
  LentEdit(const LentEdit&) = delete;
  LentEdit& operator=(const LentEdit&) = delete;
  ~LentEdit();

  [[nodiscard]] const Edit& edit() const { return edit_; }
  /// Of the edit's range.
  [[nodiscard]] View lend(const std::shared_ptr<Processor>& processor);
  /// The stores to these bytes of the range are done.
  void persist(Range bytes) const;
  /// No view writes to the medium from now on. Closing and destroying do this too.
  void end_loans();
  /// All stores are done.
  void close();
  /// For a forked child, whose views would otherwise outlast the parent's edit.
  void cut_off_host_views();

 private:
  struct Loan;

  [[nodiscard]] EditHold& hold() const;
  [[nodiscard]] std::shared_ptr<Loan> open_loan(const std::shared_ptr<Processor>& processor,
                                                Path path) const;

  Edit edit_;
  std::vector<std::shared_ptr<Loan>> loans_;
};

}  // namespace pmgpu::detail
