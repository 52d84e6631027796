#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "index/point_layout.h"
#include "index/runs/point_run.h"
#include "index/secondary_index.h"
#include "index/terms.h"

namespace lamella {

/// How a part's filter lies in a run: each of its segments has a place for each of the part's.
struct FilterShape {
  /// Empty if no run can stand for this filter.
  static std::optional<FilterShape> Of(const IndexDescriptor& filter);

  uint64_t places() const { return places_of_segment * segments.size(); }

  std::vector<PointSegment> segments;
  uint64_t places_of_segment = 0;
};

/// A run, with the filters of those members that a table still has. It answers for these alone. Immutable.
class OpenedRun {
 public:
  /// `filters` has one for each member, or null. They must outlive this.
  OpenedRun(std::shared_ptr<const PointRun> run, std::vector<const SecondaryIndex*> filters);

  const std::shared_ptr<const PointRun>& run() const { return run_; }
  /// Null if the run does not answer for the member.
  const SecondaryIndex* filter(size_t member) const { return filters_[member]; }
  uint64_t FirstPlace(size_t member) const { return first_places_[member]; }
  /// Throws DamagedData.
  size_t MemberAt(uint64_t place) const;

  /// By member. One without a hit is left out.
  using Hits = std::map<size_t, PointHits>;
  /// Empty if the values are so many that a scan is cheaper. Throws DamagedData or IoError.
  std::optional<Hits> Search(std::span<const Term> hashes, Store& store, IoContext& io) const;

 private:
  class Finder;

  std::shared_ptr<const PointRun> run_;
  std::vector<const SecondaryIndex*> filters_;
  /// One for each member, and then the end of the last.
  std::vector<uint64_t> first_places_;
  /// How far below a value's hash its entries can lie.
  uint64_t reach_ = 0;
  uint64_t granules_ = 0;
};

}  // namespace lamella
