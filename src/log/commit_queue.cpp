#include "log/commit_queue.h"

#include <vector>

#include "base/cancel.h"

namespace lamella {

CommitQueue::Place::Place(CommitQueue& queue, const CommitPlan& plan)
    : queue_(queue), waiter_(std::make_shared<Waiter>()) {
  waiter_->plan = &plan;
  waiter_->check_cancel = CancelScope::Current();
  const std::scoped_lock lock(queue_.mutex_);
  queue_.waiters_.push_back(waiter_);
}

void CommitQueue::Place::Withdraw() {
  {
    const std::scoped_lock lock(waiter_->mutex);
    waiter_->plan = nullptr;
  }
  const std::scoped_lock lock(queue_.mutex_);
  queue_.waiters_.remove(waiter_);
}

std::shared_ptr<CommitAttempt> CommitQueue::Place::Leave() {
  Withdraw();
  if (waiter_->error) std::rethrow_exception(waiter_->error);
  return waiter_->attempt;
}

void CommitQueue::TakeAlong(const std::shared_ptr<CommitAttempt>& attempt) {
  std::unique_lock lock(mutex_);
  // A forked child has none of the threads that waited in its parent.
  waiters_.remove_if([](const auto& waiter) { return waiter->generation != ProcessGeneration(); });
  const std::vector waiters(waiters_.begin(), waiters_.end());
  lock.unlock();
  for (const std::shared_ptr<Waiter>& waiter : waiters) {
    const std::scoped_lock planning(waiter->mutex);
    const bool is_taken = waiter->attempt && waiter->attempt->outcome != CommitAttempt::Outcome::kLost;
    if (waiter->plan == nullptr || is_taken) continue;
    std::optional<Edit> edit;
    try {
      const CancelScope scope(waiter->check_cancel);
      edit = (*waiter->plan)(*attempt->parent);
    } catch (...) {
      waiter->error = std::current_exception();
    }
    if (edit && Combine(attempt->entry.edit, *edit, *attempt->parent)) {
      waiter->attempt = attempt;
    } else {
      waiter->plan = nullptr;
    }
  }
}

}  // namespace lamella
