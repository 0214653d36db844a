#include "table/compile/codegen.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"

namespace pmgpu::detail::tables {
namespace {

constexpr std::size_t kMostInstructions = 65'536;
/// An expression of n nodes needs 2 + log2(n) slots, if its larger operand always goes first.
constexpr std::size_t kMostKept = kMostSlots - kMostKeyWords - 20;

bool is_load(Op op) { return op == Op::load || op == Op::load_real || op == Op::load_null; }

struct NodeFacts {
  unsigned slots = 1;
  /// The one column that it reads, and that cannot fault.
  enum : std::size_t { none = ~std::size_t{0}, several = none - 1 };
  std::size_t column = none;
};

class CodeWriter {
 public:
  explicit CodeWriter(const Plan& plan)
      : plan_(plan), flow_(plan.flow), facts_(flow_.size()), uses_(flow_.size()) {
    for (NodeId id = 0; id < flow_.size(); ++id) facts_[id] = facts_of(flow_[id]);
  }

  Code run() {
    for (const std::vector<NodeId>& conditions : filter_stages()) {
      begin_stage(conditions);
      std::uint8_t all = evaluate(conditions[0]);
      for (const NodeId condition : std::span(conditions).subspan(1)) {
        all = compute({.op = Op::both, .a = all, .b = evaluate(condition)}, 2);
      }
      emit({.op = Op::keep, .a = all});
      end_stage();
    }

    std::vector<NodeId> roots = plan_.key_words;
    for (const Accumulator& each : std::span(plan_.accumulators).subspan(1))
      roots.push_back(each.operand);
    begin_stage(roots);
    for (const NodeId word : plan_.key_words) code_.key_slots.push_back(evaluate(word));
    emit({.op = Op::locate});

    emit({.op = Op::count});
    for (const Accumulator& each : std::span(plan_.accumulators).subspan(1)) {
      const std::uint8_t slot = evaluate(each.operand);
      emit({.op = each.op, .a = slot, .x = each.offset});
      --holders_[slot];
    }
    end_stage();
    return std::move(code_);
  }

 private:
  [[nodiscard]] NodeFacts facts_of(const Node& node) const {
    if (node.a == kNoNode) return {1, is_load(node.op) ? node.x : NodeFacts::none};
    const NodeFacts a = facts_[node.a];
    const NodeFacts b = node.b == kNoNode ? NodeFacts{0} : facts_[node.b];

    const bool agree = a.column == b.column || std::max(a.column, b.column) == NodeFacts::none;
    return {std::max(a.slots, b.slots) + (a.slots == b.slots ? 1 : 0),
            agree && !is_checked(node.op) ? std::min(a.column, b.column) : NodeFacts::several};
  }

  /// Neighbouring conditions on the same column share a stage.
  [[nodiscard]] std::vector<std::vector<NodeId>> filter_stages() const {
    std::vector<std::vector<NodeId>> stages;
    std::vector<bool> is_seen(flow_.size());
    for (std::vector<NodeId> pending{plan_.filter}; !pending.empty();) {
      const NodeId id = pending.back();
      pending.pop_back();
      if (is_seen[id] || flow_.is_constant(id, 1)) continue;
      is_seen[id] = true;
      if (flow_[id].op == Op::both) {
        pending.insert(pending.end(), {flow_[id].b, flow_[id].a});
        continue;
      }
      const std::size_t column = facts_[id].column;
      if (stages.empty() || column == NodeFacts::several ||
          column != facts_[stages.back()[0]].column)
        stages.emplace_back();
      stages.back().push_back(id);
    }
    return stages;
  }

  void begin_stage(std::vector<NodeId> pending) {
    code_.stages.push_back({.first = static_cast<std::uint32_t>(code_.instructions.size()),
                            .first_column = static_cast<std::uint32_t>(code_.columns.size())});
    holders_ = {};
    kept_.clear();
    while (!pending.empty()) {
      const NodeId id = pending.back();
      pending.pop_back();
      if (id != kNoNode && uses_[id]++ == 0)
        pending.insert(pending.end(), {flow_[id].a, flow_[id].b});
    }
  }

