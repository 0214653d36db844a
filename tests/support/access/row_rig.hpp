#pragma once

#include <memory>
#include <vector>

#include "access/rows/row_access.hpp"
#include "support/access/host_transfers.hpp"

namespace pmgpu::test {

/// Runs the passes of the kernels on CPU threads, in no order.
std::unique_ptr<RowKernels> host_row_kernels();

/// Creates a uint8 array with rows of `width`, in a transaction of its own.
void put_rows(Namespace& ns, std::string_view name, const Bytes& bytes, std::uint64_t width);

/// The rows of a uint8 array through a GPU or a PretendGpu, with all arguments on the host.
class RowRig {
 public:
  static std::unique_ptr<RowRig> open(bool on_gpu, const AccessOptions& access, const Array& array,
                                      const RowOptions& options = {});
  RowRig() = default;
  RowRig(const RowRig&) = delete;
  RowRig& operator=(const RowRig&) = delete;
  virtual ~RowRig() = default;

  /// The rows start `skew` bytes into their buffer.
  template <class Index = std::int64_t>
  Bytes gather(const std::vector<Index>& indices, std::uint64_t skew = 0) {
    Bytes buffer(skew + (indices.size() * width()) + 1, 0xEE);
    move(IndexList::of(std::span(indices)), buffer, skew, Mode::read);
    EXPECT_EQ(buffer.back(), 0xEE);
    return {buffer.data() + skew, &buffer.back()};
  }
  void scatter(const std::vector<std::int64_t>& indices, Bytes values) {
    values.push_back(0);
    move(IndexList::of(std::span(indices)), values, 0, Mode::write);
  }

  [[nodiscard]] virtual std::uint64_t width() const = 0;
  [[nodiscard]] virtual const PathChoice& path() const = 0;
  [[nodiscard]] virtual RowCounters counters() const = 0;
  [[nodiscard]] virtual std::uint64_t bytes_read() const = 0;

 private:
  /// The buffer's last byte is not for rows.
  virtual void move(const IndexList& indices, Bytes& buffer, std::uint64_t skew, Mode mode) = 0;
};

}  // namespace pmgpu::test
