#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "engine/workspace.h"

namespace tiermix {

// The input of one task among several: its share of the sources, and the parcels of the others, in
// turns. Until the first task has sent all the sellers and the files' trades, the others read only
// parcels, so every task gets its records in the order that one task alone would.
class SharedInput final : public Input {
 public:
  SharedInput(Environment& environment, Workspace& workspace);

  // It ends only on orders, since parcels may come after the sources have ended.
  Status Read(Batch& batch, Duration wait) override;
  Bookmarks TakeBookmarks() override;
  void Finish() override { sources_->Finish(); }
  std::vector<TopicOffset> Offsets() const override;
  InputStats stats() const override;

 private:
  bool MayReadSources() const;
  bool IsAdmitted() const;
  // Each returns whether it found anything.
  bool ReadSources(Batch& batch, Duration wait);
  bool ReadParcels(Batch& batch, Duration wait);
  Status status() const;

  Environment& environment_;
  Exchange& exchange_;
  std::unique_ptr<Input> sources_;
  std::unique_ptr<Inbox> inbox_;
  std::vector<std::string_view> parcels_;
  Status sources_status_;
  bool inbox_backlogged_ = true;
  unsigned turn_ = 0;
  proto::Lead lead_;
  bool admitted_;  // To its sources.
  Bookmarks changes_;
};

}  // namespace tiermix
