#include "breakdown.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <vector>

#include "ingest/text.h"
#include "sink/json.h"

namespace tiermix {
namespace {

using Line = std::array<std::string, 5>;

struct SellerPart {
  Contribution sum;  // Its day is the first.
  Day last_day{};
};

// `contributions` come by seller and then day.
std::vector<SellerPart> SellersIn(Bucket bucket, std::span<const Contribution> contributions) {
  std::vector<SellerPart> sellers;
  for (const Contribution& part : contributions) {
    if (part.bucket != bucket) continue;
    if (sellers.empty() || sellers.back().sum.seller != part.seller) {
      sellers.push_back({part, part.day});
    } else {
      sellers.back().sum.sums += part.sums;
      sellers.back().last_day = part.day;
    }
  }
  std::ranges::sort(sellers, [](const SellerPart& a, const SellerPart& b) {
    return std::tie(b.sum.sums.count, a.sum.seller) < std::tie(a.sum.sums.count, b.sum.seller);
  });
  return sellers;
}

// An unrated seller's says why.
std::string NameOf(const Contribution& part) {
  if (part.seller.empty()) return "(no seller)";
  std::string name = ingest::Printable(part.seller);
  if (part.bucket != Bucket::kUnrated) return name;
  return fmt::format("{} ({})", name,
                     part.level.empty() ? "no level" : ingest::Printable(part.level));
}

std::string DaysOf(const SellerPart& seller) {
  const std::string first = ToString(seller.sum.day);
  return seller.last_day == seller.sum.day ? first : first + " to " + ToString(seller.last_day);
}

std::string Aligned(const std::vector<Line>& lines) {
  std::array<size_t, 4> widths{};
  for (const Line& line : lines) {
    for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], line[i].size());
  }
  std::string text;
  for (const Line& line : lines) {
    text +=
        fmt::format("{:<{}}  {:>{}}  {:>{}}  {:>{}}{}{}\n", line[0], widths[0], line[1], widths[1],
                    line[2], widths[2], line[3], widths[3], line[4].empty() ? "" : "  ", line[4]);
  }
  return text;
}

}  // namespace

std::string Breakdown(const Row& row, std::span<const Contribution> contributions,
                      const TableShape& shape) {
  Sums total;
  Sums unrated;
  ForEachBucket(row.totals, [&](Bucket bucket, const Sums& sums) {
    (bucket == Bucket::kUnrated ? unrated : total) += sums;
  });

  std::vector<Line> lines = {{"buyer " + ingest::Printable(row.buyer.ToString()), "count", "ratio",
                              "amount", contributions.empty() ? "" : "days"}};
  const auto add = [&](std::string name, const Sums& sums, bool rated, std::string days = "") {
    const double percent = 100 * static_cast<double>(sums.count) /
                           static_cast<double>(std::max<int64_t>(total.count, 1));
    lines.push_back({std::move(name), std::to_string(sums.count),
                     rated && total.count > 0 ? fmt::format("{:.1f}%", percent) : "-",
                     JsonAmount(sums.amount, shape.amount_scale), std::move(days)});
  };
  const auto add_bucket = [&](Bucket bucket, const Sums& sums) {
    const bool rated = bucket != Bucket::kUnrated;
    add(rated ? shape.levels.labels()[static_cast<size_t>(bucket) - 1] : "unrated", sums, rated);
    for (const SellerPart& seller : SellersIn(bucket, contributions)) {
      add("  " + NameOf(seller.sum), seller.sum.sums, rated, DaysOf(seller));
    }
  };
  ForEachBucket(row.totals, [&](Bucket bucket, const Sums& sums) {
    if (bucket != Bucket::kUnrated) add_bucket(bucket, sums);
  });
  add("total", total, true);
  if (!unrated.zero()) add_bucket(Bucket::kUnrated, unrated);
  return Aligned(lines);
}

}  // namespace tiermix
