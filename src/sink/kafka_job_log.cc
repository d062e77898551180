#include "sink/kafka_job_log.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <thread>
#include <utility>

#include "base/errors.h"
#include "base/workers.h"
#include "kafka/transactional_producer.h"
#include "sink/dead_letter.h"
#include "sink/row_topic.h"
#include "sink/topic_reader.h"
#include "sink/topics.h"

namespace tiermix {
namespace {

class KafkaJournalReader final : public JournalReader {
 public:
  KafkaJournalReader(const kafka::ClientOptions& client, const std::string& job_name, uint32_t task,
                     kafka::Isolation isolation)
      : topic_(JournalTopic(job_name)),
        partition_(static_cast<int32_t>(task)),
        reader_(client, isolation) {}
  KafkaJournalReader(const kafka::Admin& admin, const std::string& job_name)
      : topic_(JournalTopic(job_name)), reader_(admin) {}

  Extent JournalExtent() override {
    const kafka::Watermarks marks = reader_.admin().WatermarksOf(topic_, partition_);
    return {marks.low, marks.high};
  }

  void ReadJournal(int64_t offset, absl::FunctionRef<bool(const JournalMessage&)> visit) override {
    const auto [begin, end] = JournalExtent();
    if (offset < begin || offset > end) {
      throw Failure(
          "The journal kafka:{} runs from offset {} to {}, so it cannot be read from {}. Restore a "
          "snapshot that it reaches, or start with an empty state folder.",
          topic_, begin, end, offset);
    }
    if (offset == end) return;
    // Kept for the next read, unless this one throws.
    auto consumer = consumer_
                        ? std::move(consumer_)
                        : std::make_unique<kafka::Consumer>(reader_.admin().options(), topic_);
    reader_.ReadPartition(
        *consumer, topic_, partition_, {offset, end}, [&](const kafka::Event& record) {
          return visit({record.offset, record.time.value_or(Instant()), record.value.value_or("")});
        });
    consumer_ = std::move(consumer);
  }

  const TopicReader& reader() const { return reader_; }
  // Even an idle client costs a tenth of a percent of a core.
  void Disconnect() { consumer_.reset(); }

 private:
  std::string topic_;
  int32_t partition_ = 0;
  TopicReader reader_;
  std::unique_ptr<kafka::Consumer> consumer_;
};

class KafkaJobLog final : public JobLog {
 public:
  explicit KafkaJobLog(JobLogOptions options)
      : options_(std::move(options)),
        journal_name_(JournalTopic(options_.name)),
        encoder_(options_.shape, options_.output.ResolvedFormat()),
        workers_(options_.threads),
        // A commit returns before its markers are written, so the stable end may lag behind it.
        journal_reader_(options_.client, options_.name, share().task,
                        kafka::Isolation::kUncommitted) {}

  // Returns false if stopped first.
  bool Acquire(const std::stop_token& stop) {
    const size_t batch_bytes = PrepareTopics();
    ConfirmSeat();
    producer_.emplace(WithBatchLimit(options_.client, batch_bytes),
                      fmt::format("{}-{}", options_.name, share().task), options_.buffer_bytes,
                      options_.seat_lost);
    rows_ = producer_->Open(options_.output.target.name);
    journal_ = producer_->Open(journal_name_);
    if (!share().whole()) shuffle_ = producer_->Open(ShuffleTopic(options_.name));
    if (HasDeadLetterTopic()) dead_letters_ = producer_->Open(options_.output.dead_letter.name);
    return producer_->Fence(stop);
  }

  Receipt Commit(const Transaction& transaction) override {
    CheckHeld();
    if (spread_ == 0) SpreadRows(0);
    journal_reader_.Disconnect();
    producer_->Begin();

    const size_t rows = CountRows(transaction.rows);
    const std::span journal(transaction.journal);
    for (const std::string& message : journal.first(journal.size() - 1)) {
      producer_->Send(journal_, JournalRecord(message));
    }
    if (HasDeadLetterTopic()) SendDeadLetters(transaction.dead_letters);
    workers_.ForEach(transaction.rows.size(), rows, [&](size_t i) {
      SendRows(transaction.rows[i], encoder_, *producer_, rows_, spread_);
    });
    for (const Parcel& parcel : transaction.parcels) {
      producer_->Send(shuffle_,
                      {.value = parcel.bytes, .partition = static_cast<int32_t>(parcel.task)});
    }
    producer_->SendOffsets(options_.name, transaction.offsets);
    producer_->Flush();

    const auto last = producer_->Deliver(journal_, JournalRecord(journal.back()));
    producer_->Commit();
    return {last.offset + 1, last.broker_time};
  }

  Extent JournalExtent() override { return journal_reader_.JournalExtent(); }

  void ReadJournal(int64_t offset, absl::FunctionRef<bool(const JournalMessage&)> visit) override {
    journal_reader_.ReadJournal(offset, visit);
  }

