#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "table/compile/program.hpp"
#include "table/scan/source.hpp"

namespace pmgpu::detail::tables {

using NodeId = std::uint32_t;
inline constexpr NodeId kNoNode = ~NodeId{0};

struct Node {
  Op op{};
  NodeId a = kNoNode;
  NodeId b = kNoNode;
  Word x = 0;
  Word y = 0;
  /// Over the whole table, in the rows where the value counts.
  Bounds bounds;
};

/// The values that a query computes for each row. Equal ones are one node, one that the columns'
/// bounds settle is a constant, and arithmetic is checked only where they leave room for overflow.
class Dataflow {
 public:
  explicit Dataflow(const Source& source) : source_(source) {}

  NodeId make(Op op, NodeId a, NodeId b = kNoNode, Word x = 0, Word y = 0);
  NodeId constant(Word value) { return make(Op::constant, kNoNode, kNoNode, value); }
  NodeId load(Op op, std::size_t column) { return make(op, kNoNode, kNoNode, column); }
  NodeId negation(NodeId truth) { return make(Op::flip, truth, kNoNode, 1); }
  NodeId within(NodeId a, Wide least, Wide most);
  NodeId member(NodeId a, std::vector<std::int64_t> values);
  /// `op` is add, subtract or multiply. Rows where `null` holds raise no fault.
  NodeId arithmetic(Op op, NodeId a, NodeId b, NodeId null,
                    const std::function<Word()>& make_fault);

  [[nodiscard]] const Node& operator[](NodeId id) const { return nodes_[id]; }
  [[nodiscard]] std::size_t size() const { return nodes_.size(); }
  [[nodiscard]] bool is_constant(NodeId id, Word value) const {
    return nodes_[id].op == Op::constant && nodes_[id].x == value;
  }
  [[nodiscard]] const std::vector<std::int64_t>& constants() const { return constants_; }

  /// The blocks whose bounds let `truth` hold in some row.
  [[nodiscard]] std::vector<std::uint64_t> blocks_where(NodeId truth) const;

 private:
  [[nodiscard]] Bounds bounds_of(const Node& node, Bounds a, Bounds b,
                                 const std::function<Extremes(std::size_t)>& extremes) const;
  /// Its true value may then lie outside any bounds, so it must be computed to be compared.
  [[nodiscard]] bool may_overflow(NodeId id) const {
    return id != kNoNode && is_checked(nodes_[id].op);
  }
  [[nodiscard]] NodeId shortcut(const Node& node) const;
  NodeId intern(Node node);

  const Source& source_;
  std::vector<Node> nodes_;
  std::map<std::tuple<Op, NodeId, NodeId, Word, Word>, NodeId> known_;
  std::map<std::size_t, Extremes> extremes_;
  std::vector<std::int64_t> constants_;
};

}  // namespace pmgpu::detail::tables
