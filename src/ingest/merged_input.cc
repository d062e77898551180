#include "ingest/merged_input.h"

#include <algorithm>
#include <chrono>
#include <span>
#include <utility>

namespace tiermix::ingest {

MergedInput::MergedInput(std::vector<Stage> seller_stages, std::vector<Stage> trade_stages,
                         bool has_trade_files, size_t threads, Bookmarks changes)
    : seller_stages_(seller_stages.size()),
      has_trade_files_(has_trade_files),
      chunks_each_(threads * kChunksPerThread),
      changes_(std::move(changes)) {
  for (std::vector<Stage>* stages : {&seller_stages, &trade_stages}) {
    for (Stage& stage : *stages) {
      std::ranges::move(stage, std::back_inserter(sources_));
      stage_ends_.push_back(sources_.size());
    }
  }
}

Input::Status MergedInput::Read(Batch& batch, Duration wait) {
  const bool staged = stage_ < stage_ends_.size();
  for (; staged && started_ < stage_ends_[stage_]; ++started_)
    live_.push_back(sources_[started_].get());
  for (Chunk& chunk : batch) chunk.Clear();
  batch.resize(std::max<size_t>(live_.size(), 1) * chunks_each_);

  bool backlogged = ReadLive(batch, wait);
  for (const Chunk& chunk : batch) {
    handed_on_.trades += chunk.trades.size() + chunk.versions.size();
    handed_on_.seller_records += chunk.sellers.size();
  }
  if (staged && std::ranges::all_of(live_, &Source::loaded)) {
    ++stage_;
    backlogged |= stage_ < stage_ends_.size();
  }
  if (stage_ < seller_stages_) return Status::kLoadingSellers;
  if (backlogged) return Status::kBacklogged;
  return live_.empty() ? Status::kEnded : Status::kCaughtUp;
}

// Sources cannot be waited for together, so with several, the newest is waited for in slices.
bool MergedInput::ReadLive(Batch& batch, Duration wait) {
  const auto deadline = std::chrono::steady_clock::now() + wait;
  const auto left = [&] {
    return std::max(std::chrono::ceil<Duration>(deadline - std::chrono::steady_clock::now()),
                    Duration(0));
  };
  bool backlogged = false;
  for (bool again = !live_.empty(); again;) {
    backlogged = false;
    const bool alone = live_.size() == 1;
    std::span<Chunk> chunks = batch;
    for (Source*& source : live_) {
      const bool waits = &source == &live_.back() && !HasRecords(batch);
      const Duration patience = alone ? wait : std::min(left(), slice_);
      const Status status =
          source->Read(chunks.first(chunks_each_), waits ? patience : Duration(0));
      chunks = chunks.subspan(chunks_each_);
      backlogged |= status == Status::kBacklogged;
      if (status == Status::kEnded) source = nullptr;
    }
    slice_ = HasRecords(batch) ? kShortestSlice : std::min(3 * slice_, kLongestSlice);
    again = std::erase(live_, nullptr) == 0 && !alone && !backlogged && !HasRecords(batch) &&
            left() > Duration(0);
  }
  return backlogged;
}

Bookmarks MergedInput::TakeBookmarks() {
  for (const auto& source : sources_) source->TakeBookmarks(changes_);
  if (!changes_.empty()) TakeMinorBookmarks();
  return std::exchange(changes_, {});
}

void MergedInput::TakeMinorBookmarks() {
  for (const auto& source : sources_) source->TakeMinorBookmarks(changes_);
}

std::vector<TopicOffset> MergedInput::Offsets() const {
  std::vector<TopicOffset> offsets;
  for (const auto& source : sources_) source->AddOffsets(offsets);
  return offsets;
}

InputStats MergedInput::stats() const {
  InputStats all = handed_on_;
  all.reading_trade_files = has_trade_files_ && stage_ <= seller_stages_;
  all.sources_ended = stage_ == stage_ends_.size() && live_.empty();
  double done = 0;
  double total = 0;
  bool has_end = true;
  for (const auto& source : sources_) {
    const SourceStats one = source->stats();
    all.counted_before += one.counted_before;
    all.left_out += one.left_out;
    all.bytes += one.bytes;
    if (one.topic) all.topics.push_back(*one.topic);
    done += static_cast<double>(one.done);
    total += static_cast<double>(one.total.value_or(0));
    has_end &= one.total.has_value();
  }
  if (has_end) all.fraction_read = done < total ? done / total : 1;
  return all;
}

}  // namespace tiermix::ingest
