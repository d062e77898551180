#include "ingest/inbox.h"

#include "ingest/topic_reader.h"

namespace tiermix {
namespace {

class TopicInbox final : public Inbox {
 public:
  // The topic may have more partitions than there are tasks, left from an earlier split.
  TopicInbox(const std::string& topic, const InputContext& context)
      : topic_("parcels", topic, {context.shape.share.task, UINT32_MAX}, /*until_end=*/false,
               context.buffer_bytes, {}, context) {}

  bool Read(std::vector<std::string_view>& parcels, Duration wait) override {
    constexpr size_t kBatchParcels = 64;
    constexpr size_t kBatchBytes = 500'000;
    topic_.Refresh();
    const bool full = topic_.Fill(polled_, kBatchParcels, kBatchBytes, wait);
    parcels.clear();
    for (const auto& record : polled_.records) parcels.push_back(polled_.Value(record));
    return topic_.Backlogged(full, !parcels.empty());
  }

  void TakeBookmarks(Bookmarks& changes) override { topic_.TakeBookmarks(changes); }
  void AddOffsets(std::vector<TopicOffset>& offsets) const override { topic_.AddOffsets(offsets); }
  TopicEnds ends() const override { return topic_.ends(); }

 private:
  ingest::TopicReader topic_;
  ingest::TopicRecords polled_;
};

}  // namespace

std::unique_ptr<Inbox> OpenInbox(const std::string& topic, const InputContext& context) {
  return std::make_unique<TopicInbox>(topic, context);
}

}  // namespace tiermix
