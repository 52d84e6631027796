#include "part/warm_up.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

namespace lamella {
namespace {

constexpr size_t kWarmUpThreads = 8;
constexpr uint64_t kWarmUpPieceBytes = uint64_t{8} << 20;
constexpr auto kCancelCheckInterval = std::chrono::milliseconds(50);

}  // namespace

class WarmUp::State {
 public:
  State() {
    io_.check_cancel = [this] {
      if (stopping_) throw IoError("the warm-up was stopped");
    };
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    work_.notify_all();
  }

  void Add(const std::shared_ptr<const Part>& part, bool with_filters) {
    const std::lock_guard lock(mutex_);
    queue_.push_back({part, with_filters});
    ++parts_;
    if (threads_.size() < std::min(kWarmUpThreads, busy_ + queue_.size())) threads_.emplace_back([this] { Work(); });
    work_.notify_one();
  }

  Totals Wait(const CancelCheck& check_cancel) {
    std::unique_lock lock(mutex_);
    const auto drain = [&] {
      while (!idle_.wait_for(lock, kCancelCheckInterval, [&] { return queue_.empty() && busy_ == 0; })) check_cancel();
    };
    drain();
    queue_.assign(failed_.begin(), failed_.end());
    failed_.clear();
    work_.notify_all();
    drain();
    return {parts_, bytes_, io_.remote_requests, failed_.size()};
  }

 private:
  struct Wanted {
    std::weak_ptr<const Part> part;
    bool with_filters = true;
  };

  void Work() {
    std::unique_lock lock(mutex_);
    while (true) {
      work_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
      if (stopping_) return;
      const Wanted wanted = queue_.front();
      queue_.pop_front();
      ++busy_;
      lock.unlock();
      const bool fetched = Fetch(wanted.part.lock(), wanted.with_filters);
      lock.lock();
      --busy_;
      if (!fetched) failed_.push_back(wanted);
      idle_.notify_all();
    }
  }

  bool Fetch(const std::shared_ptr<const Part>& part, bool with_filters) {
    if (!part) return true;
    bool fetched = true;
    for (const PartFile& file : part->info().files) {
      if (file.kind == FileKind::kData || file.kind == FileKind::kIndex) continue;
      if (file.kind == FileKind::kGlobalPoint && !with_filters) continue;
      try {
        FetchFile(part->store(), part->info().PathOf(file), file.bytes);
      } catch (const std::exception&) {
        fetched = false;
      }
    }
    return fetched;
  }

  void FetchFile(Store& store, const std::string& path, uint64_t bytes) {
    if (store.IsAtHand(path)) return;
    for (uint64_t offset = 0; offset < bytes; offset += kWarmUpPieceBytes) {
      io_.check_cancel();
      bytes_ += store.Read(path, offset, std::min(kWarmUpPieceBytes, bytes - offset), FileClass::kIndex, io_).size();
    }
  }

  IoContext io_;
  std::atomic<bool> stopping_ = false;
  std::atomic<uint64_t> bytes_ = 0;
  std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable idle_;
  std::deque<Wanted> queue_;
  std::vector<Wanted> failed_;
  size_t busy_ = 0;
  uint64_t parts_ = 0;
  /// Last, so that they are joined before the rest is destroyed.
  std::vector<std::jthread> threads_;
};

WarmUp::WarmUp() : state_(std::make_unique<State>()) {}
WarmUp::~WarmUp() = default;

void WarmUp::Add(const std::shared_ptr<const Part>& part, bool with_filters) {
  if (part->store().is_remote()) state_->Add(part, with_filters);
}

WarmUp::Totals WarmUp::Wait(const CancelCheck& check_cancel) { return state_->Wait(check_cancel); }

}  // namespace lamella
