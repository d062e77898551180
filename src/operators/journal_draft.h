#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/byte_buffer.h"
#include "model/batch.h"
#include "operators/pages.h"
#include "state/held_trade.h"
#include "state/labels.h"
#include "state/seller.h"
#include "tiermix/journal.pb.h"

namespace tiermix {

// The newest. A job of one task writes format 1.
inline constexpr uint32_t kJournalFormat = 2;

// A seller as the journal records it: not what happened, but how it stood afterwards. So the last
// image is all that a rebuild needs, and replaying one twice does no harm.
struct SellerImage {
  Id id;
  Instant time;
  Label level{};
  Placement placement;
};

// The journal entry being written: all that the task has applied since the last one.
class JournalDraft {
 public:
  explicit JournalDraft(const Labels& labels) : labels_(labels) {}

  // Until this is called, nothing is recorded.
  void Enable() { enabled_ = true; }
  bool enabled() const { return enabled_; }

  // Each for the thread that has the lane, or the id's shard.
  void AddTrades(size_t lane, std::span<const Trade> trades);
  void AddSeller(const Seller& seller);
  // A trade with an id is an image too. Replaying it makes its postings, so whatever retention has
  // cut, none is taken back that was never added. If `filed`, the postings follow among the trades.
  void AddTradeImage(const HeldTrade& held, bool filed = false);

  void AddBookmarks(const Bookmarks& changes);

  // The entry's messages, each under 1 MB; the last holds the closing.
  std::vector<std::string> Close(const proto::Closing& closing);

  size_t bytes() const;

 private:
  using Records = PerShard<Pages<200'000>>;

  const Labels& labels_;
  bool enabled_ = false;
  Records trades_;
  Records sellers_;
  Records trade_images_;
  Records filed_trade_images_;
  Bookmarks bookmarks_;
};

// Each reads one record of a JournalPart, and borrows ids from it.

TradeVersion TakeTradeImage(const char*& in);
SellerImage TakeSellerImage(const char*& in, Labels& labels);

}  // namespace tiermix
