#include "tools/trace/perfetto/writer.h"

#include <fmt/core.h>
#include <libdeflate.h>

#include <protozero/pbf_builder.hpp>
#include <set>

#include "tools/trace/decode/summary.h"
#include "tools/trace/perfetto/schema.h"
#include "tools/trace/timeline_layout.h"
#include "tools/trace/trace_file.h"
#include "tools/trace/tracks.h"

namespace hcasim::trace {
namespace {

using namespace perfetto;
using protozero::pbf_builder;

// Perfetto asks for compressed packets of less than 512 KiB.
constexpr std::size_t compressed_together = std::size_t{256} * 1024;
constexpr std::uint64_t first_track_id = 100000;

// Perfetto draws an arrow from each slice to the next that has the same id.
std::uint64_t flow_of(RequestId request) {
    const auto bits = static_cast<__uint128_t>(request);
    return static_cast<std::uint64_t>(bits) ^ static_cast<std::uint64_t>(bits >> 64) << 46;
}

Probe without_payload(Probe probe) {
    Evidence& packet = probe.evidence;
    if (packet.kind == Evidence::Kind::packet) {
        const auto headers = decode_head(packet, probe.bytes);
        packet.size =
            std::min<std::size_t>(packet.size, headers ? ib::payload_offset(*headers) : ib::lrh_size);
    }
    return probe;
}

class PftraceWriter : public Output, private ArgSink {
public:
    PftraceWriter(const std::string& path, const RunDescription& run) : file_("trace", path) {
        file_.append(file_signature);
        write_run(run);
        for (std::size_t key = 0; key < arg_names.size(); ++key) {
            intern(InternedField::annotation_name, key + 1, arg_names[key]);
        }
        flush();
    }

    void record(const Probe& probe) override {
        if (!file_.is_open()) {
            return;
        }
        // A viewer shows all that is drawn, so the traffic would be a sliver after the time of setting up.
        is_drawing_ = is_drawing_ || probe.stage == stage::post_send || is_of_program(probe.resource.block);
        const DrawnSpan span(probe);
        const std::uint64_t track = place(probe, span);
        args_.declare_origin(probe.origin, *this);
        describe_stay(probe, track);
        if (is_drawing_) {
            write_edge(span.start_ns);
            begin_event(SliceEdge::end, track);
            write_edge(span.end_ns);
        } else {
            write_record(RecordField::undrawn_stay, event_);
        }
        if (pending_.size() >= compressed_together) {
            flush();
        }
    }

    void finish(const RunEnd& end) override {
        if (!file_.is_open()) {
            return;
        }
        std::string message;
        pbf_builder<EndField> fields(message);
        fields.add_bool(EndField::complete, end.complete);
        fields.add_int64(EndField::time_ps, end.time.count());
        write_record(RecordField::end, message);
        flush();
        file_.close("");
    }

private:
    template <typename Fill>
    void write_packet(const Fill& fill) {
        pbf_builder<TraceField> trace(pending_);
        pbf_builder<PacketField> packet(trace, TraceField::packet);
        packet.add_uint32(PacketField::sequence, 1);
        fill(packet);
    }

    void write_record(RecordField field, const std::string& message) {
        write_packet([&](auto& packet) {
            if (field == RecordField::run) {
                packet.add_uint32(PacketField::sequence_flags, state_cleared);
            }
            pbf_builder<RecordField>(packet, PacketField::own_record).add_message(field, message);
        });
    }

    void write_run(const RunDescription& run) {
        std::string message;
        pbf_builder<RunField> fields(message);
        fields.add_int64(RunField::format, timeline_format);
        fields.add_string(RunField::version, run.hcasim_version);
        for (const std::string& word : run.command_line) {
            fields.add_string(RunField::word, word);
        }
        fields.add_int64(RunField::nodes, run.nodes);
        fields.add_int64(RunField::adapters, run.adapters);
        fields.add_bool(RunField::partial, run.partial);
        for (const auto& [key, value] : run.parameters) {
            fields.add_string(RunField::key, key);
            fields.add_string(RunField::value, value);
        }
        write_record(RecordField::run, message);
    }

    void intern(InternedField table, std::uint64_t id, std::string_view text) {
        write_packet([&](auto& packet) {
            pbf_builder<InternedField> data(packet, PacketField::interned_data);
            pbf_builder<NameField> name(data, table);
            name.add_uint64(NameField::id, id);
            name.add_string(NameField::text, text.data(), text.size());
        });
    }

    std::uint64_t place(const Probe& probe, const DrawnSpan& span) {
        const Tracks::Placement placement = tracks_.place(probe.resource, span.start_ns, span.end_ns);
        const std::uint64_t track = first_track_id + placement.track;
        if (placement.is_new) {
            write_track(track, probe, placement.lane);
        }
        return track;
    }

