#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "base/executor.h"
#include "scan/table_scan.h"

namespace lamella {

/// Has the I/O executor read a scan's next granules while its workers decode the present ones.
///
/// It works in *stretches*: consecutive tasks of one part and one morsel. From a remote store a stretch's blocks come
/// into the block cache, in a few requests however many columns there are. On a disk they come into the system's cache,
/// and only while recent reads have had to wait. A scan of most of a table is left to the system, which reads ahead in
/// sequence by itself.
///
/// A scan's workers share one. Destroying it abandons the reads that are under way.
class ReadAhead {
 public:
  /// The stretch that one worker is in.
  struct Place {
    uint32_t end = 0;
    bool has_outputs = false;
  };

  explicit ReadAhead(TableScan& scan);
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  ~ReadAhead();

  /// Call it for each task of a morsel in turn. It waits for the task's own stretch, and throws what reading it threw.
  void BeforeGranule(uint32_t task, uint32_t morsel_end, Place& place);
  /// Call it when that granule has rows to output.
  void BeforeOutput(uint32_t task, const Place& place);
  /// Reads the output columns of these tasks, side by side.
  void FetchOutputs(std::span<const uint32_t> tasks);

 private:
  struct Stretch {
    uint32_t begin = 0;
    uint32_t end = 0;
    /// Whether the output columns are read along with those that the steps test.
    bool has_outputs = false;
    /// A guess at the memory that it takes.
    uint64_t bytes = 0;
  };
  struct Started {
    Stretch stretch;
    Task reading;
  };

  bool Pays() const;
  /// Reads the tested columns, the outputs, or both.
  void Read(uint32_t begin, uint32_t end, bool tested, bool outputs);
  void AskDiskFor(GranuleTask task, bool tested, bool outputs);

  // These need the mutex.
  Stretch Plan(uint32_t begin) const;
  /// Starts stretches from `begin` on, as far as there is room. Returns where it stopped.
  uint32_t StartStretches(uint32_t begin, uint32_t end);

  TableScan& scan_;
  /// Null if reading ahead cannot pay in this scan.
  const Store* store_ = nullptr;
  bool is_remote_ = false;
  // For a remote store: the columns that are tested, and those together with the outputs.
  std::vector<ColumnRef> tested_;
  std::vector<ColumnRef> all_;
  /// Until it is set, no stretch has been started, and workers take no lock.
  std::atomic<bool> is_active_ = false;
  std::atomic<uint64_t> granules_seen_ = 0;
  std::atomic<uint64_t> granules_output_ = 0;

  std::mutex mutex_;
  /// By their first task. A worker takes its stretch out when it gets there.
  std::map<uint32_t, Started> ahead_;
  uint64_t granules_ahead_ = 0;
  uint64_t bytes_ahead_ = 0;
  /// Where the stretches of unclaimed morsels end.
  uint32_t frontier_ = 0;
};

}  // namespace lamella
