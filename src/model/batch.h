#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/arena.h"
#include "base/clock.h"
#include "model/day.h"
#include "model/id.h"
#include "model/sums.h"

namespace tiermix {

// One trade, or several of one buyer, seller and day folded together. A trade that is taken back
// has its sums and its records negated, so where records add up to 0, so do the sums.
struct Trade {
  Id buyer;
  Id seller;  // May be null.
  Sums sums;
  Day day{};
  int32_t records = 1;
};

struct SellerRecord {
  Id seller;
  std::string_view level;  // Trimmed, up to Levels::kMaxLabelBytes. Empty if null or deleted.
  std::optional<Instant> time;
  // Set if the record leaves its level out: which of Chunk::provisional to send should none be
  // held.
  std::optional<uint32_t> letter;
  Id level_from;  // Then, whose held level stands: its own, or that of its key before a change.
};

// A record that could not be read, on its way to the dead letters.
struct Rejected {
  std::string stream;    // "trades" or "sellers".
  std::string position;  // "t.csv:3", or "kafka:trades[2]@1041".
  std::string reason;    // One of a few fixed words, such as "bad_time".
  std::string message;   // The cause and the way forward.
  std::string key;       // The Kafka key, if any.
  std::string bytes;
  bool repeated = false;  // An earlier run sent it to the dead letters already.
  bool shared = false;    // Several tasks may reject it. See operators/shared_letters.h.
};

// What one record says of a trade that has an id. The trade is its latest version.
struct TradeVersion {
  // A bit for each part of a trade, and above them one for each field of trades.where.
  using Parts = uint32_t;
  static constexpr Parts kBuyer = 1, kSeller = 2, kDay = 4, kCount = 8, kAmount = 16;
  static constexpr Parts kCut = 32;  // Its time against trades.from, trades.until and --as-of.
  static constexpr size_t kMaxFilters = 16;
  static constexpr Parts Filter(size_t index) { return Parts{64} << index; }

  // In a job of several tasks a changed key is three steps, each with the other key as `former_id`.
  // See operators/key_changes.h.
  enum class Step : uint8_t { kWhole, kLend, kAwait, kLoan };

  Id id;
  Id former_id;  // If the key changed: that trade is deleted, and lends the parts that are kept.
  Trade trade;
  Parts kept = 0;  // Left out by the record, so the held version's stand.
  // Of kCut and the filters. While any fails, the trade is held but not counted, and its day (the
  // machine's, if it has no time yet) does not move the event clock.
  Parts failed = 0;
  // Which of Chunk::provisional to send, in place of this version, should none be held. Without
  // one, `trade` has defaults for the parts that are kept: the table may have no such columns.
  std::optional<uint32_t> letter;
  bool deleted = false;
  Step step = Step::kWhole;

  bool changes_key() const { return step == Step::kWhole && !former_id.null() && former_id != id; }
};

// What one thread decoded from one stretch of input. Ids and levels borrow from `arena`.
struct Chunk {
  std::vector<Trade> trades;
  std::vector<TradeVersion> versions;  // In log order. In place of `trades`, where those have ids.
  std::vector<SellerRecord> sellers;
  std::vector<Rejected> rejected;
  // For records that are good only if something is held. The rows of one record share a letter,
  // which is sent once.
  std::vector<Rejected> provisional;
  Arena arena;
  bool relayed = false;  // Another task read it from the sources.

  void Clear() {
    relayed = false;
    trades.clear();
    versions.clear();
    sellers.clear();
    rejected.clear();
    provisional.clear();
    arena.Clear();
  }
};

// Chunks in input order. Reused, so that a steady run allocates nothing.
using Batch = std::vector<Chunk>;

inline bool HasRecords(const Batch& batch) {
  return std::ranges::any_of(batch, [](const Chunk& chunk) {
    return !chunk.trades.empty() || !chunk.versions.empty() || !chunk.sellers.empty() ||
           !chunk.rejected.empty();
  });
}

// Where the sources stand: topic positions and the ledger of files read. Keys and values are the
// sources' own; they are stored and journaled together with the records that they account for.
// Among changes, an empty value deletes its key.
using Bookmarks = std::map<std::string, std::string>;

// A message for another task of the job.
struct Parcel {
  uint32_t task = 0;
  std::string bytes;
};

// The next offset to read in a partition.
struct TopicOffset {
  std::string topic;
  int32_t partition = 0;
  int64_t offset = 0;
};

}  // namespace tiermix
