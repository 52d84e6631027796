#include "scan/read_ahead.h"

namespace lamella {

ReadAhead::ReadAhead(TableScan& scan)
    : scan_(scan),
      is_scattered_(!scan.tasks().empty() &&
                    (scan.request().top_n || 2 * scan.tasks().size() < scan.pruning().total.granules)) {}

void ReadAhead::BeforeMorsel(const TableScan::Morsel& morsel) {
  const ScanRequest& request = scan_.request();
  const bool mostly_output = 2 * granules_output_ >= granules_seen_;
  granules_seen_ += morsel.end - morsel.begin;
  asked_for_outputs_ = false;
  // These two may stop at any granule.
  if (!IsUseful() || request.top_n || request.limit) return;
  asked_for_outputs_ = mostly_output;
  for (uint32_t index = morsel.begin; index < morsel.end; ++index) {
    const GranuleTask task = scan_.tasks()[index];
    if (!scan_.WillRead(index)) continue;
    if (!task.whole && !request.plan.steps.empty()) {
      for (const ColumnId column : request.plan.steps.front().new_columns) {
        scan_.table().parts[task.part].part->ReadAhead(column, task.granule, task.sectors, scan_.io());
      }
    }
    if (mostly_output) AskForOutputs(task);
  }
}

void ReadAhead::BeforeOutput(GranuleTask task) {
  ++granules_output_;
  if (!asked_for_outputs_ && IsUseful()) AskForOutputs(task);
}

void ReadAhead::AskForOutputs(GranuleTask task) {
  const ScanRequest& request = scan_.request();
  for (size_t i = 0; i < request.outputs.size(); ++i) {
    if (!scan_.NeedsOutput(i, task)) continue;
    scan_.table().parts[task.part].part->ReadAhead(request.outputs[i], task.granule,
                                                   task.whole && !request.top_n ? kAllSectors : 0, scan_.io());
  }
}

}  // namespace lamella
