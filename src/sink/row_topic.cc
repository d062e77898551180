#include "sink/row_topic.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <vector>

#include "base/arena.h"
#include "base/errors.h"
#include "sink/topics.h"

namespace tiermix {
namespace {

class TopicWriter final : public TableWriter {
 public:
  TopicWriter(const OutputOptions& output, const TableShape& shape,
              const kafka::ClientOptions& client)
      : encoder_(shape, output.ResolvedFormat()),
        reader_(client, kafka::Isolation::kCommitted),
        producer_(WithBatchLimit(client, PrepareRowTopic(reader_.admin(), output.target.name))),
        topic_(producer_.Open(output.target.name)),
        spread_(RowSpread(reader_, output.target.name)) {}

  void Write(const RowBlock& rows) override {
    SendRows(rows, encoder_, producer_, topic_, spread_);
  }
  void Flush() override { producer_.Flush(); }
  void Finish() override { producer_.Flush(); }

 private:
  RowEncoder encoder_;
  TopicReader reader_;
  kafka::Producer producer_;
  kafka::Producer::Topic topic_;
  int32_t spread_;
};

// The largest count that puts each key where it is. A few keys mostly settle it.
int32_t SpreadOfKeys(const TopicReader& reader, const std::string& topic, int32_t partitions) {
  const std::vector<kafka::Watermarks> held = reader.admin().AllWatermarks(topic, partitions);
  std::vector<int32_t> counts;
  for (int32_t count = partitions; count > 0; --count) {
    counts.push_back(count);
    const kafka::Watermarks last = held[static_cast<size_t>(count - 1)];
    if (last.low < last.high) break;
  }
  if (counts.size() <= 1) return partitions;
  reader.ReadAll(topic, [&](const kafka::Event& record) {
    const auto moves = [&](int32_t count) {
      return kafka::PartitionOf(record.key.value_or(""), count) != record.partition;
    };
    // A key that no count explains is another producer's.
    if (record.key && !std::ranges::all_of(counts, moves)) std::erase_if(counts, moves);
    return counts.size() > 1;
  });
  return counts.front();
}

}  // namespace

int32_t RowSpread(const TopicReader& reader, const std::string& topic, int32_t known) {
  const int32_t partitions = reader.admin().Partitions(topic).value_or(0);
  if (partitions == 0) throw Interrupted("The topic {} has just been deleted.", topic);
  const int32_t spread =
      known > 0 && known <= partitions ? known : SpreadOfKeys(reader, topic, partitions);
  if (spread < partitions) {
    spdlog::info(
        "kafka:{} has {} partitions, but its rows stay in the first {}, so that no key moves. To "
        "use them all, stop the job and make the topic anew.",
        topic, partitions, spread);
  }
  return spread;
}

void SendRows(const RowBlock& rows, const RowEncoder& encoder, kafka::Producer& producer,
              kafka::Producer::Topic topic, int32_t spread) {
  constexpr size_t kRowsPerCall = 128;  // They stay in the cache until they are copied.
  Arena text;
  ByteBuffer value;
  std::vector<kafka::Message> messages;
  rows.ForEach([&](const Row& row) {
    char* key = text.Room(Id::kMaxTextBytes);
    char* key_end = row.buyer.PutText(key);
    text.EndAt(key_end);
    const std::string_view id(key, key_end);
    messages.push_back({.key = id, .partition = kafka::PartitionOf(id, spread)});
    if (!row.totals.empty()) {
      value.Clear();
      encoder.Encode(row, value);
      messages.back().value = text.Copy(value.view());
    }
    if (messages.size() < kRowsPerCall) return;
    producer.SendAll(topic, messages);
    messages.clear();
    text.Clear();
  });
  if (!messages.empty()) producer.SendAll(topic, messages);
}

Id BuyerOfKey(std::string_view key, Arena& arena) {
  return key.empty() || key.size() > Id::kMaxTextBytes ? Id() : Id::FromText(key, arena);
}

std::unique_ptr<TableWriter> OpenTopicWriter(const OutputOptions& output, const TableShape& shape,
                                             const kafka::ClientOptions& client) {
  return std::make_unique<TopicWriter>(output, shape, client);
}

}  // namespace tiermix
