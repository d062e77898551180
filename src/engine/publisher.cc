#include "engine/publisher.h"

#include "engine/lookups.h"

namespace tiermix {
namespace {

void NoteReceipt(const Receipt& receipt, proto::Lineage& lineage) {
  lineage.set_next_offset(receipt.next_offset);
  lineage.set_entry_time(receipt.broker_time.value_or(Instant()).time_since_epoch().count());
}

}  // namespace

Publisher::Publisher(Environment& environment, Workspace& workspace, Sinks sinks)
    : environment_(environment),
      workspace_(workspace),
      sinks_(sinks),
      pacer_(environment.options().output.flush) {}

void Publisher::AddDeadLetter(Rejected letter) {
  dead_letter_bytes_ += sizeof(letter) + letter.position.size() + letter.message.size() +
                        letter.key.size() + letter.bytes.size();
  dead_letters_.push_back(std::move(letter));
}

size_t Publisher::entry_bytes() const {
  const Parts& parts = workspace_.task().parts();
  return dead_letter_bytes_ + parts.journal.bytes() + parts.exchange.bytes();
}

void Publisher::Start(Flush flush) {
  Await();
  const Duration began = environment_.clock().Uptime();
  Task& task = workspace_.task();
  const auto transaction = std::make_shared<Transaction>();
  transaction->rows = flush.rows.empty() ? task.TakeChangedRows() : std::move(flush.rows);
  if (sinks_.lookups != nullptr) sinks_.lookups->NoteFlush();
  transaction->dead_letters = std::exchange(dead_letters_, {});
  transaction->offsets = flush.offsets;
  if (sinks_.log != nullptr) transaction->journal = task.CloseEntry(std::move(flush.closing));
  transaction->parcels = task.parts().exchange.Close();
  dead_letter_bytes_ = 0;
  if (flush.checkpoint) frozen_ = workspace_.Freeze();
  checkpoint_priority_ = flush.checkpoint.value_or(Priority::kNormal);

  in_flight_ = {.rows = CountRows(transaction->rows),
                .swept_rows = flush.swept_rows,
                .offsets = std::move(flush.offsets),
                .read_at = flush.read_at,
                .began = began};
  committing_ = environment_.Start(Priority::kNormal, [this, transaction, began] {
    in_flight_.receipt = Commit(*transaction);
    in_flight_.took = environment_.clock().Uptime() - began;
    if (sinks_.lookups != nullptr) sinks_.lookups->NoteCommit(transaction->rows);
    *transaction = {};
  });
}

Receipt Publisher::Commit(const Transaction& transaction) const {
  // A file takes no part in the transaction. It goes first, and knows a letter that comes again.
  if (sinks_.dead_letters != nullptr) {
    sinks_.dead_letters->Append(transaction.dead_letters);
    sinks_.dead_letters->Sync();
  }
  if (sinks_.changes != nullptr) {
    for (const RowBlock& block : transaction.rows) sinks_.changes->Write(block);
    sinks_.changes->Flush();
  }
  return sinks_.log != nullptr ? sinks_.log->Commit(transaction) : Receipt();
}

bool Publisher::Idle() {
  if (committing_ && committing_->Done()) Await();
  return !committing_;
}

void Publisher::Await() {
  if (!committing_) return;
  std::exchange(committing_, nullptr)->Wait();
  pacer_.Observe(in_flight_.rows, in_flight_.swept_rows, in_flight_.took);
  rows_ += in_flight_.rows;
  commit_time_.Observe(in_flight_.took);
  if (in_flight_.read_at)
    latency_.Observe(in_flight_.began + in_flight_.took - *in_flight_.read_at);
  if (!in_flight_.offsets.empty()) committed_offsets_ = std::move(in_flight_.offsets);
  if (sinks_.log != nullptr) {
    NoteReceipt(receipt(), workspace_.task().lineage());
    if (frozen_) NoteReceipt(receipt(), *frozen_->progress.mutable_lineage());
  }
  if (frozen_) workspace_.Install(std::move(frozen_), checkpoint_priority_);
}

}  // namespace tiermix
