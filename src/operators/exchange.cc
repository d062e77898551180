#include "operators/exchange.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "operators/journal_seal.h"
#include "operators/packed_records.h"

namespace tiermix {
namespace {

using Step = TradeVersion::Step;

SellerRecord TakeSeller(const char*& in) {
  SellerRecord seller{.seller = Id::Take(in), .level = TakeText(in)};
  if (*in++ != 0) seller.time = Instant(Duration(static_cast<int64_t>(TakeSigned(in))));
  return seller;
}

void TakeRecords(const proto::Parcel& parcel, Chunk& chunk) {
  const auto take_all = [](std::string_view packed, auto take) {
    for (const char* in = packed.begin(); in != packed.end();) take(in);
  };
  take_all(parcel.sellers(), [&](const char*& in) { chunk.sellers.push_back(TakeSeller(in)); });
  take_all(parcel.versions(), [&](const char*& in) { TakeVersion(in, chunk); });
  take_all(parcel.trades(), [&](const char*& in) { chunk.trades.push_back(TakeTrade(in)); });
  take_all(parcel.letters(),
           [&](const char*& in) { chunk.rejected.push_back(TakeLetter(in, /*shared=*/true)); });
  chunk.relayed = true;
}

}  // namespace

Exchange::Exchange(Share share, const Lanes& lanes, Window& window, const proto::Progress& progress)
    : share_(share),
      lanes_(lanes),
      window_(window),
      progress_(progress),
      outboxes_(share.whole() ? 0 : share.tasks) {
  for (Outbox& outbox : outboxes_) outbox.trades.resize(lanes.size());
}

void Exchange::SendTrades(size_t lane, std::vector<Trade>& trades) {
  if (share_.whole()) return;
  std::erase_if(trades, [&](const Trade& trade) {
    const uint32_t task = share_.TaskOf(trade.buyer);
    if (task != share_.task) PutTrade(trade, outboxes_[task].trades[lane].WithRoom());
    return task != share_.task;
  });
}

void Exchange::SendSigned(Batch& batch) {
  std::optional<uint32_t> minus_for;  // The task that the trade before was taken back from.
  for (Chunk& chunk : batch) {
    std::erase_if(chunk.trades, [&](const Trade& trade) {
      const uint32_t task = share_.TaskOf(trade.buyer);
      const bool paired = trade.records > 0 && minus_for == task;
      minus_for = trade.records < 0 ? std::optional(task) : std::nullopt;
      if (task == share_.task) return false;
      Records& records = outboxes_[task].signed_trades;
      PutTrade(trade, paired ? records.pages.back() : records.WithRoom());
      return true;
    });
  }
}

void Exchange::SendVersions(Batch& batch) {
  if (share_.whole()) return;
  for (Outbox& outbox : outboxes_) outbox.last_letter = nullptr;
  for (Chunk& chunk : batch) {
    if (chunk.relayed) continue;
    own_versions_.clear();
    for (TradeVersion& version : chunk.versions) {
      if (version.changes_key()) {
        Send({.id = version.former_id,
              .former_id = version.id,
              .deleted = true,
              .step = Step::kLend},
             chunk);
        version.step = Step::kAwait;
      }
      Send(version, chunk);
    }
    chunk.versions.swap(own_versions_);
  }
}

void Exchange::Send(const TradeVersion& version, const Chunk& from) {
  if (share_.Has(version.id)) return own_versions_.push_back(version);
  Outbox& outbox = outboxes_[share_.TaskOf(version.id)];
  // The rows of one record share its letter, which travels once, so they share a page too.
  const Rejected* letter = version.letter ? &from.provisional[*version.letter] : nullptr;
  const bool same = letter != nullptr && letter == outbox.last_letter;
  const size_t pages = outbox.versions.pages.size();
  PutVersion(version, same ? nullptr : letter,
             same ? outbox.versions.pages.back() : outbox.versions.WithRoom());
  if (letter != nullptr || outbox.versions.pages.size() != pages) outbox.last_letter = letter;
}

void Exchange::SendLoan(const TradeVersion& loan) {
  PutVersion(loan, nullptr, outboxes_[share_.TaskOf(loan.id)].versions.WithRoom());
}

void Exchange::SendLetter(const Rejected& letter) {
  PutLetter(letter, outboxes_.front().letters.WithRoom());
}

void Exchange::SendSeller(const Seller& seller, std::string_view level) {
  if (share_.whole() || !share_.leads()) return;
  ByteBuffer& page = sellers_[ShardOf(seller.id.hash())].WithRoom();
  page.EndAt(seller.id.Put(page.Room(Id::kMaxEncodedBytes)));
  PutText(level, page);
  const bool timed = seller.time != Seller::kNoTime;
  char* out = page.Room(1 + kMaxVarintBytes);
  *out++ = static_cast<char>(timed);
  page.EndAt(timed ? PutSigned(out, seller.time.time_since_epoch().count()) : out);
}

void Exchange::Announce(const proto::Lead& lead) {
  lead_due_ |= lead.SerializeAsString() != lead_.SerializeAsString();
  lead_ = lead;
}

bool Exchange::has_news() const {
  return !share_.whole() && (lead_due_ || window_.dates() != told_dates_);
}

size_t Exchange::bytes() const {
  if (share_.whole()) return 0;
  size_t bytes = 0;
  for (const Records& shard : sellers_) bytes += shard.bytes() * (share_.tasks - 1);
  for (const Outbox& outbox : outboxes_) {
    bytes += outbox.versions.bytes() + outbox.letters.bytes() + outbox.signed_trades.bytes();
    for (const Records& lane : outbox.trades) bytes += lane.bytes();
  }
  return bytes;
}

std::vector<Parcel> Exchange::Close() {
  std::vector<Parcel> parcels;
  for (uint32_t task = 0; task < outboxes_.size(); ++task) {
    Close(task, task != share_.task && has_news(), parcels);
  }
  for (Records& shard : sellers_) shard.pages.clear();
  told_dates_ = window_.dates();
  lead_due_ = false;
  return parcels;
}

void Exchange::Close(uint32_t task, bool has_news, std::vector<Parcel>& parcels) {
  proto::Parcel parcel;
  size_t bytes = 0;
  const auto cut = [&] {
    parcel.set_origin(progress_.lineage().origin());
    parcel.set_generation(progress_.lineage().generation());
    window_.SaveDates(*parcel.mutable_dates());
    parcels.push_back({task, Sealed(parcel.SerializeAsString())});
    parcel.Clear();
    bytes = 0;
  };
  const auto add = [&](const Records& records, std::string* (proto::Parcel::*field)()) {
    for (const ByteBuffer& page : records.pages) {
      if (bytes != 0 && bytes + page.size() > kPageBytes) cut();
      (parcel.*field)()->append(page.view());
      bytes += page.size();
    }
  };
  if (task != share_.task) {
    for (const Records& shard : sellers_) add(shard, &proto::Parcel::mutable_sellers);
  }
  Outbox& outbox = outboxes_[task];
  add(std::exchange(outbox.versions, {}), &proto::Parcel::mutable_versions);
  add(std::exchange(outbox.letters, {}), &proto::Parcel::mutable_letters);
  add(std::exchange(outbox.signed_trades, {}), &proto::Parcel::mutable_trades);
  for (Records& lane : outbox.trades) add(std::exchange(lane, {}), &proto::Parcel::mutable_trades);
  // Last, since it speaks of all the rest.
  if (has_news && lead_due_) *parcel.mutable_lead() = lead_;
  if (has_news || bytes != 0) cut();
}

std::optional<proto::Lead> Exchange::Unpack(std::span<const std::string_view> parcels,
                                            Batch& batch) {
  constexpr size_t kUsualRecordBytes = 16;
  for (Chunk& chunk : batch) chunk.Clear();
  batch.resize(std::max(batch.size(), parcels.size()));
  received_.resize(std::max(received_.size(), parcels.size()));
  size_t bytes = 0;
  for (const std::string_view parcel : parcels) bytes += parcel.size();

  lanes_.Deal(parcels.size(), bytes / kUsualRecordBytes, [&](size_t /*lane*/, size_t i) {
    proto::Parcel& parcel = received_[i];
    if (IsSealed(parcels[i]) &&
        parcel.ParseFromArray(parcels[i].data(), static_cast<int>(parcels[i].size())) &&
        parcel.origin() == progress_.lineage().origin() &&
        parcel.generation() == progress_.lineage().generation()) {
      TakeRecords(parcel, batch[i]);
    }
  });

  std::optional<proto::Lead> lead;
  for (size_t i = 0; i < parcels.size(); ++i) {
    if (!batch[i].relayed) continue;
    const bool told = window_.dates() == told_dates_;
    window_.CatchUpWith(received_[i].dates());
    if (told) told_dates_ = window_.dates();  // The sender has told everyone.
    if (received_[i].has_lead()) lead = received_[i].lead();
  }
  return lead;
}

}  // namespace tiermix
