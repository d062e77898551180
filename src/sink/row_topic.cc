#include "sink/row_topic.h"

#include <vector>

#include "base/arena.h"
#include "sink/topics.h"

namespace tiermix {
namespace {

class TopicWriter final : public TableWriter {
 public:
  TopicWriter(const OutputOptions& output, const TableShape& shape,
              const kafka::ClientOptions& client)
      : encoder_(shape, output.ResolvedFormat()),
        producer_(
            WithBatchLimit(client, PrepareRowTopic(kafka::Admin(client), output.target.name))),
        topic_(producer_.Open(output.target.name)) {}

  void Write(const RowBlock& rows) override { SendRows(rows, encoder_, producer_, topic_); }
  void Flush() override { producer_.Flush(); }
  void Finish() override { producer_.Flush(); }

 private:
  RowEncoder encoder_;
  kafka::Producer producer_;
  kafka::Producer::Topic topic_;
};

}  // namespace

void SendRows(const RowBlock& rows, const RowEncoder& encoder, kafka::Producer& producer,
              kafka::Producer::Topic topic) {
  constexpr size_t kRowsPerCall = 128;  // They stay in the cache until they are copied.
  Arena text;
  ByteBuffer value;
  std::vector<kafka::Message> messages;
  rows.ForEach([&](const Row& row) {
    char* key = text.Room(Id::kMaxTextBytes);
    char* key_end = row.buyer.PutText(key);
    text.EndAt(key_end);
    messages.push_back({.key = std::string_view(key, key_end)});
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
