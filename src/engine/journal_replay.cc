#include "engine/journal_replay.h"

#include <spdlog/spdlog.h>

#include "base/errors.h"
#include "operators/journal_seal.h"
#include "operators/settings.h"
#include "sink/kafka_job_log.h"

namespace tiermix {
namespace {

// Reads a message, and completes a closing's lineage with where the broker put it. Returns false
// for one that tiermix did not write.
bool Parse(const JournalMessage& message, proto::JournalPart& part) {
  if (!IsSealed(message.bytes) ||
      !part.ParseFromArray(message.bytes.data(), static_cast<int>(message.bytes.size()))) {
    return false;
  }
  if (part.format() > kJournalFormat) {
    throw UsageError("The journal has format {}, and this tiermix reads up to {}. Upgrade it.",
                     part.format(), kJournalFormat);
  }
  if (!part.has_closing()) return true;
  proto::Lineage& lineage = *part.mutable_closing()->mutable_lineage();
  lineage.set_next_offset(message.offset + 1);
  lineage.set_entry_time(message.time.time_since_epoch().count());
  return true;
}

bool Answers(const proto::Closing& closing, const EntryQuery& query) {
  const proto::Lineage& lineage = closing.lineage();
  return !closing.copying() && (!query.split || (lineage.origin() == query.split->origin &&
                                                 lineage.generation() == query.split->generation));
}

// Visits the messages of `last`'s epoch, from `offset` up to its end.
void ReadUpTo(const proto::Closing& last, JournalReader& journal, int64_t offset,
              absl::FunctionRef<void(const proto::JournalPart&)> visit) {
  proto::JournalPart part;
  journal.ReadJournal(offset, [&](const JournalMessage& message) {
    if (!Parse(message, part)) {
      spdlog::warn(
          "Passing over offset {} of the journal, which tiermix did not write. Nothing else should "
          "produce to that topic.",
          message.offset);
    } else if (part.epoch() == last.lineage().epoch()) {
      visit(part);
    }
    return message.offset + 1 < last.lineage().next_offset();
  });
}

Failure Incomplete(const proto::Closing& last, Task& task) {
  const TaskStats found = task.stats();
  return Failure(
      "The journal of \"{}\" does not hold the job's whole history: it should give {} trades and "
      "{} sellers, and gives {} and {}. Its retention has probably been too short. Restore a "
      "recent snapshot, or load the sources again under another name.",
      last.lineage().name(), last.live_trades(), last.known_sellers(), found.live_trades,
      found.known_sellers);
}

// A trade is journaled at most a day before its time, by a clock at most a day ahead of the
// broker's.
bool HoldsTradesFrom(Instant time, JournalReader& journal) {
  bool holds = false;
  journal.ReadJournal(journal.JournalExtent().begin, [&](const JournalMessage& oldest) {
    holds = oldest.time + std::chrono::days(2) <= time;
    return false;
  });
  return holds;
}

void GoOn(const proto::Closing& last, JournalReader& journal, Workspace& workspace) {
  Task& task = workspace.task();
  workspace.RecountIfDue();

  const bool audit_due = task.lineage().audit_due();
  ReadUpTo(last, journal, task.lineage().next_offset(), [&](const proto::JournalPart& part) {
    task.ReplaySellers(part);
    task.ReplayTrades(part);
    if (!part.has_closing()) return workspace.Trim();
    if (part.closing().lineage().sequence() != task.lineage().sequence() + 1) {
      throw Incomplete(last, task);
    }
    task.ReplayWindow(part.closing().window());
    task.lineage() = part.closing().lineage();
    if (audit_due) task.lineage().set_audit_due(true);
    workspace.MakeRoom();
  });
}

// Sellers and the window go first, as they stood at the end. Then each trade lands where it
// belongs at once, and there is nothing to sweep.
void Rebuild(const proto::Closing& last, JournalReader& journal, Workspace& workspace) {
  spdlog::info("Rebuilding {} trades and {} sellers from the journal", last.live_trades(),
               last.known_sellers());
  workspace.Wipe();
  Task& task = workspace.task();
  task.state().progress.set_rebuilding(true);
  task.parts().window.Load(last.window());
  for (const auto replay : {&Task::ReplaySellers, &Task::ReplayTrades}) {
    ReadUpTo(last, journal, journal.JournalExtent().begin, [&](const proto::JournalPart& part) {
      (task.*replay)(part);
      workspace.MakeRoom();
    });
  }
  task.lineage() = last.lineage();
}

}  // namespace

std::optional<proto::Closing> FindLastEntry(JournalReader& journal, const EntryQuery& query) {
  std::optional<proto::Closing> last;
  proto::JournalPart part;
  const auto read_from = [&](int64_t offset) {
    journal.ReadJournal(offset, [&](const JournalMessage& message) {
      if (query.until && message.time > *query.until) return false;
      if (Parse(message, part) && part.has_closing() && Answers(part.closing(), query))
        last = part.closing();
      return true;
    });
  };
  const JournalReader::Extent extent = journal.JournalExtent();
  if (query.until && query.offset_before > extent.begin && query.offset_before < extent.end) {
    read_from(query.offset_before);
  }
  // An entry's last message has only its marker after it, so this seldom goes round twice.
  for (int64_t back = 2; !query.until && !last && extent.end - back > extent.begin; back *= 8) {
    read_from(extent.end - back);
  }
  if (!last) read_from(extent.begin);
  return last;
}

std::optional<proto::Closing> FindLeadEntry(const kafka::Admin& admin,
                                            const std::string& job_name) {
  const auto journal = FindLeadJournal(admin, job_name);
  return journal ? FindLastEntry(*journal) : std::nullopt;
}

std::optional<proto::Closing> FindLeadEntry(const JobOptions& options) {
  return FindLeadEntry(kafka::Admin(options.kafka), options.name);
}

bool ReplayTo(const proto::Closing& last, JournalReader& journal, Workspace& workspace,
              Instant expiring_before) {
  CheckCanBecome(last.settings(), workspace.task().shape());
  const proto::Lineage own = workspace.task().lineage();
  const bool anew = own.epoch() != last.lineage().epoch() ||
                    workspace.task().state().progress.rebuilding() ||
                    own.next_offset() < journal.JournalExtent().begin;
  if (anew) {
    Rebuild(last, journal, workspace);
  } else if (own.sequence() < last.lineage().sequence()) {
    GoOn(last, journal, workspace);
  }

  Task& task = workspace.task();
  const TaskStats found = task.stats();
  const bool trades_suffice =
      found.live_trades == last.live_trades() || HoldsTradesFrom(expiring_before, journal);
  if (!trades_suffice || found.known_sellers != last.known_sellers() ||
      task.lineage().sequence() != last.lineage().sequence()) {
    throw Incomplete(last, task);
  }
  // The rows still have the trades that are missing here.
  if (found.live_trades != last.live_trades()) task.lineage().set_audit_due(true);
  task.state().progress.set_rebuilding(false);
  return anew;
}

}  // namespace tiermix