    // The lanes of a resource have one name, so the viewer shows them as one track.
    void write_track(std::uint64_t track, const Probe& probe, int lane) {
        const int process = process_of(probe.resource);
        if (processes_.insert(process).second) {
            write_packet([&](auto& packet) {
                pbf_builder<TrackField> fields(packet, PacketField::track_descriptor);
                fields.add_uint64(TrackField::id, process);
                fields.add_string(TrackField::name, process_title(probe.resource));
            });
        }
        write_packet([&](auto& packet) {
            pbf_builder<TrackField> fields(packet, PacketField::track_descriptor);
            fields.add_uint64(TrackField::id, track);
            fields.add_uint64(TrackField::parent, process);
            // The viewer sorts by name. The number puts threads first, and blocks in the order of a send's
            // way.
            const Block block = probe.resource.block;
            fields.add_string(TrackField::name,
                              fmt::format("{:02} {}", is_of_program(block) ? 0 : 1 + static_cast<int>(block),
                                          track_title(probe)));
        });
        begin_declaration("thread_name");
        event().add_uint64(EventField::track, track);
        put_track(probe.resource, lane, *this);
        end_declaration();
    }

    void describe_stay(const Probe& probe, std::uint64_t track) {
        begin_event(SliceEdge::begin, track);
        if (probe.resource.block == Block::sample || probe.resource.block == Block::span) {
            event().add_string(EventField::name, slice_title(probe));
        } else {
            const auto [name, is_new] = stage_ids_.try_emplace(probe.stage, stage_ids_.size() + 1);
            if (is_new) {
                intern(InternedField::event_name, name->second, name->first);
            }
            event().add_uint64(EventField::name_id, name->second);
        }
        for (const RequestId request : {probe.request, probe.cause}) {
            if (request != RequestId::none) {
                event().add_fixed64(EventField::flow, flow_of(request));
            }
        }
        args_.put_stay(without_payload(probe), *this);
    }

    pbf_builder<EventField> event() { return pbf_builder<EventField>(event_); }

    void begin_event(SliceEdge edge, std::uint64_t track) {
        event_.clear();
        event().add_enum(EventField::type, static_cast<int>(edge));
        event().add_uint64(EventField::track, track);
    }

    void write_edge(std::int64_t ns) {
        write_packet([&](auto& packet) {
            packet.add_uint64(PacketField::timestamp, ns);
            packet.add_message(PacketField::track_event, event_);
        });
    }

    void begin_declaration(std::string_view name) override {
        event_.clear();
        event().add_string(EventField::name, name.data(), name.size());
    }
    void end_declaration() override { write_record(RecordField::declaration, event_); }

    template <typename Fill>
    void annotate(ArgKey key, const Fill& fill) {
        pbf_builder<EventField> fields(event_);
        pbf_builder<AnnotationField> annotation(fields, EventField::annotation);
        annotation.add_uint64(AnnotationField::name_id, static_cast<std::uint64_t>(key) + 1);
        fill(annotation);
    }
    void put_number(ArgKey key, std::int64_t number) override {
        annotate(key, [&](auto& annotation) { annotation.add_int64(AnnotationField::number, number); });
    }
    void put_word(ArgKey key, std::string_view word) override { put_text(key, word); }
    void put_text(ArgKey key, std::string_view text) override {
        annotate(key, [&](auto& annotation) {
            annotation.add_string(AnnotationField::text, text.data(), text.size());
        });
    }

    void flush() {
        std::string compressed(libdeflate_zlib_compress_bound(compressor_.get(), pending_.size()), '\0');
        compressed.resize(libdeflate_zlib_compress(compressor_.get(), pending_.data(), pending_.size(),
                                                   compressed.data(), compressed.size()));
        pending_.clear();
        write_packet([&](auto& packet) { packet.add_bytes(PacketField::compressed_packets, compressed); });
        file_.append(pending_);
        pending_.clear();
    }

    TraceFile file_;
    std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor_{
        libdeflate_alloc_compressor(1), libdeflate_free_compressor};
    std::string pending_;
    std::string event_;
    Tracks tracks_;
    StayArgs args_;
    std::set<int> processes_;
    std::unordered_map<std::string_view, std::uint64_t> stage_ids_;
    bool is_drawing_ = false;
};

}  // namespace

std::unique_ptr<Output> make_pftrace_writer(const std::string& path, const RunDescription& run) {
    return std::make_unique<PftraceWriter>(path, run);
}

}  // namespace hcasim::trace
