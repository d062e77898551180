#include "state/posting_buffer.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "state/key.h"

namespace tiermix {
namespace {

// What comes before each posting on a chain.
struct [[gnu::packed]] Link {
  PostingBuffer::Chain previous;
  uint16_t day;
};

// What comes before a packed list, besides its seller: two lengths, the day and the hash.
constexpr size_t kPackedHeadBytes = 2 + Key::kDayBytes + Key::kHashBytes;

Link LinkAt(PostingBuffer::Chain chain) {
  Link link{};
  std::memcpy(&link, chain, sizeof(link));
  return link;
}

template <typename Visit>
void Follow(PostingBuffer::Chain chain, const Id& seller, Visit visit) {
  Trade trade{.seller = seller};
  while (chain != nullptr) {
    const Link link = LinkAt(chain);
    __builtin_prefetch(link.previous);
    const char* in = chain + sizeof(link);
    trade.day = Day{link.day};
    TakePosting(in, trade);
    visit(trade);
    chain = link.previous;
  }
}

// A chain's postings lie far apart, so following it waits for memory at each step. Several that are
// walked abreast wait together, and are then in the cache.
constexpr size_t kAbreast = 16;
void Prefetch(std::span<const PostingBuffer::Chain> chains) {
  std::array<PostingBuffer::Chain, kAbreast> places{};
  std::ranges::copy(chains, places.begin());
  for (bool more = true; std::exchange(more, false);) {
    for (PostingBuffer::Chain& place : places) {
      if (place == nullptr) continue;
      place = LinkAt(place).previous;
      __builtin_prefetch(place);
      more = true;
    }
  }
}

// Turns chains into one stored list for each day. Chains must come in key order.
class ChainPacker {
 public:
  explicit ChainPacker(Day first_day) : first_day_(first_day) {}

  void Add(const Id& seller, uint8_t slice, PostingBuffer::Chain chain) {
    trades_.clear();
    order_.clear();
    Follow(chain, seller, [&](const Trade& trade) {
      if (trade.day < first_day_) return;
      // Part of the buyer's hash is enough to bring its postings together.
      const auto day = static_cast<uint64_t>(trade.day - first_day_);
      order_.push_back(day << 48 | uint64_t{trade.buyer.hash() & 0xffff} << 32 | trades_.size());
      trades_.push_back(trade);
    });
    std::ranges::sort(order_);

    for (size_t i = 0; i < order_.size(); ++i) {
      const Trade& trade = Nth(i);
      const bool day_goes_on = i + 1 < order_.size() && Nth(i + 1).day == trade.day;
      if (day_goes_on && Nth(i + 1).buyer == trade.buyer) {
        Nth(i + 1).sums += trade.sums;
        Nth(i + 1).records += trade.records;
        continue;
      }
      list_.EndAt(PutPosting(list_.Room(kMaxPostingBytes), trade));
      if (day_goes_on) continue;
      Key key;
      key.Add(trade.day).Add(seller);
      if (slice != kColdSlice) key.AddSlice(slice);
      RunFor(trade.day).Add({Write::kMerge, key.view(), list_.view()});
      list_.Clear();
    }
  }

  std::map<Day, Run> Finish() {
    std::map<Day, Run> days;
    for (int age = 0; Run & run : runs_) {
      if (run.bytes() != 0) days[first_day_ + age] = std::move(run);
      ++age;
    }
    return days;
  }

 private:
  Trade& Nth(size_t i) { return trades_[static_cast<uint32_t>(order_[i])]; }

  Run& RunFor(Day day) {
    const auto index = static_cast<size_t>(day - first_day_);
    if (index >= runs_.size()) runs_.resize(index + 1);
    return runs_[index];
  }