  void end_stage() {
    code_.stages.back().end = static_cast<std::uint32_t>(code_.instructions.size());
    code_.stages.back().end_column = static_cast<std::uint32_t>(code_.columns.size());
    std::fill(uses_.begin(), uses_.end(), 0);
  }

  void emit(const Instruction& instruction) {
    if (code_.instructions.size() == kMostInstructions) {
      fail(Errc::invalid_argument, "the query takes more than the limit of {} steps for each row",
           kMostInstructions);
    }
    code_.instructions.push_back(instruction);
  }

  /// The target is never an operand, which lets the CPU's loops use SIMD.
  std::uint8_t compute(Instruction instruction, unsigned operands) {
    const auto slot = static_cast<std::uint8_t>(std::find(holders_.begin(), holders_.end(), 0) -
                                                holders_.begin());
    if (slot == kMostSlots)
      fail(Errc::invalid_argument, "the query holds more than {} values at once", kMostSlots);
    code_.slots = std::max<std::uint32_t>(code_.slots, slot + 1);
    holders_[slot] = 1;
    instruction.target = slot;
    emit(instruction);
    if (operands > 0) --holders_[instruction.a];
    if (operands > 1) --holders_[instruction.b];
    return slot;
  }

  Word number_of(std::size_t column) {
    const auto found = std::find(code_.columns.begin(), code_.columns.end(), column);
    if (found != code_.columns.end()) return found - code_.columns.begin();
    code_.columns.push_back(column);
    return code_.columns.size() - 1;
  }

  /// A value stays in its slot for its later uses while there is room, and is otherwise computed
  /// again.
  std::uint8_t use(NodeId id, std::uint8_t slot) {
    uses_[id] -= uses_[id] > 0 ? 1 : 0;
    if (uses_[id] == 0) {
      holders_[slot] -= static_cast<unsigned>(kept_.erase(id));
    } else if (kept_.size() < kMostKept && kept_.emplace(id, slot).second) {
      ++holders_[slot];
    }
    return slot;
  }

  [[nodiscard]] bool takes_b_first(const Node& node) const {
    return node.b != kNoNode && facts_[node.b].slots > facts_[node.a].slots;
  }

  /// Its operands' slots are the last of `done`.
  std::uint8_t compute(const Node& node, std::vector<std::uint8_t>& done) {
    Instruction instruction{
        .op = node.op, .x = is_load(node.op) ? number_of(node.x) : node.x, .y = node.y};
    const unsigned operands = (node.a != kNoNode ? 1 : 0) + (node.b != kNoNode ? 1 : 0);
    if (operands > 0) instruction.a = done[done.size() - operands];
    if (operands > 0) instruction.b = done.back();
    if (takes_b_first(node)) std::swap(instruction.a, instruction.b);
    done.resize(done.size() - operands);
    return compute(instruction, operands);
  }

  /// The caller holds the slot.
  std::uint8_t evaluate(NodeId root) {
    std::vector<std::uint8_t> done;
    for (std::vector<std::pair<NodeId, bool>> pending{{root, false}}; !pending.empty();) {
      const auto [id, has_operands] = pending.back();
      pending.pop_back();
      if (id == kNoNode) continue;
      const Node& node = flow_[id];
      if (has_operands) {
        const std::uint8_t slot = compute(node, done);
        done.push_back(use(id, slot));
      } else if (const auto kept = kept_.find(id); kept != kept_.end()) {
        ++holders_[kept->second];
        done.push_back(use(id, kept->second));
      } else {
        const bool swaps = takes_b_first(node);
        pending.insert(
            pending.end(),
            {{id, true}, {swaps ? node.a : node.b, false}, {swaps ? node.b : node.a, false}});
      }
    }
    return done.back();
  }

  const Plan& plan_;
  const Dataflow& flow_;
  std::vector<NodeFacts> facts_;
  std::vector<unsigned> uses_;  // still to come in this stage
  std::array<unsigned, kMostSlots> holders_{};
  std::map<NodeId, std::uint8_t> kept_;
  Code code_;
};

}  // namespace

Code generate_code(const Plan& plan) { return CodeWriter(plan).run(); }

}  // namespace pmgpu::detail::tables
