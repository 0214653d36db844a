#pragma once

// What each instruction means. A `Rows` applies it to its living rows: up to 1,024 at a time on the
// CPU, and a few for each thread of the GPU.

#include "table/scan/scan_job.hpp"

namespace pmgpu::detail::tables {

PMGPU_HOST_DEVICE inline Word truth_word(bool truth) { return truth ? 1 : 0; }

PMGPU_HOST_DEVICE inline bool is_among_sorted(const std::int64_t* values, Word count,
                                              std::int64_t value) {
  for (; count > 1; count -= count / 2) values += values[count / 2] <= value ? count / 2 : 0;
  return *values == value;
}

template <class Rows, class Exact>
PMGPU_HOST_DEVICE void apply_checked(const Instruction& step, const ScanJob& job, Rows& rows,
                                     const Exact& exact) {
  Word wraps = 0;
  rows.apply(step, [&](Word a, Word b) {
    const Wide result = exact(Wide{signed_of(a)}, Wide{signed_of(b)});
    wraps |= truth_word(result != static_cast<std::int64_t>(result));
    return static_cast<Word>(result);
  });
  if (wraps != 0) relaxed::raise(job.groups.status->fault, step.x + 1);
}

template <class Rows>
PMGPU_HOST_DEVICE void execute(const Instruction& step, const ScanJob& job, Rows& rows) {
  const Word x = step.x;
  const Word y = step.y;
  switch (step.op) {
    case Op::constant:
      return rows.fill(step.target, x);
    case Op::load:
    case Op::load_real:
      return rows.load(step);
    case Op::load_null:
      return rows.load_nulls(step);

    case Op::add:
      return rows.apply(step, [](Word a, Word b) { return a + b; });
    case Op::subtract:
      return rows.apply(step, [](Word a, Word b) { return a - b; });
    case Op::multiply:
      return rows.apply(step, [](Word a, Word b) { return a * b; });
    case Op::add_checked:
      return apply_checked(step, job, rows, [](Wide a, Wide b) { return a + b; });
    case Op::subtract_checked:
      return apply_checked(step, job, rows, [](Wide a, Wide b) { return a - b; });
    case Op::multiply_checked:
      return apply_checked(step, job, rows, [](Wide a, Wide b) { return a * b; });
    case Op::remainder:
      return rows.apply(step, [](Word a, Word b) {
        return b + 1 <= 1 ? 0 : static_cast<Word>(signed_of(a) % signed_of(b));
      });
    case Op::add_real:
      return rows.apply(step, [](Word a, Word b) { return word_of(real_of(a) + real_of(b)); });
    case Op::subtract_real:
      return rows.apply(step, [](Word a, Word b) { return word_of(real_of(a) - real_of(b)); });
    case Op::multiply_real:
      return rows.apply(step, [](Word a, Word b) { return word_of(real_of(a) * real_of(b)); });
    case Op::divide_real:
      return rows.apply(step, [](Word a, Word b) { return word_of(real_of(a) / real_of(b)); });
    case Op::to_real:
      return rows.apply(step, [x](Word a, Word) {
        return word_of(static_cast<double>(signed_of(a)) / real_of(x));
      });
    case Op::unsigned_to_real:
      return rows.apply(step,
                        [](Word a, Word) { return word_of(static_cast<double>(a ^ kSignBit)); });
    case Op::round_to_float32:
      return rows.apply(step, [](Word a, Word) { return word_of(static_cast<float>(real_of(a))); });
    case Op::order_key:
      return rows.apply(step, [](Word a, Word) { return static_cast<Word>(order_key(a)); });

    case Op::within:
      return rows.apply(step, [x, y](Word a, Word) { return truth_word(a - x <= y - x); });
    case Op::member:
      return rows.apply(step, [values = job.program.constants + x, y](Word a, Word) {
        return truth_word(is_among_sorted(values, y, signed_of(a)));
      });
    case Op::less:
      return rows.apply(step,
                        [](Word a, Word b) { return truth_word(signed_of(a) < signed_of(b)); });
    case Op::equal:
      return rows.apply(step, [](Word a, Word b) { return truth_word(a == b); });
    case Op::both:
      return rows.apply(step, [](Word a, Word b) { return a & b; });
    case Op::either:
      return rows.apply(step, [](Word a, Word b) { return a | b; });
    case Op::flip:
      return rows.apply(step, [x](Word a, Word) { return a ^ x; });
    case Op::unless:
      return rows.apply(step, [](Word a, Word b) { return a & (b - 1); });

    case Op::keep:
      return rows.keep(step.a);
    case Op::locate:
      return rows.locate();
    case Op::count:
      return rows.template fold<folds::Sum>(step, [](const Word&) { return Word{1}; });
    case Op::sum:
      return rows.template fold<folds::Sum>(step, [](const Word& a) { return a; });
    case Op::sum_wide:
      return rows.template fold<folds::WideSum>(step, [](const Word& a) { return a; });
    case Op::sum_real:
      return rows.template fold<folds::RealSum>(step, [](const Word& a) { return a; });
    case Op::greatest:
      return rows.template fold<folds::Greatest>(step, [](const Word& a) { return a; });
  }
}

}  // namespace pmgpu::detail::tables
