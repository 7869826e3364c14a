#include "tools/trace/explain/statistics.h"

#include <fmt/core.h>

#include <type_traits>

#include "tools/common/json.h"
#include "tools/trace/analysis/stages.h"
#include "tools/trace/explain/comparison.h"
#include "tools/trace/names.h"

namespace hcasim::trace {
namespace {

class StatisticsWriter : public JsonDocument {
public:
    StatisticsWriter() { writer.SetMaxDecimalPlaces(6); }

    void write(const Findings& findings) {
        writer.StartObject();
        member("format", statistics_format);
        member("hcasim_version", findings.run.hcasim_version);
        member("command_line", findings.run.command_line);
        member("complete", findings.end.complete);
        member("partial", findings.run.partial);
        member("end_ps", findings.end.time);
        write_traffic(findings);
        member("latency", findings.latency);
        member("latency_by_opcode", findings.latency_by_opcode);
        member("limit", findings.limit);
        member("resources", findings.loads);
        member("typical", findings.typical);
        member("slowest", findings.slowest);
        if (findings.chosen) {
            member("chosen", findings.chosen);
        }
        write_programs(findings);
        write_counters(findings.counters);
        write("nodes");
        writer.StartArray();
        for (int node = 0; node < findings.run.nodes; ++node) {
            const auto counters = findings.node_counters.find(node);
            writer.StartObject();
            member("node", node);
            write_counters(counters != findings.node_counters.end() ? counters->second : Counters{});
            writer.EndObject();
        }
        writer.EndArray();
        writer.EndObject();
    }

    void write(const Findings& a, const Findings& b) {
        writer.StartObject();
        member("format", statistics_format);
        member("verdict", verdict(a, b));
        member("like_with_like", are_alike(*a.shown, *b.shown));
        member("compared", std::vector{a.shown, b.shown});
        member("stages", pair_steps(*a.shown, *b.shown));
        member("a", a);
        member("b", b);
        writer.EndObject();
    }

private:
    template <typename Value>
    void member(std::string_view key, const Value& value) {
        write(key);
        write(value);
    }

    void write(std::string_view text) { write_json(writer, text); }
    void write(Time time) { writer.Int64(time.count()); }

    template <typename Number, typename = std::enable_if_t<std::is_arithmetic_v<Number>>>
    void write(Number number) {
        write_json(writer, number);
    }

    template <typename Value>
    void write(const std::vector<Value>& values) {
        writer.StartArray();
        for (const Value& value : values) {
            write(value);
        }
        writer.EndArray();
    }

    template <typename Value>
    void write(const std::map<std::string_view, Value>& values) {
        writer.StartObject();
        for (const auto& [key, value] : values) {
            member(key, value);
        }
        writer.EndObject();
    }

    void write_traffic(const Findings& findings) {
        member("posted", findings.posted);
        member("carried", findings.carried);
        member("failed", findings.failed);
        member("bytes", findings.bytes);
        member("first_post_ps", findings.first_post);
        member("active_ps", findings.active);
        member("traffic_ps", findings.traffic);
        member("requests_per_second", findings.per_second(findings.carried));
        member("bytes_per_second", findings.per_second(findings.bytes));
        member("in_flight", findings.in_flight);
    }

    void write_programs(const Findings& findings) {
        member("round_trips", findings.round_trips);
        member("threads", findings.threads);
        member("spans", findings.spans);
        for (const GroupTable& table : findings.tables) {
            member("by_" + std::string(name_of(table.grouping)), table.groups);
        }
    }

    void write(const std::optional<RoundTrips>& trips) {
        if (!trips) {
            writer.Null();
            return;
        }
        std::vector<std::shared_ptr<const TracedRequest>> requests;
        for (const ChainHop& hop : trips->typical->hops) {
            requests.push_back(hop.request);
        }
        writer.StartObject();
        member("latency", trips->latency);
        member("per_second", trips->per_second());
        member("in_flight", trips->in_flight());
        write("typical");
        writer.StartObject();
        member("posted_ps", trips->typical->posted);
        member("latency_ps", trips->typical->latency);
        member("requests", requests);
        member("path", trips->typical->steps());
        writer.EndObject();
        writer.EndObject();
    }

    void write(const ThreadProfile& thread) {
        writer.StartObject();
        member("thread", title_of(*thread.identity));
        member("node", thread.identity->node);
        member("core", thread.core);
        for (const Stage& state : thread_states) {
            member(state.name + std::string("_ps"), thread.in(state));
        }
        member("functions", thread.functions);
        writer.EndObject();
    }

