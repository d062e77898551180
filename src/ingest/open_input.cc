#include "ingest/open_input.h"

#include <absl/strings/ascii.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "ingest/backfill.h"
#include "ingest/bookmark_keys.h"
#include "ingest/delimited.h"
#include "ingest/file_list.h"
#include "ingest/file_source.h"
#include "ingest/job_bookmarks.h"
#include "ingest/merged_input.h"
#include "ingest/text.h"
#include "ingest/time_parser.h"
#include "ingest/topic_reader.h"
#include "ingest/topic_source.h"
#include "tiermix/bookmarks.pb.h"

namespace tiermix {
namespace {

using ingest::Carrier;
using ingest::MergedInput;
using ingest::Quoted;
using ingest::Stream;
using ingest::StreamKind;
using ingest::TimeCut;

void CheckTopics(const Stream& stream) {
  constexpr size_t kMaxTopicBytes = 249;
  const auto legal = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-';
  };
  std::set<std::string> seen;
  for (const std::string& topic : stream.options().topics()) {
    if (topic.empty() || topic.size() > kMaxTopicBytes || !std::ranges::all_of(topic, legal)) {
      throw UsageError(
          "{} is no topic's name. After kafka:, give letters, digits, '.', '_' or '-'.",
          Quoted(topic));
    }
    if (!seen.insert(topic).second) {
      throw UsageError("kafka:{} is given twice for the {}. Give it once.", topic, stream.name());
    }
  }
  TopicDialect(stream);
}

void CheckFiles(const Stream& stream) {
  const StreamOptions& options = stream.options();
  if (options.format == InputFormat::kHive && options.columns.empty()) {
    throw UsageError("Hive text has no header to name its columns. List them in {}.columns.",
                     stream.name());
  }
  if (!options.columns.empty()) ListedColumns(stream);
  ListFiles(stream);
}

TimeCut ParseCut(const IngestOptions& options, const Calendar& calendar) {
  TimeCut cut;
  if (!options.from.empty()) cut.from = ParseTimeOption("trades.from", options.from, calendar);
  if (!options.until.empty()) cut.until = ParseTimeOption("trades.until", options.until, calendar);
  const bool seam = options.trades.has_files() && options.trades.has_topic();
  if (cut.from >= cut.until && !seam) {
    throw UsageError("No trade is from {} (trades.from) and before {} (trades.until). Change one.",
                     Quoted(options.from), Quoted(options.until));
  }
  return cut;
}

// Where the trade topics take over from files. It is kept in `changes`, so that a restart which
// does not give it counts nothing twice.
Instant TopicsFrom(const IngestOptions& options, Instant given, const InputContext& context,
                   Bookmarks& changes) {
  const Bookmarks& stored = context.bookmarks;
  const std::optional<Instant> kept = StoredFrom(stored);
  if (options.from.empty() && kept) {
    spdlog::info("trades.from is {}, as in an earlier run",
                 Calendar(context.shape.timezone).Format(*kept));
    return *kept;
  }
  if (options.from.empty() && options.has_trade_ids()) return given;
  const bool new_topic = !std::ranges::all_of(options.trades.topics(), [&](const auto& topic) {
    return ingest::TopicReader::IsFollowed(stored, "trades", topic);
  });
  const bool needed = options.trades.has_files() || (new_topic && HoldsTradesFromFiles(stored));
  if (needed && options.from.empty()) {
    if (!context.shape.share.leads()) return given;  // The first task judges, and this one waits.
    throw UsageError(
        "{}, and the topic may hold the same ones. Set trades.from to the time at which the files "
        "stop and the topic takes over, or read both with trades.fields.id.",
        options.trades.has_files() ? "Trades come from files as well as from a topic"
                                   : "This state holds trades from files");
  }
  if (needed || kept) {
    proto::TopicCut cut;
    cut.set_from_us(given.time_since_epoch().count());
    changes[std::string(ingest::kFromKey)] = cut.SerializeAsString();
  }
  return given;
}

struct TimeCuts {
  TimeCut files;
  TimeCut topics;
};

TimeCuts CutTrades(const IngestOptions& options, const InputContext& context, Bookmarks& changes) {
  const Calendar calendar(context.shape.timezone);
  const TimeCut given = ParseCut(options, calendar);
  TimeCuts cuts{given, given};
  if (!options.trades.has_topic()) return cuts;
  cuts.topics.from = TopicsFrom(options, given.from, context, changes);
  if (options.trades.has_files()) {  // The cut is then the seam between the two.
    const bool at_from = options.until.empty() && cuts.topics.from != TimeCut().from;
    cuts.files = {.until = at_from ? cuts.topics.from : given.until};
    cuts.topics.until = Instant::max();
    // Where there are several tasks, the first judges, and the others wait.
    if (!options.has_trade_ids() && context.shape.share.leads()) {
      const Instant read_from = StoredFrom(context.bookmarks).value_or(cuts.topics.from);
      RefuseCrossedSeam(cuts.files.until, std::min(read_from, cuts.topics.from), calendar);
    }
  }
  return cuts;
}

// A stream's files, and then its topics.
std::vector<MergedInput::Stage> OpenStages(StreamKind kind, const IngestOptions& options,
                                           TimeCuts cuts, size_t buffer_bytes,
                                           const InputContext& context) {
  const Stream files(kind, Carrier::kFiles, options, context.shape, cuts.files);
  std::vector<MergedInput::Stage> stages;
  const bool leads = context.shape.share.leads();
  if (!leads && kind == StreamKind::kSellers) return stages;
  if (leads && files.options().has_files())
    stages.emplace_back().push_back(OpenFiles(files, context));
  const std::vector<std::string> topics = files.options().topics();
  if (!topics.empty()) stages.emplace_back();
  for (const std::string& topic : topics) {
    stages.back().push_back(
        OpenTopic(Stream(kind, Carrier::kTopics, options, context.shape, cuts.topics), topic,
                  options.until_end, buffer_bytes / topics.size(), context));
  }
  return stages;
}

std::unique_ptr<Input> Open(const IngestOptions& options, TimeCuts cuts,
                            const InputContext& context, Bookmarks changes) {
  const bool leads = context.shape.share.leads();
  const size_t seller_bytes = leads && options.sellers.has_topic() ? context.buffer_bytes / 4 : 0;
  auto sellers = OpenStages(StreamKind::kSellers, options, {}, seller_bytes, context);
  auto trades =
      OpenStages(StreamKind::kTrades, options, cuts, context.buffer_bytes - seller_bytes, context);
  return std::make_unique<MergedInput>(std::move(sellers), std::move(trades),
                                       leads && options.trades.has_files(),
                                       context.workers.threads(), std::move(changes));
}

}  // namespace

