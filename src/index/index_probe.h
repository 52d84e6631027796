#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "index/index_descriptor.h"
#include "index/index_spec.h"
#include "index/terms.h"
#include "predicate/value_test.h"

namespace lamella {

/// One test of an indexed column, prepared for that index in every part. Immutable.
class IndexProbe {
 public:
  IndexProbe(const IndexSpec& spec, const ValueTest& test);

  /// Whether an index of this type can say anything about this test.
  bool usable() const { return usable_; }
  /// False if looking in the index of a part with `rows` rows left to read would cost more than it can save.
  bool IsWorthwhile(const IndexDescriptor& descriptor, uint64_t rows) const;

  /// For a min/max or a set index: the test of what it holds. A row's elements may pass where the row does not.
  const ValueTest& test() const { return test_; }
  bool on_elements() const { return on_elements_; }

  /// For the other types: a row that passes has all the terms of one alternative.
  size_t alternatives() const { return ends_.size(); }
  std::span<const Term> terms(size_t alternative) const {
    const size_t begin = alternative == 0 ? 0 : ends_[alternative - 1];
    return std::span(terms_).subspan(begin, ends_[alternative] - begin);
  }
  /// Of all alternatives. For a global point index they are `HashValue`s, ascending.
  std::span<const Term> terms() const { return terms_; }

 private:
  bool FindValues(const IndexSpec& spec);
  bool FindText(const IndexSpec& spec);
  /// False if the fragments give no term.
  bool AddAlternative(const IndexSpec& spec, std::span<const Fragment> fragments);

  ValueTest test_;
  bool on_elements_;
  bool usable_ = false;
  std::vector<Term> terms_;
  std::vector<uint32_t> ends_;
};

}  // namespace lamella
