#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/batch.h"
#include "model/share.h"
#include "operators/lanes.h"
#include "operators/pages.h"
#include "operators/window.h"
#include "state/seller.h"
#include "tiermix/cluster.pb.h"

namespace tiermix {

// What passes between the tasks of a job. A task packs the records that are another's into
// parcels, which its next transaction commits together with its input positions, so each arrives
// exactly once. Trades go to their buyer's task, versions to their id's, and sellers to all.
//
// In a job of one task, nothing here does anything.
class Exchange {
 public:
  // All three must outlive it.
  Exchange(Share share, const Lanes& lanes, Window& window, const proto::Progress& progress);

  Share share() const { return share_; }

  // Each of these takes out what is another task's. The first is for the thread that has the lane.
  void SendTrades(size_t lane, std::vector<Trade>& trades);
  // What TradeIds emits. It stays in order, and no minus arrives without its plus.
  void SendSigned(Batch& batch);
  // A changed key becomes the first two of its steps.
  void SendVersions(Batch& batch);

  // Even one for this task goes in a parcel.
  void SendLoan(const TradeVersion& loan);
  // To the first task. See shared_letters.h.
  void SendLetter(const Rejected& letter);
  // As it stands. For the thread that has its shard.
  void SendSeller(const Seller& seller, std::string_view level);
  void Announce(const proto::Lead& lead);

  // The others have yet to hear of a later date, or of the lead.
  bool has_news() const;
  // They are waiting for the lead.
  bool urgent() const { return lead_due_; }
  size_t bytes() const;
  std::vector<Parcel> Close();

  // Replaces the contents of `batch`, which borrows from here until the next call, and catches the
  // window up with the senders'. Returns the last lead among the parcels, if there is one.
  std::optional<proto::Lead> Unpack(std::span<const std::string_view> parcels, Batch& batch);

 private:
  // A parcel is then about a chunk's worth.
  static constexpr size_t kPageBytes = 64'000;
  using Records = Pages<kPageBytes>;

  struct Outbox {
    Records versions;
    Records letters;
    Records signed_trades;
    std::vector<Records> trades;  // By lane.
    const Rejected* last_letter = nullptr;
  };

  void Send(const TradeVersion& version, const Chunk& from);
  void Close(uint32_t task, bool has_news, std::vector<Parcel>& parcels);

  Share share_;
  const Lanes& lanes_;
  Window& window_;
  const proto::Progress& progress_;

  std::vector<Outbox> outboxes_;  // By task.
  PerShard<Records> sellers_;
  std::vector<TradeVersion> own_versions_;
  proto::Lead lead_;
  bool lead_due_ = false;
  Window::Dates told_dates_;
  std::vector<proto::Parcel> received_;
};

}  // namespace tiermix