  Day first_day_;
  std::vector<Run> runs_;
  std::vector<Trade> trades_;
  std::vector<uint64_t> order_;
  ByteBuffer list_;
};

}  // namespace

void PostingBuffer::Shard::Push(Chain& chain, const Trade& trade, Arena& postings) {
  const Link link{chain, static_cast<uint16_t>(Number(trade.day))};
  char* node = postings.Room(sizeof(link) + kMaxPostingBytes);
  std::memcpy(node, &link, sizeof(link));
  postings.EndAt(PutPosting(node + sizeof(link), trade));
  chain = node;
  oldest_day = std::min(oldest_day, trade.day);
}

void PostingBuffer::FileCold(size_t shard, std::span<const Trade* const> trades) {
  Shard& own = shards_[shard];
  own.sellers.FindOrAdd(
      trades.size(), [&](size_t i) -> const Id& { return trades[i]->seller; }, own.located);
  for (size_t i = 0; i < trades.size(); ++i) {
    own.Push(own.located[i]->cold, *trades[i], own.cold);
    const size_t key_bytes = kPackedHeadBytes + trades[i]->seller.encoding().size();
    own.growth_bytes += std::max(key_bytes, sizeof(Link)) - sizeof(Link);
  }
}

PostingBuffer::Slices& PostingBuffer::SlicesOf(size_t shard, const Id& seller) {
  Chains& chains = shards_[shard].sellers.FindOrAdd(seller);
  if (!chains.slices) {
    chains.slices = std::make_unique<Slices>();
    ++shards_[shard].split_sellers;
  }
  return *chains.slices;
}

void PostingBuffer::Read(Stretch stretch, absl::FunctionRef<void(const Trade&)> visit) const {
  const auto visit_inside = [&](const Trade& trade) {
    if (stretch.Contains(PositionOf(trade))) visit(trade);
  };
  std::array<Chain, kAbreast> gathered{};
  std::array<const Id*, kAbreast> owners{};
  size_t count = 0;
  const auto read_gathered = [&] {
    Prefetch(std::span(gathered).first(count));
    for (size_t i = 0; i < count; ++i) Follow(gathered[i], *owners[i], visit_inside);
    count = 0;
  };
  const auto gather = [&](Chain chain, const Id& seller) {
    __builtin_prefetch(chain);
    gathered[count] = chain;
    owners[count] = &seller;
    if (++count == kAbreast) read_gathered();
  };
  const auto read_seller = [&](const Chains& chains) {
    gather(chains.cold, chains.id);
    if (!chains.slices) return;
    const HashRange buyers = stretch.BuyersOf(chains.id.hash());
    for (size_t slice = ShardOf(buyers.first); slice <= ShardOf(buyers.last); ++slice) {
      gather((*chains.slices)[slice], chains.id);
    }
  };
  const HashRange sellers{SellerAt(stretch.first), SellerAt(stretch.last)};
  for (size_t shard = ShardOf(sellers.first); shard <= ShardOf(sellers.last); ++shard) {
    const HashRange whole = HashRange::Shard(shard);
    shards_[shard].sellers.ForEachIn(
        {std::max(sellers.first, whole.first), std::min(sellers.last, whole.last)}, read_seller);
  }
  read_gathered();
}

std::map<Day, Run> PostingBuffer::Pack(size_t shard, Day first_day) const {
  std::vector<const Chains*> sellers;
  sellers.reserve(shards_[shard].sellers.size());
  shards_[shard].sellers.ForEachIn(HashRange::Shard(shard),
                                   [&](const Chains& chains) { sellers.push_back(&chains); });
  std::ranges::sort(sellers, [](const Chains* a, const Chains* b) { return a->id < b->id; });

  shards_[shard].cold.Prefetch();
  constexpr size_t kLookAhead = 8;
  ChainPacker packer(first_day);
  for (size_t i = 0; i < sellers.size(); ++i) {
    if (i + kLookAhead < sellers.size()) {
      __builtin_prefetch(sellers[i + kLookAhead]->cold);
      __builtin_prefetch(sellers[i + kLookAhead]->id.encoding().data());
    }
    const Chains& chains = *sellers[i];
    packer.Add(chains.id, kColdSlice, chains.cold);
    for (size_t slice = 0; chains.slices && slice < kShards; ++slice) {
      if (slice % kAbreast == 0) Prefetch(std::span(*chains.slices).subspan(slice, kAbreast));
      packer.Add(chains.id, SliceOf(slice), (*chains.slices)[slice]);
    }
  }
  return packer.Finish();
}

void PostingBuffer::DropCold(size_t shard) {
  shards_[shard].sellers = {};
  shards_[shard].cold = {};
}

Day PostingBuffer::oldest_day() const {
  return std::ranges::min_element(shards_, {}, &Shard::oldest_day)->oldest_day;
}

size_t PostingBuffer::bytes() const {
  size_t bytes = sliced_bytes();
  for (const Shard& shard : shards_) {
    bytes += shard.sellers.bytes() + shard.cold.bytes() + shard.split_sellers * sizeof(Slices);
  }
  return bytes;
}

size_t PostingBuffer::growth_bytes() const {
  size_t bytes = 0;
  for (const Shard& shard : shards_) bytes += shard.growth_bytes;
  return bytes;
}

size_t PostingBuffer::sliced_bytes() const {
  size_t bytes = 0;
  for (const Shard& shard : shards_) bytes += shard.sliced.bytes();
  return bytes;
}

}  // namespace tiermix
