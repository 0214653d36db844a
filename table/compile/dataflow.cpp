#include "table/compile/dataflow.hpp"

#include <algorithm>
#include <optional>

#include "base/threads/parallel.hpp"

namespace pmgpu::detail::tables {
namespace {

constexpr Bounds kTruth{0, 1};

Bounds truth_bounds(bool always, bool never) { return {always ? 1 : 0, never ? 0 : 1}; }

/// Empty if the result may pass 64 bits.
std::optional<Bounds> arithmetic_bounds(Op op, Bounds a, Bounds b) {
  std::pair<Wide, Wide> ends{Wide{a.least} + b.least, Wide{a.most} + b.most};
  if (op == Op::subtract) ends = {Wide{a.least} - b.most, Wide{a.most} - b.least};
  if (op == Op::multiply) {
    ends = std::minmax({Wide{a.least} * b.least, Wide{a.least} * b.most, Wide{a.most} * b.least,
                        Wide{a.most} * b.most});
  }
  if (!fits_int64(ends.first) || !fits_int64(ends.second)) return std::nullopt;
  return Bounds{static_cast<std::int64_t>(ends.first), static_cast<std::int64_t>(ends.second)};
}

Bounds remainder_bounds(Bounds a, Bounds b) {
  const auto size =
      static_cast<std::int64_t>(std::max({-Wide{b.least}, Wide{b.most}, Wide{1}}) - 1);
  return {std::clamp<std::int64_t>(a.least, -size, 0), std::clamp<std::int64_t>(a.most, 0, size)};
}

Bounds flipped_bounds(Bounds a, Word bits) {
  if (a.least == a.most) return {a.least ^ signed_of(bits), a.most ^ signed_of(bits)};
  return bits == 1 ? kTruth : Bounds{};
}

Bounds masked_bounds(Bounds a, Bounds mask) {
  if (mask.least == 1) return {0, 0};
  return mask.most == 0
             ? a
             : Bounds{std::min<std::int64_t>(a.least, 0), std::max<std::int64_t>(a.most, 0)};
}

}  // namespace

Bounds Dataflow::bounds_of(const Node& node, Bounds a, Bounds b,
                           const std::function<Extremes(std::size_t)>& extremes) const {
  const std::int64_t x = signed_of(node.x);
  const std::int64_t y = signed_of(node.y);
  const bool compares = node.op >= Op::within && node.op <= Op::equal;
  if (compares && (may_overflow(node.a) || may_overflow(node.b))) return kTruth;
  switch (node.op) {
    case Op::constant:
      return {x, x};
    case Op::load:
      return extremes(node.x).values;
    case Op::load_null:
      return extremes(node.x).nulls;
    case Op::order_key:
      if (a.least == a.most) return {order_key(a.least), order_key(a.least)};
      return nodes_[node.a].op == Op::load_real ? extremes(nodes_[node.a].x).values : Bounds{};
    case Op::add:
    case Op::subtract:
    case Op::multiply:
      return arithmetic_bounds(node.op, a, b).value_or(Bounds{});
    case Op::remainder:
      return remainder_bounds(a, b);
    case Op::within:
      return truth_bounds(x <= a.least && a.most <= y, a.most < x || y < a.least);
    case Op::member: {
      const auto values = std::span(constants_).subspan(node.x, node.y);
      const auto next = std::lower_bound(values.begin(), values.end(), a.least);
      return truth_bounds(false, next == values.end() || *next > a.most);
    }
    case Op::less:
      return truth_bounds(a.most < b.least, a.least >= b.most);
    case Op::equal:
      return truth_bounds(false, a.most < b.least || b.most < a.least);
    case Op::both:
      return truth_bounds(a.least == 1 && b.least == 1, a.most == 0 || b.most == 0);
    case Op::either:
      return truth_bounds(a.least == 1 || b.least == 1, a.most == 0 && b.most == 0);
    case Op::flip:
      return flipped_bounds(a, node.x);
    case Op::unless:
      return masked_bounds(a, b);
    default:
      return {};
  }
}

/// An operand that is the result as it stands, if there is one.
NodeId Dataflow::shortcut(const Node& node) const {
  const bool is_logic = node.op == Op::both || node.op == Op::either;
  const bool commutes = is_logic || node.op == Op::add || node.op == Op::multiply;
  if (!commutes && node.op != Op::subtract && node.op != Op::unless) return kNoNode;
  const Word neutral = node.op == Op::both || node.op == Op::multiply ? 1 : 0;
  if (is_constant(node.b, neutral) || (is_logic && node.a == node.b)) return node.a;
  return commutes && is_constant(node.a, neutral) ? node.b : kNoNode;
}

NodeId Dataflow::intern(Node node) {
  const auto [place, is_new] =
      known_.try_emplace({node.op, node.a, node.b, node.x, node.y}, static_cast<NodeId>(size()));
  if (is_new) nodes_.push_back(node);
  return place->second;
}

NodeId Dataflow::make(Op op, NodeId a, NodeId b, Word x, Word y) {
  Node node{op, a, b, x, y, {}};
  if (const NodeId same = shortcut(node); same != kNoNode) return same;
  if (op == Op::both && nodes_[a].op == Op::within && nodes_[b].op == Op::within &&
      nodes_[a].a == nodes_[b].a) {
    const std::int64_t least = std::max(signed_of(nodes_[a].x), signed_of(nodes_[b].x));
    const std::int64_t most = std::min(signed_of(nodes_[a].y), signed_of(nodes_[b].y));
    node = least > most ? Node{} : Node{Op::within,
                                        nodes_[a].a,
                                        kNoNode,
                                        static_cast<Word>(least),
                                        static_cast<Word>(most),
                                        {}};
  }
  const auto operand = [&](NodeId id) { return id == kNoNode ? Bounds{} : nodes_[id].bounds; };
  node.bounds = bounds_of(node, operand(node.a), operand(node.b), [&](std::size_t column) {
    if (!extremes_.contains(column)) extremes_[column] = source_.extremes(column);
    return extremes_[column];
  });
  if (node.bounds.least == node.bounds.most)
    node = {.x = static_cast<Word>(node.bounds.least), .bounds = node.bounds};
  return intern(node);
}

NodeId Dataflow::within(NodeId a, Wide least, Wide most) {
  least = std::max<Wide>(least, kLeast);
  most = std::min<Wide>(most, kMost);
  if (least <= most)
    return make(Op::within, a, kNoNode, static_cast<Word>(least), static_cast<Word>(most));
  return negation(
      make(Op::within, a, kNoNode, static_cast<Word>(kLeast), static_cast<Word>(kMost)));
}

NodeId Dataflow::member(NodeId a, std::vector<std::int64_t> values) {
  if (values.empty()) return within(a, 1, 0);
  std::sort(values.begin(), values.end());
  constants_.insert(constants_.end(), values.begin(), values.end());
  return make(Op::member, a, kNoNode, constants_.size() - values.size(), values.size());
}

NodeId Dataflow::arithmetic(Op op, NodeId a, NodeId b, NodeId null,
                            const std::function<Word()>& make_fault) {
  if (arithmetic_bounds(op, nodes_[a].bounds, nodes_[b].bounds)) return make(op, a, b);
  const auto checked = static_cast<Op>(static_cast<int>(op) - static_cast<int>(Op::add) +
                                       static_cast<int>(Op::add_checked));
  const Node node{checked, make(Op::unless, a, null), make(Op::unless, b, null), 0, 0, {}};
  // The fault's number is no part of what makes two nodes the same.
  const std::size_t before = size();
  const NodeId id = intern(node);
  if (size() > before) nodes_[id].x = make_fault();
  return id;
}

std::vector<std::uint64_t> Dataflow::blocks_where(NodeId truth) const {
  std::vector<bool> is_needed(truth + 1);
  is_needed[truth] = true;
  std::vector<NodeId> needed;
  for (NodeId id = truth + 1; id-- > 0;) {
    if (!is_needed[id]) continue;
    needed.push_back(id);
    for (const NodeId operand : {nodes_[id].a, nodes_[id].b}) {
      if (operand != kNoNode) is_needed[operand] = true;
    }
  }

  std::reverse(needed.begin(), needed.end());

  std::vector<std::uint8_t> may_hold(source_.blocks());
  parallel_for(may_hold.size(), 64, [&](std::uint64_t block, std::uint64_t end) {
    std::vector<Bounds> bounds(truth + 1);
    const std::function<Extremes(std::size_t)> extremes = [&](std::size_t column) {
      return source_.extremes(column, block);
    };
    const auto operand = [&](NodeId id) { return id == kNoNode ? Bounds{} : bounds[id]; };
    for (; block < end; ++block) {
      for (const NodeId id : needed) {
        bounds[id] = bounds_of(nodes_[id], operand(nodes_[id].a), operand(nodes_[id].b), extremes);
      }
      may_hold[block] = bounds[truth].most != 0 ? 1 : 0;
    }
  });
  std::vector<std::uint64_t> blocks;
  for (std::uint64_t block = 0; block < may_hold.size(); ++block) {
    if (may_hold[block] != 0) blocks.push_back(block);
  }
  return blocks;
}

}  // namespace pmgpu::detail::tables
