#include "plan/run_lookups.h"

namespace lamella {

RunLookups::RunLookups(const RunCoverage& coverage, std::span<const IndexProbe> probes, Store& store)
    : coverage_(coverage), probes_(probes), store_(store), runs_(coverage.runs().size()) {}

bool RunLookups::IsAtHand(size_t run) {
  if (!store_.is_remote() || runs_[run].answer.IfReady() != nullptr) return true;
  return runs_[run].is_at_hand.Get(
      [&] { return std::make_unique<bool>(store_.IsAtHand(coverage_.runs()[run].run()->path)); });
}

RunLookups::Answer RunLookups::Search(const OpenedRun& run, IoContext& io) {
  for (bool may_retry = true;; may_retry = false) {
    try {
      Answer answer;
      for (const IndexProbe& probe : probes_) answer.push_back(run.Search(probe.terms(), store_, io));
      return answer;
    } catch (const DamagedData&) {
      // The damage may be in a cache's copy only.
      if (!may_retry || !store_.Forget(run.run()->path)) break;
    } catch (const IoError&) {
      break;
    }
  }
  ++failures_;
  ++io.degraded;
  return Answer(probes_.size());
}

const RunLookups::Answer& RunLookups::AnswerOf(size_t run, IoContext& io) {
  return runs_[run].answer.Get([&] { return std::make_unique<Answer>(Search(coverage_.runs()[run], io)); });
}

const PointHits* RunLookups::Locate(RunCoverage::Seat seat, size_t probe, IoContext& io) {
  const std::optional<OpenedRun::Hits>& hits = AnswerOf(seat.run, io)[probe];
  if (!hits) return nullptr;
  const auto found = hits->find(seat.member);
  return found == hits->end() ? &no_hits_ : &found->second;
}

}  // namespace lamella
