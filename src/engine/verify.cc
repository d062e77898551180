#include "engine/verify.h"

#include <mutex>

#include "engine/stored_state.h"
#include "engine/table_scan.h"
#include "engine/workspace.h"
#include "state/pinned_copy.h"

namespace tiermix {
namespace {

class Leftovers final : public TableWriter {
 public:
  explicit Leftovers(std::vector<std::string>& examples) : examples_(examples) {}

  void Write(const RowBlock& rows) override {
    constexpr size_t kMostExamples = 10;
    const std::scoped_lock lock(mutex_);
    rows.ForEach([&](const Row& row) {
      if (examples_.size() < kMostExamples) examples_.push_back(row.buyer.ToString());
    });
  }
  void Flush() override {}
  void Finish() override {}

 private:
  std::mutex mutex_;
  std::vector<std::string>& examples_;
};

}  // namespace

void Verify(const JobOptions& options, Verdict& verdict) {
  StoredState(options).store().VerifyChecksums();
  const PinnedCopy copy(options.state.dir);
  Environment environment(options);
  Workspace workspace(environment, copy.path());

  // With every posting taken away again, a buyer who still has a row was wrong.
  workspace.CountPostings(Join::Effect::kUncount);
  verdict.trades += workspace.task().stats().live_trades;
  Leftovers leftovers(verdict.examples);
  verdict.wrong_buyers += WriteTable(workspace.task(), leftovers);
}

void Repair(const JobOptions& options) {
  StateFolder::CheckReadable(options.state.dir);
  Environment environment(options);
  Workspace workspace(environment, options.state.dir);
  workspace.task().state().progress.set_recounting(true);
  workspace.task().lineage().set_audit_due(true);
  workspace.RecountIfDue();
}

}  // namespace tiermix
