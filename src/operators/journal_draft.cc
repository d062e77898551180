#include "operators/journal_draft.h"

#include "operators/journal_seal.h"
#include "operators/packed_records.h"

namespace tiermix {
namespace {

constexpr size_t kMessageBytes = 800'000;

// A packed seller is its id, a byte of these, its level, and then each part that it has.
enum Part : uint8_t { kTime = 1, kSweep = 2 };

Label TakeLabel(const char*& in, Labels& labels) { return labels.Intern(TakeText(in)); }

// Fills messages in turn.
class Messages {
 public:
  Messages(uint32_t format, uint64_t epoch) : format_(format), epoch_(epoch) {}

  proto::JournalPart& WithRoomFor(size_t bytes) {
    if (bytes_ != 0 && bytes_ + bytes > kMessageBytes) Cut();
    bytes_ += bytes;
    return part_;
  }

  std::vector<std::string> Finish() {
    Cut();
    return std::move(messages_);
  }

 private:
  void Cut() {
    part_.set_format(format_);
    part_.set_epoch(epoch_);
    part_.SerializeToString(&unsealed_);
    messages_.push_back(Sealed(unsealed_));
    part_.Clear();
    bytes_ = 0;
  }

  uint32_t format_;
  uint64_t epoch_;
  proto::JournalPart part_;
  size_t bytes_ = 0;
  std::string unsealed_;
  std::vector<std::string> messages_;
};

}  // namespace

void JournalDraft::AddTrades(size_t lane, std::span<const Trade> trades) {
  if (!enabled_) return;
  for (const Trade& trade : trades) PutTrade(trade, trades_[lane].WithRoom());
}

void JournalDraft::AddTradeImage(const HeldTrade& held, bool filed) {
  if (!enabled_) return;
  ByteBuffer& page =
      (filed ? filed_trade_images_ : trade_images_)[ShardOf(held.id.hash())].WithRoom();
  // No version is of day 0, so that byte alone is a deletion.
  const std::string_view packed = held.empty() ? std::string_view("\0", 1) : held.packed();
  page.EndAt(held.id.Put(page.Room(Id::kMaxEncodedBytes)));
  page.Append(packed);
}

TradeVersion TakeTradeImage(const char*& in) {
  const Id id = Id::Take(in);
  if (*in == 0) {
    ++in;
    return {.id = id, .deleted = true};
  }
  const LatestVersion version = LatestVersion::Take(in);
  return {.id = id, .trade = version.trade, .failed = version.failed};
}

void JournalDraft::AddSeller(const Seller& seller) {
  if (!enabled_) return;

  ByteBuffer& page = sellers_[ShardOf(seller.id.hash())].WithRoom();
  const bool timed = seller.time != Seller::kNoTime;
  char* out = seller.id.Put(page.Room(Id::kMaxEncodedBytes + 1));
  *out++ = static_cast<char>((timed ? kTime : 0) | (seller.settled() ? 0 : kSweep));
  page.EndAt(out);
  PutText(labels_.Text(seller.level), page);
  if (timed)
    page.EndAt(PutSigned(page.Room(kMaxVarintBytes), seller.time.time_since_epoch().count()));
  if (seller.settled()) return;
  PutText(labels_.Text(seller.placement.from), page);
  PutText(labels_.Text(seller.placement.to), page);
  page.EndAt(PutVarint(page.Room(kMaxVarintBytes), seller.placement.cursor));
}

SellerImage TakeSellerImage(const char*& in, Labels& labels) {
  SellerImage image{.id = Id::Take(in), .time = Seller::kNoTime};
  const auto parts = static_cast<uint8_t>(*in++);
  image.level = TakeLabel(in, labels);
  image.placement = Placement::At(image.level);
  if ((parts & kTime) != 0) image.time = Instant(Duration(static_cast<int64_t>(TakeSigned(in))));
  if ((parts & kSweep) != 0) {
    image.placement = {TakeLabel(in, labels), TakeLabel(in, labels),
                       static_cast<IdHash>(TakeVarint(in))};
  }
  return image;
}

void JournalDraft::AddBookmarks(const Bookmarks& changes) {
  if (!enabled_) return;
  for (const auto& [key, value] : changes) bookmarks_[key] = value;
}

std::vector<std::string> JournalDraft::Close(const proto::Closing& closing) {
  constexpr size_t kFieldOverhead = 16;
  Messages messages(closing.settings().tasks() == 0 ? 1 : kJournalFormat,
                    closing.lineage().epoch());
  const auto add = [&](Records& kind, std::string* (proto::JournalPart::*field)()) {
    for (auto& shard : kind) {
      for (ByteBuffer& page : std::exchange(shard.pages, {})) {
        (messages.WithRoomFor(page.size()).*field)()->append(page.view());
        page = {};  // The messages can use its memory, which is cheaper than fresh pages.
      }
    }
  };
  add(sellers_, &proto::JournalPart::mutable_sellers);
  add(trade_images_, &proto::JournalPart::mutable_trade_images);
  add(filed_trade_images_, &proto::JournalPart::mutable_filed_trade_images);
  add(trades_, &proto::JournalPart::mutable_trades);
  for (const auto& [key, value] : std::exchange(bookmarks_, {})) {
    auto* bookmark =
        messages.WithRoomFor(key.size() + value.size() + kFieldOverhead).add_bookmarks();
    bookmark->set_key(key);
    bookmark->set_value(value);
  }
  *messages.WithRoomFor(closing.ByteSizeLong()).mutable_closing() = closing;
  return messages.Finish();
}

size_t JournalDraft::bytes() const {
  size_t bytes = 0;
  for (const auto* kind : {&trades_, &sellers_, &trade_images_, &filed_trade_images_}) {
    for (const auto& shard : *kind) bytes += shard.bytes();
  }
  return bytes;
}

}  // namespace tiermix
