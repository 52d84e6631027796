// Looking at a database's past, and bringing it back.
#pragma once

#include "adapter/maintenance/job_function.h"
#include "dialect/command.h"

namespace lamella::adapter {

/// `lamella_history()` and `lamella_storage()`.
void RegisterHistory(ExtensionLoader& loader);

JobPlan PlanAction(Binder& binder, const std::vector<std::string>& table, const dialect::Restore& action);
JobPlan PlanAction(Binder& binder, const std::vector<std::string>& table, const dialect::Undrop& action);
JobPlan PlanAction(Binder& binder, const std::vector<std::string>& table, const dialect::SetRetention& action);

}  // namespace lamella::adapter
