#pragma once

#include <string>
#include <vector>

#include "index/runs/opened_run.h"

namespace lamella {

/// What a new run is made of: parts' own filters, and what earlier runs still answer for.
struct RunSources {
  struct Filter {
    std::string part;
    uint64_t rows = 0;
    /// It must have a `FilterShape`.
    const SecondaryIndex* index = nullptr;
  };

  std::vector<Filter> filters;
  std::vector<const OpenedRun*> runs;
};

/// An earlier run cannot be read, so its parts must be taken from their own filters.
class UnreadableRun : public DamagedData {
 public:
  UnreadableRun(const std::string& reason, std::string path) : DamagedData(reason), path_(std::move(path)) {}

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// About how many distinct values a part's filter holds.
uint64_t EstimateValues(const RunSources::Filter& filter);
/// The least memory that `BuildRun` needs for a filter among its sources.
uint64_t BytesToReadFilter(const IndexDescriptor& filter);

/// Merges the sources into the file `path`, reading ahead with about `memory_bytes`. A filter that is missing or
/// damaged is marked as lacking. Throws UnreadableRun, and IoError.
PointRun BuildRun(IndexId index, const RunSources& sources, Store& store, std::string path, uint64_t memory_bytes,
                  IoContext& io);

}  // namespace lamella
