#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "column/column.h"
#include "nested/forms.h"
#include "predicate/number_set.h"

namespace lamella {

class PathPlan;

/// A column that is not stored, but is a function of one member of a stored column, such as `m['k']` or `j ->> 'a'`.
/// It is NULL in a row that lacks the member, and computing it throws nothing. It belongs to one scan.
///
/// It can always be computed from the stored value. Where a granule has the member in a subcolumn of suitable forms,
/// it is read from there as it stands.
struct ColumnPath {
  /// What the column is, where it is read as it stands.
  enum class View : uint8_t {
    kValue,     ///< The member, put together.
    kContent,   ///< The member's content.
    kIntegers,  ///< The integers that its content spells.
    kConstant,  ///< `constant`, wherever there is the member.
  };

  ColumnId root = 0;
  /// The root's value in parts that lack it.
  NullableScalar root_fill;
  std::vector<std::string> keys;
  /// Of the root, and then of the member under each key.
  std::vector<Shape::Type> types;
  Kind kind = Kind::kBytes;

  View view = View::kValue;
  Forms suitable_forms = kAllForms;
  /// If set, content suits only where it spells integers in this range.
  std::optional<NumberRange> suitable_integers;
  NullableScalar constant;

  /// Computes the column from values of `types[input_depth()]`, none NULL, which may lack all members that are not on
  /// the path. If unset, the column is that value itself, or `constant`.
  std::function<Callback()> make_callback;

  /// It is NULL in the granules where it cannot be read as it stands.
  bool is_shortcut = false;
  /// It is NULL in the granules that this shortcut to the same member serves.
  std::shared_ptr<const ColumnPath> except_for;

  /// How many keys lead through structs and maps, which the engine can follow by itself.
  size_t input_depth() const {
    return std::min<size_t>(std::ranges::find_if(types, IsDynamic) - types.begin(), keys.size());
  }

  /// Where the path leads in each part that has been asked, by an address that is the part's own.
  mutable std::map<const void*, std::shared_ptr<const PathPlan>> plans;
  mutable std::mutex plans_mutex;
};

/// A stored column, or a path.
struct ColumnRef {
  ColumnRef(ColumnId stored) : id(stored) {}  // NOLINT(google-explicit-constructor): most columns are stored ones.
  explicit ColumnRef(const ColumnPath& to) : id(to.root), path(&to) {}

  /// For a path, its root.
  ColumnId id;
  const ColumnPath* path = nullptr;
};

}  // namespace lamella
