#pragma once

#include <memory>
#include <vector>

#include "column/column.h"

namespace lamella {

/// Runs a callback of one column once for each distinct value that it is given, where those can be told cheaply: in a
/// dictionary, and among integers that lie close together. It never sees a value that no row has. One thread's.
class DistinctInputs {
 public:
  /// False, with nothing done, if `input` does not lend itself to that.
  bool Run(const Callback& callback, const Column& input, Column& out);

 private:
  /// Sets `places_` to each row's place among the possible values, and forgets results that are of other values.
  bool FindPlaces(const Column& input, Kind result);
  void Forget(size_t places, Kind result);

  // What the places stand for: a dictionary's entries, or the integers from `least_` on. The last place is NULL.
  std::shared_ptr<const Column> dictionary_;
  int64_t least_ = 0;
  /// For each place, its row in `results_` plus one; zero if it has none yet.
  std::vector<uint32_t> result_of_place_;
  Column results_;
  RawVector<uint32_t> places_;
};

}  // namespace lamella