    void write(const HotFunction& function) {
        writer.StartObject();
        member("function", function.name);
        member("hottest", title_of(*function.hottest));
        member("time_ps", function.time);
        writer.EndObject();
    }

    void write(const SpanProfile& span) {
        writer.StartObject();
        member("span", span.label);
        member("length", span.length);
        writer.EndObject();
    }

    void write(const RequestGroup& group) {
        writer.StartObject();
        member("group", group.title);
        member("bytes", group.bytes);
        member("posting_ps", group.posting);
        member("latency", group.latency);
        writer.EndObject();
    }

    void write_counters(const Counters& counters) {
        member("packets", counters.packets);
        member("stages", counters.stages);
    }

    void write(const StageTotals& totals) {
        writer.StartObject();
        member("count", totals.count);
        member("bytes", totals.bytes);
        member("waiting_ps", totals.waiting);
        member("service_ps", totals.service);
        writer.EndObject();
    }

    void write(const Distribution& latency) {
        writer.StartObject();
        member("count", latency.count());
        member("min_ps", latency.quantile(0));
        member("median_ps", latency.quantile(0.5));
        member("mean_ps", latency.mean());
        member("p99_ps", latency.quantile(0.99));
        member("p999_ps", latency.quantile(0.999));
        member("max_ps", latency.most());
        writer.EndObject();
    }

    void write_load(const Load& load) {
        if (load.resource.block != Block::fabric_switch) {
            member("node", load.resource.node);
            member("adapter", load.resource.adapter);
        }
        member("unit", load.kind->unit < 0 ? load.resource.unit : 0);
        member("busy_ps", load.busy);
        member("utilisation", load.utilisation);
    }

    void write(const Load& load) {
        writer.StartObject();
        member("resource", load.kind->key);
        write_load(load);
        writer.EndObject();
    }

    void write(const std::optional<Limit>& limit) {
        if (!limit) {
            writer.Null();
            return;
        }
        writer.StartObject();
        member("resource", limit->key);
        if (limit->load) {
            write_load(*limit->load);
        }
        if (limit->thread != nullptr) {
            member("thread", title_of(*limit->thread));
        }
        member("description", limit->title + ": " + limit->reason);
        member("remedy", limit->remedy);
        writer.EndObject();
    }

    void write_stage(const Step& step) {
        member("stage", step.stage);
        member("layer", key_of(layer_of(step.stage, step.resource)));
        member("leg", step.leg);
    }

    void write(const Step& step) {
        writer.StartObject();
        write_stage(step);
        if (step.resource.block != Block::fabric_switch) {
            member("node", step.resource.node);
        }
        member("waiting_ps", step.waiting);
        member("service_ps", step.service);
        writer.EndObject();
    }

    void write(const StepPair& pair) {
        writer.StartObject();
        write_stage(pair.step);
        member("a_ps", pair.a);
        member("b_ps", pair.b);
        writer.EndObject();
    }

    void write_origin(const ProgramOrigin& origin) {
        if (origin.thread != nullptr) {
            member("thread", title_of(*origin.thread));
        }
        if (origin.site != nullptr) {
            member("site", title_of(*origin.site));
        }
        // As a number it would not fit a JSON reader's double.
        if (origin.wr_id) {
            member("wr_id", fmt::format("{:#x}", *origin.wr_id));
        }
    }

    void write(const std::shared_ptr<const TracedRequest>& request) {
        if (!request) {
            writer.Null();
            return;
        }
        writer.StartObject();
        member("request", name_of(request->id));
        member("opcode", opcode_name(request->wqe.opcode));
        member("bytes", request->wqe.bytes);
        member("inline", request->wqe.is_inline);
        member("failed", request->failed);
        member("node", request->node);
        if (request->peer >= 0) {
            member("peer", request->peer);
        }
        write_origin(request->origin);
        member("posted_ps", request->posted);
        member("latency_ps", request->latency);
        member("path", request->steps);
        writer.EndObject();
    }
};

}  // namespace

std::string statistics_json(const Findings& findings) {
    StatisticsWriter writer;
    writer.write(findings);
    return writer.text();
}

std::string comparison_json(const Findings& a, const Findings& b) {
    StatisticsWriter writer;
    writer.write(a, b);
    return writer.text();
}

}  // namespace hcasim::trace
