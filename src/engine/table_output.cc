#include "engine/table_output.h"

#include "base/errors.h"
#include "engine/journal_replay.h"
#include "engine/table_scan.h"
#include "engine/topic_mender.h"
#include "sink/topic_reader.h"
#include "sink/topics.h"

namespace tiermix {
namespace {

void CheckNotOwnedBy(const proto::Lineage& job, const Destination& topic) {
  if (job.name().empty()) return;
  if (topic.name == job.output_topic() || topic.name == JournalTopic(job.name()) ||
      topic.name == ShuffleTopic(job.name())) {
    throw UsageError(
        "{} belongs to the live job \"{}\", and only its `run`, with its --state, writes there. "
        "Choose another topic.",
        topic.ToString(), job.name());
  }
}

}  // namespace

TableOutput::TableOutput(const JobOptions& options, const proto::Lineage& lineage)
    : options_(options) {
  if (options.output.target.kind == Destination::Kind::kTopic) {
    CheckNotOwnedBy(lineage, options.output.target);
    CheckNotOwnedBy(FindLeadEntry(options).value_or(proto::Closing()).lineage(),
                    options.output.target);
  }
  writer_ = OpenTableWriter(options.output, options.shape, options.kafka);
}

uint64_t TableOutput::WriteAll(Task& task) {
  const Destination& target = options_.output.target;
  if (target.kind != Destination::Kind::kTopic) return WriteTable(task, *writer_);

  const TopicReader reader(options_.kafka, kafka::Isolation::kCommitted);
  uint64_t written = 0;
  MendTopic(
      task, Limits::For(options_.state.memory_bytes),
      RowEncoder(options_.shape, options_.output.ResolvedFormat()),
      [&](RecordVisitor visit) { reader.ReadRecords(target.name, visit); },
      [&](const std::vector<RowBlock>& rows) {
        const size_t count = CountRows(rows);
        task.parts().lanes.Deal(rows.size(), count,
                                [&](size_t /*lane*/, size_t i) { writer_->Write(rows[i]); });
        written += count;
        return true;
      });
  return written;
}

}  // namespace tiermix
