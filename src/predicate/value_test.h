// What the engine can ask of one value by itself.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "column/column.h"
#include "column/nested.h"
#include "predicate/key_bloom.h"
#include "predicate/number_set.h"
#include "predicate/pattern.h"
#include "predicate/string_set.h"
#include "predicate/verdict.h"

namespace lamella {

/// A nested value that has one of `any_of`, in the byte form of `nested.h`. Elements that are floats are never tested
/// so.
struct HasElement {
  HasElement(Elements which, const std::vector<std::string>& wanted);

  Elements among;
  StringSet any_of;
};

using Matcher = std::variant<NumberSet, StringSet, Pattern, TokenMatch, CaselessMatch, HasElement, KeyBloom>;

/// What is known of some values without reading them. The bounds need not occur among them.
template <class T>
struct Bounds {
  T min{};
  /// Empty if unbounded.
  std::optional<T> max;
  bool has_values = true;
  bool has_nulls = true;
};

/// A matcher, perhaps negated, and its answer for NULL. A value passes where the result is true. Cheap to copy.
class ValueTest {
 public:
  ValueTest(Kind kind, Matcher matcher, Truth on_null = Truth::kNull);
  static ValueTest IsNull(Kind kind);

  /// SQL's NOT.
  ValueTest Negate() const;

  Kind kind() const { return kind_; }
  bool negated() const { return negated_; }
  Truth on_null() const { return on_null_; }
  bool passes_null() const { return on_null_ == Truth::kTrue; }

  /// The matcher, before negation, if it is a T.
  template <class T>
  const T* As() const {
    return std::get_if<T>(matcher_.get());
  }

  bool Passes(int64_t number) const;
  bool Passes(std::string_view bytes) const;
  bool PassesScalar(const NullableScalar& value) const;
  bool PassesRow(const Column& column, size_t row) const;

  Verdict Judge(const Bounds<int64_t>& bounds) const;
  Verdict Judge(const Bounds<std::string_view>& bounds) const;

  /// The canonical values that pass, if they can be listed and are at most `limit`. NULL may pass besides.
  std::optional<std::vector<Scalar>> PassingValues(size_t limit) const;

 private:
  Verdict WithNulls(Verdict matches, bool has_values, bool has_nulls) const;

  std::shared_ptr<const Matcher> matcher_;
  Kind kind_;
  Truth on_null_;
  bool negated_ = false;
};

}  // namespace lamella
