#include "engine/shared_input.h"

#include <algorithm>
#include <utility>

#include "ingest/job_bookmarks.h"

namespace tiermix {

using namespace std::chrono_literals;

SharedInput::SharedInput(Environment& environment, Workspace& workspace)
    : environment_(environment),
      exchange_(workspace.task().parts().exchange),
      sources_(environment.OpenInput(workspace.task().state().bookmarks(), workspace.workers())),
      inbox_(environment.OpenInbox(workspace.task().state().bookmarks(), workspace.workers())),
      sources_status_(exchange_.share().leads() ? Status::kLoadingSellers : Status::kBacklogged),
      lead_(StoredLead(workspace.task().state().bookmarks())),
      admitted_(IsAdmitted()) {}

Input::Status SharedInput::Read(Batch& batch, Duration wait) {
  if (environment_.orders().finish) {
    batch.clear();
    return Status::kEnded;
  }
  if (sources_status_ == Status::kLoadingSellers) {
    ReadSources(batch, wait);
  } else if (!MayReadSources()) {
    ReadParcels(batch, wait);
  } else {
    // Parcels get two turns in three, so that they cannot pile up. The two kinds of input cannot be
    // waited for together, so the wait is short.
    auto first = &SharedInput::ReadParcels;
    auto second = &SharedInput::ReadSources;
    if (++turn_ % 3 == 0) std::swap(first, second);
    const Duration slice = inbox_backlogged_ || sources_status_ == Status::kBacklogged ? 2ms : 20ms;
    if (!(this->*first)(batch, {})) (this->*second)(batch, std::min(wait, slice));
  }
  return status();
}

bool SharedInput::MayReadSources() const { return admitted_ && sources_status_ != Status::kEnded; }

bool SharedInput::IsAdmitted() const {
  const auto listed = [&](const std::string& topic) {
    return std::ranges::count(lead_.trade_topics(), topic) > 0;
  };
  return exchange_.share().leads() ||
         (lead_.stage() == proto::Lead::TRADE_TOPICS &&
          std::ranges::all_of(environment_.options().ingest.trades.topics(), listed));
}

bool SharedInput::ReadSources(Batch& batch, Duration wait) {
  sources_status_ = sources_->Read(batch, wait);
  if (exchange_.share().leads() && lead_.stage() != proto::Lead::TRADE_TOPICS &&
      sources_status_ != Status::kLoadingSellers) {
    lead_.set_stage(sources_->stats().reading_trade_files ? proto::Lead::TRADE_FILES
                                                          : proto::Lead::TRADE_TOPICS);
    const StreamOptions& trades = environment_.options().ingest.trades;
    lead_.set_has_trade_files(trades.has_files());
    if (lead_.stage() == proto::Lead::TRADE_TOPICS) {
      for (const std::string& topic : trades.topics()) lead_.add_trade_topics(topic);
    }
    exchange_.Announce(lead_);
  }
  return HasRecords(batch);
}

bool SharedInput::ReadParcels(Batch& batch, Duration wait) {
  inbox_backlogged_ = inbox_->Read(parcels_, wait);
  if (const std::optional<proto::Lead> heard = exchange_.Unpack(parcels_, batch)) {
    lead_.set_stage(std::max(lead_.stage(), heard->stage()));
    lead_.set_has_trade_files(lead_.has_trade_files() || heard->has_trade_files());
    if (heard->stage() == proto::Lead::TRADE_TOPICS)
      *lead_.mutable_trade_topics() = heard->trade_topics();
    admitted_ = IsAdmitted();
    StoreLead(lead_, changes_);
  }
  return !parcels_.empty();
}

Input::Status SharedInput::status() const {
  if (lead_.stage() == proto::Lead::SELLERS) return Status::kLoadingSellers;
  const bool sources_backlogged = MayReadSources() && sources_status_ == Status::kBacklogged;
  return inbox_backlogged_ || sources_backlogged ? Status::kBacklogged : Status::kCaughtUp;
}

Bookmarks SharedInput::TakeBookmarks() {
  changes_.merge(sources_->TakeBookmarks());
  inbox_->TakeBookmarks(changes_);
  return std::exchange(changes_, {});
}

std::vector<TopicOffset> SharedInput::Offsets() const {
  std::vector<TopicOffset> offsets = sources_->Offsets();
  inbox_->AddOffsets(offsets);
  return offsets;
}

InputStats SharedInput::stats() const {
  InputStats stats = sources_->stats();
  stats.topics.push_back(inbox_->ends());
  return stats;
}

}  // namespace tiermix
