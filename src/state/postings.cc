#include "state/postings.h"

#include "state/key.h"

namespace tiermix {
namespace {

void ReadStored(Store::Cursor& cursor, Day day, Stretch stretch,
                absl::FunctionRef<void(const Trade&)> visit) {
  Trade trade{.day = day};
  bool more = cursor.Seek(Key().Add(day).AddHash(SellerAt(stretch.first)).view());
  while (more && Key::ReadDay(cursor.key()) == day) {
    const std::string_view rest = cursor.key().substr(Key::kDayBytes);
    if (Key::ReadHash(rest) > SellerAt(stretch.last)) return;
    trade.seller = Key::ReadId(rest);

    // Jump over the slices of a split seller that lie outside the stretch.
    const bool sliced = rest.size() > Key::kHashBytes + trade.seller.encoding().size();
    const auto slice = static_cast<uint8_t>(rest.back());
    const HashRange buyers = stretch.BuyersOf(trade.seller.hash());
    const uint8_t first_slice = SliceOf(ShardOf(buyers.first));
    if (sliced && (slice < first_slice || slice > SliceOf(ShardOf(buyers.last)))) {
      const uint8_t next = slice < first_slice ? first_slice : UINT8_MAX;
      more = cursor.Seek(Key().Add(day).Add(trade.seller).AddSlice(next).view());
      continue;
    }

    const std::string_view list = cursor.value();
    for (const char* in = list.begin(); in != list.end();) {
      TakePosting(in, trade);
      if (stretch.Contains(PositionOf(trade))) visit(trade);
    }
    more = cursor.Next();
  }
}

}  // namespace

void Postings::Read(std::span<const Query> queries, std::span<const Day> days,
                    absl::FunctionRef<void(size_t, const Trade&)> visit) const {
  if (queries.empty() || days.empty()) return;
  for (const PostingBuffer* buffer : {&std::as_const(*active_), frozen_.get()}) {
    if (buffer == nullptr || buffer->oldest_day() > days.back()) continue;
    for (size_t i = 0; i < queries.size(); ++i) {
      buffer->Read(queries[i].stretch, [&](const Trade& trade) {
        // As in the store, or a trade taken back could be read without its other half.
        if (!queries[i].days.MayHave(trade.day)) return;
        if (trade.day >= days.front() && trade.day <= days.back()) visit(i, trade);
      });
    }
  }

  if (store_->Empty(Space::kPostings)) return;
  Store::Cursor cursor(*store_, Space::kPostings);
  for (const Day day : days) {
    for (size_t i = 0; i < queries.size(); ++i) {
      if (!queries[i].days.MayHave(day)) continue;
      ReadStored(cursor, day, queries[i].stretch, [&](const Trade& trade) { visit(i, trade); });
    }
  }
}

std::shared_ptr<PostingBuffer> Postings::Freeze() {
  std::shared_ptr buffer = std::exchange(active_, std::make_unique<PostingBuffer>());
  frozen_ = buffer;
  return buffer;
}

}  // namespace tiermix