void CheckSources(const IngestOptions& options, const TableShape& shape) {
  ParseCut(options, Calendar(shape.timezone));
  for (const StreamKind kind : {StreamKind::kSellers, StreamKind::kTrades}) {
    const Stream files(kind, Carrier::kFiles, options, shape);
    if (files.options().has_files()) CheckFiles(files);
    if (files.options().has_topic()) CheckTopics(Stream(kind, Carrier::kTopics, options, shape));
  }
  if (std::ranges::count(options.trades.sources, "-") +
          std::ranges::count(options.sellers.sources, "-") >
      1) {
    throw UsageError(
        "stdin (-) can be read only once. Give the other source as a file or as <(...).");
  }
}

void RequireTopics(const IngestOptions& options, const kafka::ClientOptions& kafka,
                   const Bookmarks& stored) {
  if (!options.has_topic()) return;
  const kafka::Admin admin(kafka);
  for (const auto& [stream, source] :
       {std::pair("sellers", &options.sellers), std::pair("trades", &options.trades)}) {
    for (const std::string& topic : source->topics()) {
      if (ingest::TopicReader::IsFollowed(stored, stream, topic) || admin.Exists(topic)) continue;
      ingest::TopicReader::FailForNoTopic(kafka, stream, topic);
    }
  }
}

std::unique_ptr<Input> OpenInput(const IngestOptions& options, const InputContext& context) {
  Bookmarks changes;
  const TimeCuts cuts = CutTrades(options, context, changes);
  return Open(options, cuts, context, std::move(changes));
}

std::unique_ptr<Input> OpenOneSource(const IngestOptions& options, const StreamOptions& stream,
                                     const std::string& source, InputContext context) {
  const bool trades = &stream == &options.trades;
  Bookmarks unkept;
  const TimeCuts cuts = trades ? CutTrades(options, context, unkept) : TimeCuts();
  IngestOptions alone = options;
  alone.trades.sources.clear();
  alone.sellers.sources.clear();
  (trades ? alone.trades : alone.sellers).sources = {source};
  alone.until_end = true;
  context.bookmarks.clear();
  return Open(alone, cuts, context, {});
}

Instant TradesFrom(const IngestOptions& options, const Bookmarks& bookmarks,
                   const Calendar& calendar) {
  const Instant given = ParseCut(options, calendar).from;
  if (!options.trades.has_topic()) return given;
  if (options.trades.has_files()) return TimeCut().from;  // They lie before the seam.
  return options.from.empty() ? StoredFrom(bookmarks).value_or(given) : given;
}

Instant ParseTimeOption(std::string_view key, std::string_view text, const Calendar& calendar) {
  const std::optional<Instant> time = ingest::TimeParser(calendar, "").Parse(ingest::Trim(text));
  if (!time) {
    throw UsageError(
        "{} is {}, which is not a time. Write it as 2026-03-01 or 2026-03-01T20:00:00+08:00.", key,
        Quoted(text));
  }
  return *time;
}

}  // namespace tiermix
