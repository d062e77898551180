#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "engine/simulated_world.h"
#include "operators/journal_draft.h"
#include "operators/packed_records.h"
#include "operators/settings.h"
#include "state/posting.h"

namespace tiermix::testing {

// Says what a reader must see after each commit: every trade read so far counted once, and all of a
// buyer's trades with one seller under one level, which is that seller's or one it is leaving.
//
// The input says which trades there are. The journal is trusted only for what the input cannot say:
// how far reading, sweeps and expiry have got, and which expiring trades had come in time.
class CommitChecker {
 public:
  explicit CommitChecker(const World& world) : world_(world) {}

  // Returns what is wrong, if anything.
  std::string Check(const Transaction& transaction) {
    proto::JournalPart part;
    for (const std::string& message : transaction.journal) {
      part.ParseFromString(message);
      Read(part, epochs_[part.epoch()]);
    }
    const proto::Closing& closing = part.closing();
    if (closing.copying() || closing.lineage().audit_due()) return "";
    Epoch& epoch = epochs_[part.epoch()];
    CatchUp(epoch);
    for (const auto& [seller, label] : epoch.levels) {
      if (labels_.Text(epoch.images[seller].level) != label) return seller + " has the wrong level";
    }
    return FirstDifference(Expected(closing, epoch), world_.output);
  }

 private:
  struct Known {
    Cells* row;
    const SellerImage* seller;
    Position position;
    Day day;
    Sums sums;
  };

  struct Epoch {
    std::array<size_t, 2> read{};
    std::array<size_t, 2> seen{};
    std::map<std::string, SellerImage> images;
    std::vector<Known> journaled;
    std::map<std::string, Known> journaled_ids;  // Those that count.
    std::vector<Known> sent;
    std::map<std::string, Known> sent_ids;
    NaiveModel model;
    std::map<std::string, std::string> levels;
  };

  Known Note(const Trade& trade, Epoch& epoch) {
    return {&rows_[trade.buyer.ToString()], &epoch.images[trade.seller.ToString()],
            PositionOf(trade), trade.day, trade.sums};
  }

  Known Note(const Event& event, Epoch& epoch) {
    Chunk chunk;
    event.AddTo(chunk);
    return Note(event.id.empty() ? chunk.trades[0] : chunk.versions[0].trade, epoch);
  }

  void Read(const proto::JournalPart& part, Epoch& epoch) {
    for (const auto& bookmark : part.bookmarks()) {
      epoch.read[std::stoul(bookmark.key())] = std::stoul(bookmark.value());
    }
    const std::string_view sellers = part.sellers();
    for (const char* in = sellers.begin(); in != sellers.end();) {
      const SellerImage image = TakeSellerImage(in, labels_);
      epoch.images[image.id.ToString()] = image;
    }
    ReadImages(part.filed_trade_images(), /*filed=*/true, epoch);
    ReadImages(part.trade_images(), /*filed=*/false, epoch);
    const std::string_view trades = part.trades();
    for (const char* in = trades.begin(); in != trades.end();) {
      epoch.journaled.push_back(Note(TakeTrade(in), epoch));
    }
  }

  void ReadImages(std::string_view images, bool filed, Epoch& epoch) {
    for (const char* in = images.begin(); in != images.end();) {
      const TradeVersion image = TakeTradeImage(in);
      epoch.journaled_ids.erase(image.id.ToString());
      if (image.deleted || image.failed != 0) continue;
      Known trade = Note(image.trade, epoch);
      epoch.journaled_ids[image.id.ToString()] = trade;
      trade.sums = -trade.sums;
      if (filed) epoch.journaled.push_back(trade);  // It is among the trades as well.
    }
  }

  void CatchUp(Epoch& epoch) {
    for (; epoch.seen[0] < epoch.read[0]; ++epoch.seen[0]) {
      const Event& rating = world_.topics[0][epoch.seen[0]];
      epoch.model.Apply(rating);
      epoch.levels[rating.seller] = epoch.model.LevelOf(rating.seller);
    }
    for (; epoch.seen[1] < epoch.read[1]; ++epoch.seen[1]) {
      const Event& event = world_.topics[1][epoch.seen[1]];
      if (event.buyer.empty()) continue;
      if (event.id.empty()) {
        epoch.sent.push_back(Note(event, epoch));
        continue;
      }
      epoch.model.Apply(event);
      for (const std::string& id : {event.former_id, event.id}) {
        epoch.sent_ids.erase(id);
        const Event* latest = epoch.model.Latest(id);
        if (latest != nullptr && latest->failed == 0) epoch.sent_ids[id] = Note(*latest, epoch);
      }
    }
  }

  Table Expected(const proto::Closing& closing, const Epoch& epoch) {
    const Levels levels = ToShape(closing.settings()).levels;
    std::vector<Bucket> buckets;
    while (buckets.size() < labels_.size()) {
      buckets.push_back(levels.Match(labels_.Text(static_cast<Label>(buckets.size()))));
    }
    for (auto& [buyer, cells] : rows_) cells.clear();
    const auto count = [&](const Known& trade) {
      const Label label = trade.seller->placement.For(BuyerAt(trade.position));
      (*trade.row)[buckets[static_cast<size_t>(label)]] += trade.sums;
    };
    const proto::Window& window = closing.window();
    const auto count_if_inside = [&](const Known& trade) {
      if (Number(trade.day) >= window.first_day()) count(trade);
    };
    const auto count_if_expiring = [&](const Known& trade) {
      const int day = Number(trade.day);
      const int expired_before = trade.position < window.expiry_cursor() ? window.expiring_before()
                                                                         : window.expired_before();
      if (day < window.first_day() && day >= expired_before) count(trade);
    };
    std::ranges::for_each(epoch.sent, count_if_inside);
    std::ranges::for_each(epoch.journaled, count_if_expiring);
    for (const auto& [id, trade] : epoch.sent_ids) count_if_inside(trade);
    for (const auto& [id, trade] : epoch.journaled_ids) count_if_expiring(trade);
    Table table = rows_;
    DropZeros(table);
    return table;
  }

  const World& world_;
  Labels labels_{Levels()};
  Table rows_;
  std::map<uint64_t, Epoch> epochs_;
};

}  // namespace tiermix::testing
