#include "ingest/file_cutter.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "ingest/change_decoders.h"
#include "ingest/json_decoder.h"
#include "ingest/layout_survey.h"

namespace tiermix::ingest {
namespace {

struct Writer {
  InputFormat format;
  std::string_view name;
};

// Whose change event has the fields `names`. Only for advice.
std::optional<Writer> WriterOf(const std::vector<std::string>& names) {
  const auto has = [&](std::string_view start) {
    return std::ranges::any_of(names, [&](const auto& name) { return name.starts_with(start); });
  };
  if (has("after.") || (has("schema") && has("payload."))) {
    return Writer{InputFormat::kDebezium, "debezium"};
  }
  if (!has("type") || !has("data")) return std::nullopt;
  if (has("isDdl")) return Writer{InputFormat::kCanal, "canal"};
  return has("data.") ? std::optional(Writer{InputFormat::kMaxwell, "maxwell"}) : std::nullopt;
}

}  // namespace

FileCutter::FileCutter(const Stream& stream, std::function<void(const SourceLayout&)> on_layout)
    : stream_(stream), files_(ListFiles(stream)), probe_(stream), on_layout_(std::move(on_layout)) {
  for (const ListedFile& file : files_) {
    total_bytes_ =
        total_bytes_ && file.size ? std::optional(*total_bytes_ + *file.size) : std::nullopt;
  }
}

Flow FileCutter::Cut(ByteBuffer& text, std::vector<Piece>& pieces, size_t size, bool starts_batch,
                     Deadline deadline, bool spool_pipes) {
  // Bounds the work for a folder of empty files, and the files that a batch keeps.
  constexpr size_t kMaxPieces = 256;
  // Enough of a file to tell whether it has its fields.
  constexpr size_t kFirstPieceBytes = size_t{64} << 10;

  while (!ended() && text.size() < size && pieces.size() < kMaxPieces) {
    if (at_pipe() && !(starts_batch && pieces.empty())) return Flow::kMore;
    if (!Open(deadline, spool_pipes)) return Flow::kWaiting;

    const size_t begin = text.size();
    const bool first = std::exchange(stage_, Stage::kLaterPieces) == Stage::kFirstPiece;
    const Flow flow =
        file_->Cut(text, std::max(size - begin, first ? kFirstPieceBytes : 0), deadline);
    text.Room(kRecordPadding);
    pieces.push_back({file_, begin, text.size(), first, flow == Flow::kEnded});
    if (first) {
      RequireJsonFields(text.view().substr(begin));
      SurveyLayout(text.view().substr(begin));
    }
    if (flow != Flow::kEnded) return flow;
    Close();
  }
  return ended() ? Flow::kEnded : Flow::kMore;
}

void FileCutter::Skip(const RecordFile& file) {
  if (file_.get() == &file) Close();
}

bool FileCutter::Open(Deadline deadline, bool spool_pipes) {
  if (!file_) {
    file_ = std::make_shared<RecordFile>(files_[next_++], stream_);
    stage_ = Stage::kOpening;
  }
  if (stage_ == Stage::kOpening) {
    if (!file_->Open(deadline)) return false;
    if (const uint64_t rows = file_->head().title_rows; rows > 0) {
      spdlog::info("{}: the header is on line {}; what is above it is skipped", file_->name(),
                   file_->head().lines);
    }
    stage_ = !file_->can_scan() && spool_pipes ? Stage::kSpooling : Stage::kFirstPiece;
    if (stage_ == Stage::kSpooling) {
      spdlog::info("{}: nothing is applied until it ends, since it may have been read before",
                   file_->name());
    }
  }
  if (stage_ == Stage::kSpooling) {
    if (!file_->Spool(deadline)) return false;
    stage_ = Stage::kFirstPiece;
  }
  return true;
}

// JSON has no header, so a field that none of the first records has is taken to be misnamed.
void FileCutter::RequireJsonFields(std::string_view text) {
  const FileHead& head = file_->head();
  const bool changes = IsChangeFormat(head.dialect.format);
  if (head.dialect.format != InputFormat::kJson && !changes) return;
  probe_.Prepare(head.dialect, {}, 0);
  RoleSet missing = stream_.required();
  std::optional<std::string_view> example;
  Framer framer(head.framing, text, true);
  for (Frame frame; missing != 0 && framer.Next(frame);) {
    if (!probe_.Decode(frame.bytes)) continue;
    missing &= ~probe_.Present();
    if (!example && probe_.IsWhole()) example = frame.bytes;
  }
  if (missing == 0 || !example) return;
  const std::vector<std::string> names = JsonFieldNames(*example);
  if (const auto writer = WriterOf(names); writer && writer->format != head.dialect.format) {
    stream_.FailForMissing(
        file_->name(), missing, names,
        fmt::format(" But it looks like a change stream: first set {}.format to {}.",
                    stream_.name(), writer->name));
  }
  stream_.FailForMissing(file_->name(), missing, changes ? ChangeFieldNames(*example) : names);
}

void FileCutter::SurveyLayout(std::string_view text) {
  const FileHead& head = file_->head();
  if (surveyed_.contains({head.dialect.format, head.header})) return;
  LayoutSurvey survey(stream_, head.dialect, head.names);
  probe_.Prepare(head.dialect, {}, 0);
  Framer framer(head.framing, text, true);
  for (Frame frame; !survey.full() && framer.Next(frame);) {
    if (probe_.Decode(frame.bytes)) survey.Add(probe_, frame.bytes);
  }
  if (survey.empty()) return;
  surveyed_.emplace(head.dialect.format, head.header);
  on_layout_(survey.Describe(file_->name()));
}

void FileCutter::Close() {
  closed_bytes_ += std::max(file_->bytes_read(), files_[next_ - 1].size.value_or(0));
  file_->Close();
  file_.reset();
}

}  // namespace tiermix::ingest