  void ReadOutput(RecordVisitor visit) override {
    reader().ReadRecords(options_.output.target.name, visit);
  }

  // Offsets do not tell: an aborted transaction uses some up.
  bool OutputIsEmpty() override {
    bool empty = true;
    Arena arena;
    reader().ReadAll(options_.output.target.name, [&](const kafka::Event& record) {
      arena.Clear();
      return empty = !share().Has(BuyerOfKey(record.key.value_or(""), arena));
    });
    return empty;
  }

  int32_t SpreadRows(int32_t partitions) override {
    spread_ = RowSpread(reader(), options_.output.target.name, partitions);
    return spread_;
  }

  void CheckHeld() override {
    if (options_.seat_lost.stop_requested()) throw NoLongerHeld();
  }

 private:
  Share share() const { return options_.shape.share; }
  const TopicReader& reader() const { return journal_reader_.reader(); }

  Interrupted NoLongerHeld() const {
    return Interrupted("This process no longer holds the task of {:?}.", options_.name);
  }

  kafka::Message JournalRecord(std::string_view bytes) const {
    return {.value = bytes, .partition = static_cast<int32_t>(share().task)};
  }

  bool HasDeadLetterTopic() const {
    return options_.output.dead_letter.kind == Destination::Kind::kTopic;
  }

  // Returns the size of batch that all of them accept.
  size_t PrepareTopics() {
    const OutputOptions& output = options_.output;

    const kafka::Admin& admin = reader().admin();
    const int days = options_.shape.window_days;
    size_t bytes = PrepareJournalTopic(admin, journal_name_, options_.shape);
    bytes = std::min(bytes, PrepareRowTopic(admin, output.target.name));
    if (!share().whole()) {
      bytes =
          std::min(bytes, PrepareShuffleTopic(admin, ShuffleTopic(options_.name), options_.shape));
    }
    if (HasDeadLetterTopic()) {
      dead_letter_bytes_ = PrepareDeadLetterTopic(admin, output.dead_letter.name, days);
    }
    return std::min(bytes, dead_letter_bytes_);
  }

  // A process that has just woken may not know yet that it has lost its seat, and would fence the
  // task's new holder.
  void ConfirmSeat() {
    const auto members = reader().admin().MembersOf(options_.name);
    if (members &&
        std::ranges::count(*members, options_.seat_id, &kafka::GroupMember::instance_id) == 0) {
      throw NoLongerHeld();
    }
    CheckHeld();
  }

  // The key is there for a topic that someone has made compacted, which refuses records without.
  void SendDeadLetters(const std::vector<Rejected>& letters) {
    constexpr size_t kFramingBytes = 64;
    const size_t limit = std::min(dead_letter_bytes_, producer_->max_record_bytes());
    for (const Rejected& letter : letters) {
      if (letter.repeated) continue;
      const std::string_view key = std::string_view(letter.position).substr(0, limit / 4);
      const size_t room = limit - std::min(limit, key.size() + kFramingBytes);
      producer_->Send(dead_letters_, {.key = key, .value = EncodeDeadLetter(letter, room)});
    }
  }

  JobLogOptions options_;
  std::string journal_name_;
  RowEncoder encoder_;
  Workers workers_;
  KafkaJournalReader journal_reader_;
  size_t dead_letter_bytes_ = SIZE_MAX;
  int32_t spread_ = 0;

  std::optional<kafka::TransactionalProducer> producer_;
  kafka::Producer::Topic rows_ = nullptr;
  kafka::Producer::Topic journal_ = nullptr;
  kafka::Producer::Topic shuffle_ = nullptr;
  kafka::Producer::Topic dead_letters_ = nullptr;
};

}  // namespace

std::unique_ptr<JobLog> AcquireJobLog(const JobLogOptions& options, const std::stop_token& stop) {
  auto log = std::make_unique<KafkaJobLog>(options);
  return log->Acquire(stop) ? std::move(log) : nullptr;
}

std::unique_ptr<JournalReader> FindLeadJournal(const kafka::Admin& admin,
                                               const std::string& job_name) {
  if (!admin.Exists(JournalTopic(job_name))) return nullptr;
  return std::make_unique<KafkaJournalReader>(admin, job_name);
}

std::unique_ptr<JournalReader> OpenJournalReader(const kafka::ClientOptions& client,
                                                 const std::string& job_name, uint32_t task) {
  auto journal =
      std::make_unique<KafkaJournalReader>(client, job_name, task, kafka::Isolation::kCommitted);
  if (journal->reader().admin().Exists(JournalTopic(job_name))) return journal;
  throw Failure(
      "There is no topic {} at {:?}, so the job has no journal. Check name and --brokers.",
      JournalTopic(job_name), client.brokers);
}

}  // namespace tiermix
