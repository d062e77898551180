#include "config/contradictions.h"

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include "base/errors.h"
#include "sink/topics.h"

namespace tiermix {
namespace {

namespace fs = std::filesystem;
using Kind = Destination::Kind;

// Through links, whether or not the path exists yet.
fs::path Resolved(const fs::path& path) {
  std::error_code unreadable;  // Whoever opens the path reports that.
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path), unreadable);
  return resolved.has_filename() ? resolved : resolved.parent_path();
}

// Such as /dev/null, which anything may share.
bool IsDevice(const fs::path& path) {
  std::error_code unreadable;
  return fs::is_other(path, unreadable);
}

bool Contains(const fs::path& folder, const fs::path& path) {
  const fs::path inside = Resolved(path).lexically_relative(Resolved(folder));
  return !inside.empty() && *inside.begin() != "..";
}

bool Collide(const Destination& rows, const Destination& dead_letters) {
  if (rows.kind != Kind::kFile || dead_letters.kind != Kind::kFile) return rows == dead_letters;
  return !IsDevice(rows.name) && Contains(rows.name, dead_letters.name);
}

// True if reading `source` would read what is written to `destination`.
bool Reads(const std::string& source, const Destination& destination) {
  if (IsTopic(source)) return destination.ToString() == source;
  if (source == "-" || destination.kind != Kind::kFile) return false;
  if (IsDevice(destination.name) || !Contains(source, destination.name)) return false;
  const fs::path inside = Resolved(destination.name).lexically_relative(Resolved(source));
  const auto skipped = [](const fs::path& part) {
    return part.native().starts_with('_') || part.native().starts_with('.');
  };
  return inside == "." || std::ranges::none_of(inside, skipped);
}

void CheckNotRead(std::string_view key, const Destination& destination, const JobOptions& job) {
  for (const StreamOptions* stream : {&job.ingest.trades, &job.ingest.sellers}) {
    for (const std::string& source : stream->sources) {
      if (!Reads(source, destination)) continue;
      throw UsageError("{} is {:?}, which is also read as the source {:?}. Write somewhere else.",
                       key, destination.ToString(), source);
    }
  }
  if (destination.kind == Kind::kTopic &&
      (destination.name == JournalTopic(job.name) || destination.name == ShuffleTopic(job.name))) {
    throw UsageError("{} is the job's own {}, {}. Choose another topic.", key,
                     destination.name.substr(job.name.size() + 1), destination.ToString());
  }
}

void CheckOneOff(std::string_view what, const JobOptions& job) {
  if (job.ingest.endless()) {
    throw UsageError("{} is for one-off runs, not a daemon. Read files, or add --until-end.", what);
  }
  if (!job.state.dir.empty()) {
    throw UsageError("{} is for one-off runs, which keep no state. Leave out --state (state.dir).",
                     what);
  }
  if (job.output.target.kind == Kind::kTopic) {
    throw UsageError(
        "{} is for one-off runs, and rows on a topic are kept current. Give --output "
        "a file or -.",
        what);
  }
}

void CheckChangeSettings(std::string_view name, const StreamOptions& stream) {
  if (!stream.tables.empty() && !stream.has_changes()) {
    throw UsageError(
        "{0}.table picks tables from a change stream. Set {0}.format to debezium, canal or "
        "maxwell, or remove it.",
        name);
  }
  const auto names_table = [](const std::string& field) {
    return field == "@table" || field == "@database";
  };
  const std::vector<std::string>& id = stream.fields.id;
  if (!id.empty() && std::ranges::all_of(id, names_table) && stream.has_changes()) {
    throw UsageError(
        "trades.fields.id names no column, so a whole table would be one trade. Add its primary "
        "key, as in [\"@table\", \"id\"].");
  }
}

}  // namespace

void CheckInputSettings(const JobOptions& job) {
  const IngestOptions& ingest = job.ingest;
  CheckChangeSettings("trades", ingest.trades);
  CheckChangeSettings("sellers", ingest.sellers);
  if (ingest.as_of) CheckOneOff("--as-of", job);
  if (ingest.timeless_trades()) {
    CheckOneOff("trades.fields.time = \"\"", job);
    if (!ingest.trades.fields.count.named) {
      throw UsageError(
          "trades.fields.time = \"\" reads a table already summed over the window. Set "
          "trades.fields.count to the column that holds the sum.");
    }
    if (!ingest.from.empty() || !ingest.until.empty()) {
      throw UsageError(
          "trades.from and trades.until cut by time, and trades.fields.time is \"\". Remove them, "
          "or name the time field.");
    }
  }
  if (ingest.trades.has_changes() && !ingest.has_trade_ids()) {
    throw UsageError(
        "A change stream updates and deletes trades, which needs their ids. Set trades.fields.id "
        "to the table's primary key.");
  }
  if (ingest.replace_sellers && (ingest.sellers.has_topic() || ingest.sellers.sources.empty())) {
    throw UsageError(
        "sellers.mode = \"replace\" takes files as the whole seller table. Give --sellers files "
        "and no topic, or use \"upsert\".");
  }
}

void CheckOutputSettings(const JobOptions& job) {
  const OutputOptions& output = job.output;
  static_cast<void>(output.ResolvedFormat());
  if (output.files > 1 && (output.target.kind != Kind::kFile || output.emit == Emit::kChanges)) {
    throw UsageError(
        "output.files = {} writes the final table as a folder of files. Give --output the folder's "
        "path, with output.emit = \"table\".",
        output.files);
  }
  if (output.flush > output.max_flush) {
    throw UsageError("output.flush_ms is {}, over output.max_flush_ms, {}. Raise the second.",
                     output.flush.count(), output.max_flush.count());
  }
  if (Collide(output.target, output.dead_letter)) {
    throw UsageError("The rows and output.dead_letter both go to {:?}. Give each its own place.",
                     output.target.ToString());
  }
  if (output.target.kind == Kind::kFile && !job.state.dir.empty() &&
      Contains(output.target.name, job.state.dir)) {
    throw UsageError("The output {:?} would replace the state in {:?}. Write somewhere else.",
                     output.target.name, job.state.dir.string());
  }
  CheckNotRead("The output", output.target, job);
  // The default file is made only when needed, so `--trades .` must not be refused for it.
  if (output.dead_letter != OutputOptions{}.dead_letter) {
    CheckNotRead("output.dead_letter", output.dead_letter, job);
  }
}

}  // namespace tiermix
