// Statements on two tables.
#pragma once

#include "adapter/maintenance/job_function.h"
#include "dialect/command.h"

namespace lamella::adapter {

JobPlan PlanAction(Binder& binder, const std::vector<std::string>& table, const dialect::CopyDefinition& action);
JobPlan PlanAction(Binder& binder, const std::vector<std::string>& table, const dialect::Exchange& action);

}  // namespace lamella::adapter
