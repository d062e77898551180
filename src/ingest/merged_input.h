#pragma once

#include <memory>
#include <vector>

#include "ingest/input.h"
#include "ingest/source.h"

namespace tiermix::ingest {

// Reads its sources in stages: seller files; seller topics, as far as they went at the start; trade
// files; trade topics. Seller topics are followed through the later stages too.
class MergedInput : public Input {
 public:
  using Stage = std::vector<std::unique_ptr<Source>>;

  // `changes` are bookmarks to give with the first that the sources have.
  MergedInput(std::vector<Stage> seller_stages, std::vector<Stage> trade_stages,
              bool has_trade_files, size_t threads, Bookmarks changes);

  Status Read(Batch& batch, Duration wait) override;
  Bookmarks TakeBookmarks() override;
  void Finish() override { TakeMinorBookmarks(); }
  std::vector<TopicOffset> Offsets() const override;
  InputStats stats() const override;

 private:
  static constexpr Duration kShortestSlice = std::chrono::milliseconds(10);
  static constexpr Duration kLongestSlice = std::chrono::milliseconds(100);

  // True if any source has more waiting.
  bool ReadLive(Batch& batch, Duration wait);
  void TakeMinorBookmarks();

  std::vector<std::unique_ptr<Source>> sources_;
  std::vector<size_t> stage_ends_;  // In `sources_`.
  size_t seller_stages_;
  bool has_trade_files_;  // They are the first stage of trades.
  size_t chunks_each_;
  size_t stage_ = 0;
  size_t started_ = 0;
  std::vector<Source*> live_;
  Bookmarks changes_;
  InputStats handed_on_;
  Duration slice_ = kShortestSlice;  // It grows while nothing comes, so an idle job seldom wakes.
};

}  // namespace tiermix::ingest
