#include "part/tree/path_plan.h"

namespace lamella {
namespace {

constexpr Forms kFormsWithoutContent = FormsOf(Form::kNull, Form::kOwnNull, Form::kOpened);

bool AreWithin(const GranuleBounds* numbers, uint32_t granule, NumberRange range) {
  if (numbers == nullptr) return false;
  const Bounds<int64_t> bounds = numbers->Numbers(granule);
  return bounds.min >= range.low && bounds.max.value_or(kMaxNumber) <= range.high;
}

}  // namespace

const PathPlan& PathPlan::Of(const ColumnPath& path, const PartContents& part, const OpenedPart& opened,
                             IoContext& io) {
  std::unique_lock lock(path.plans_mutex);
  if (const auto known = path.plans.find(&part); known != path.plans.end()) return *known->second;
  lock.unlock();
  const PathPlan* shortcut = path.except_for ? &Of(*path.except_for, part, opened, io) : nullptr;
  auto plan = std::make_shared<const PathPlan>(path, shortcut, opened, io);
  lock.lock();
  return *path.plans.try_emplace(&part, std::move(plan)).first->second;
}

PathPlan::PathPlan(const ColumnPath& path, const PathPlan* shortcut, const OpenedPart& part, IoContext& io)
    : path_(path), places_(part.granules()) {
  if (const OpenedTree* tree = part.TreeOf(path.root, io)) {
    for (std::optional<NodeId> node = kRootNode; node;) {
      if (tree->nodes()[*node].type != path.types[nodes_.size()]) throw DamagedData("a subcolumn is of another type");
      nodes_.push_back(*node);
      node = own_node() ? std::nullopt : tree->FindChild(*node, path.keys[nodes_.size() - 1]);
    }
    FollowKeys(*tree, io);
    ChooseDirect(*tree, io);
  } else if (part.meta().FindColumn(path.root) != nullptr || path.root_fill) {
    std::ranges::fill(places_, Places{.whole = 1});
  }
  for (size_t granule = 0; granule < places_.size(); ++granule) {
    Places& places = places_[granule];
    if (path.is_shortcut && !places.is_direct) places = {.is_declined = !places.empty()};
    if (shortcut != nullptr && !shortcut->places_[granule].is_declined) places = {};
  }
}

void PathPlan::FollowKeys(const OpenedTree& tree, IoContext& io) {
  for (size_t depth = 0; depth < nodes_.size(); ++depth) {
    const std::vector<Forms>& facts = tree.FactsOf(nodes_[depth], io);
    if (depth == path_.keys.size()) {
      for (size_t granule = 0; granule < places_.size(); ++granule) places_[granule].own = facts[granule];
      break;
    }
    const size_t end_of_tail =
        depth + 1 < nodes_.size() ? tree.nodes()[nodes_[depth + 1]].first_granule : places_.size();
    const auto tails = end_of_tail > 0 ? tree.TailsWith(nodes_[depth], path_.keys[depth], io) : std::vector<bool>();
    for (size_t granule = 0; granule < places_.size(); ++granule) {
      if ((facts[granule] & FormsOf(Form::kWhole)) != 0) places_[granule].whole |= 1U << depth;
      if (granule < end_of_tail && tails[granule]) places_[granule].tail = depth;
    }
  }
}

void PathPlan::ChooseDirect(const OpenedTree& tree, IoContext& io) {
  const std::optional<NodeId> node = own_node();
  if (!node) return;
  const GranuleBounds* numbers = path_.suitable_integers ? tree.NumberBoundsOf(*node, io) : nullptr;
  for (uint32_t granule = 0; granule < places_.size(); ++granule) {
    Places& places = places_[granule];
    const Forms forms = places.own & kAllForms;
    if (places.whole != 0 || places.tail || (forms & ~path_.suitable_forms) != 0) continue;
    const bool has_content = (forms & ~kFormsWithoutContent) != 0;
    if (path_.suitable_integers && has_content &&
        ((places.own & kIsSpelled) == 0 || !AreWithin(numbers, granule, *path_.suitable_integers))) {
      continue;
    }
    const bool is_content = path_.view == ColumnPath::View::kContent || path_.view == ColumnPath::View::kIntegers;
    if (is_content && !has_content) places.own = 0;
    places.is_direct = places.own != 0;
  }
}

const GranuleBounds& PathPlan::Bounds(const OpenedPart& part, IoContext& io) const {
  return bounds_.Get([&] {
    const GranuleBounds* stored = nullptr;
    if (const std::optional<NodeId> node = own_node()) {
      const OpenedTree& tree = *part.TreeOf(path_.root, io);
      stored = path_.view == ColumnPath::View::kIntegers ? tree.NumberBoundsOf(*node, io) : tree.BoundsOf(*node, io);
    }
    const bool is_constant = path_.view == ColumnPath::View::kConstant;
    const bool is_in_all_rows = !path_.is_shortcut && !path_.except_for;
    const auto is_stored = [](const Places& places) { return places.is_direct || places.empty(); };
    if (path_.view == ColumnPath::View::kContent && is_in_all_rows && stored != nullptr &&
        std::ranges::all_of(places_, is_stored)) {
      return std::make_unique<GranuleBounds>(*stored);
    }
    Column constant(path_.kind);
    if (is_constant) constant.Append(path_.constant);
    GranuleBoundsBuilder builder(path_.kind);
    for (uint32_t granule = 0; granule < places_.size(); ++granule) {
      const Places& places = places_[granule];
      if (places.empty()) {
        builder.AddNulls(part.meta().GranuleRows(granule));
      } else if (is_constant && (places.is_direct || !path_.make_callback)) {
        const bool is_everywhere = places.is_direct && stored != nullptr && stored->null_count(granule) == 0;
        builder.AddLoose(constant, !is_everywhere);
      } else if (places.is_direct && path_.view != ColumnPath::View::kValue && stored != nullptr) {
        builder.AddCopy(*stored, granule);
      } else {
        builder.AddUnknown();
      }
    }
    return std::make_unique<GranuleBounds>(GranuleBounds::Parse(Buffer::Copy(builder.Finish())));
  });
}

const ColumnStatistics* PathPlan::Statistics(const OpenedPart& part, IoContext& io) const {
  const std::optional<NodeId> node = own_node();
  return node && path_.view == ColumnPath::View::kContent && !path_.except_for
             ? part.TreeOf(path_.root, io)->StatisticsOf(*node, io)
             : nullptr;
}

uint64_t PathPlan::StoredBytes(const OpenedPart& part, IoContext& io) const {
  if (std::ranges::all_of(places_, &Places::empty)) return 0;
  if (nodes_.empty()) {
    const ColumnMeta* column = part.meta().FindColumn(path_.root);
    return column == nullptr ? 0 : column->stored_bytes;
  }
  const TreeNodes& all = part.TreeOf(path_.root, io)->nodes();
  const TreeNode& last = all[nodes_.back()];
  if (!own_node()) return last.tail_bytes / last.buckets;
  if (path_.view != ColumnPath::View::kValue) return last.stored_bytes;
  std::vector<bool> is_within(all.size());
  uint64_t bytes = 0;
  for (NodeId node = nodes_.back(); node < all.size(); ++node) {
    is_within[node] = node == nodes_.back() || is_within[all[node].parent];
    if (is_within[node]) bytes += all[node].stored_bytes + all[node].tail_bytes;
  }
  return bytes;
}

}  // namespace lamella
