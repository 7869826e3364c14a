#include "test/system/digests/digest.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/crc.hpp>
#include <map>
#include <set>
#include <sstream>
#include <tuple>

namespace hcasim::test {
namespace {

// CRC-64/XZ.
using Crc64 = boost::crc_optimal<64, 0x42f0e1eba9ea3693, UINT64_MAX, UINT64_MAX, true, true>;

// Sorted, as the order in which probes are recorded is no promise.
std::string hash_of(const std::multiset<std::string>& lines) {
    Crc64 crc;
    for (const std::string& line : lines) {
        crc.process_bytes(line.data(), line.size());
    }
    return fmt::format("{:016x}", crc.checksum());
}

std::string line_of(const StageDigest& row) {
    return fmt::format("{:<22}{:>6}{:>9}{:>16}{:>15}{:>13}  {}\n", row.stage, row.stays, row.bytes,
                       row.first_ended_ps, row.waiting_ps, row.service_ps, row.hash);
}

const std::string heading = fmt::format("{:<22}{:>6}{:>9}{:>16}{:>15}{:>13}  hash\n", "stage", "stays",
                                        "bytes", "first_ended_ps", "waiting_ps", "service_ps");

StageDigest row_of(const Digest& digest, const std::string& stage) {
    const auto row =
        std::find_if(digest.begin(), digest.end(), [&](const auto& each) { return each.stage == stage; });
    return row != digest.end() ? *row : StageDigest{stage, 0, 0, 0, 0, 0, "-"};
}

// A stage that takes longer makes the later ones wait or start later, so its own time is the better clue.
int strength_of_clue(const StageDigest& before, const StageDigest& after) {
    if (std::tie(before.stays, before.service_ps) != std::tie(after.stays, after.service_ps)) {
        return 3;
    }
    if (before.waiting_ps != after.waiting_ps) {
        return 2;
    }
    return before.hash != after.hash ? 1 : 0;
}

}  // namespace

Digest digest_of(const std::vector<TraceEvent>& stays) {
    std::map<std::string, std::pair<StageDigest, std::multiset<std::string>>> stages;
    for (const TraceEvent& stay : stays) {
        auto& [row, lines] = stages[stay.stage];
        row.first_ended_ps =
            row.stays++ == 0 ? stay.ended.count() : std::min(row.first_ended_ps, stay.ended.count());
        row.bytes += stay.bytes;
        row.waiting_ps += (stay.started - stay.queued).count();
        row.service_ps += (stay.ended - stay.started).count();
        lines.insert(fmt::format("{} {} {} {} {} {} {} {} {} {}\n", stay.node, stay.adapter, stay.block,
                                 stay.unit, stay.request, stay.cause, stay.queued.count(),
                                 stay.started.count(), stay.ended.count(), stay.bytes));
    }
    Digest digest;
    for (auto& [stage, gathered] : stages) {
        StageDigest& row = digest.emplace_back(gathered.first);
        row.stage = stage;
        row.hash = hash_of(gathered.second);
    }
    std::stable_sort(digest.begin(), digest.end(), [](const StageDigest& one, const StageDigest& other) {
        return one.first_ended_ps < other.first_ended_ps;
    });
    return digest;
}

std::string to_text(const Digest& digest) {
    std::string text = heading;
    for (const StageDigest& row : digest) {
        text += line_of(row);
    }
    return text;
}

Digest parse_digest(const std::string& text) {
    std::istringstream lines(text.substr(text.find('\n') + 1));
    Digest digest;
    for (StageDigest row; lines >> row.stage >> row.stays >> row.bytes >> row.first_ended_ps >>
                          row.waiting_ps >> row.service_ps >> row.hash;) {
        digest.push_back(row);
    }
    return digest;
}

std::string first_move(const Digest& before, const Digest& after) {
    std::string first;
    int strongest = 0;
    std::set<std::string> moved;
    for (const Digest* digest : {&before, &after}) {
        for (const StageDigest& row : *digest) {
            const int strength = strength_of_clue(row_of(before, row.stage), row_of(after, row.stage));
            if (strength > 0) {
                moved.insert(row.stage);
            }
            if (strength > strongest) {
                strongest = strength;
                first = row.stage;
            }
        }
    }
    return moved.empty() ? ""
                         : fmt::format("{} is the first of {} stages that moved:\n     {}was  {}now  {}",
                                       first, moved.size(), heading, line_of(row_of(before, first)),
                                       line_of(row_of(after, first)));
}

}  // namespace hcasim::test
