#include "tools/trace/perfetto/writer.h"

#include <fmt/core.h>
#include <libdeflate.h>

#include <future>
#include <set>

#include "tools/trace/decode/summary.h"
#include "tools/trace/perfetto/message_buffer.h"
#include "tools/trace/perfetto/schema.h"
#include "tools/trace/timeline_layout.h"
#include "tools/trace/trace_file.h"
#include "tools/trace/tracks.h"

namespace hcasim::trace {
namespace {

using namespace perfetto;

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

// Compresses one batch of packets and appends it to the file, while the run goes on with the next.
class BatchWriter {
public:
    explicit BatchWriter(const std::string& path) : file_("trace", path) { file_.append(file_signature); }

    // Leaves `packets` empty. It throws if the batch before could not be written.
    void take(MessageBuffer& packets) {
        finish_batch();
        std::swap(packets, batch_);
        packets.clear();
        written_ = std::async([this] { write_batch(); });
    }

    void finish_batch() {
        if (written_.valid()) {
            is_open_ = false;
            written_.get();
            is_open_ = true;
        }
    }

    bool is_open() const { return is_open_; }
    void close() {
        finish_batch();
        is_open_ = false;
        file_.close("");
    }

private:
    void write_batch() {
        const std::string_view bytes = batch_.bytes();
        compressed_.resize(
            std::max(compressed_.size(), libdeflate_zlib_compress_bound(compressor_.get(), bytes.size())));
        const std::size_t size = libdeflate_zlib_compress(compressor_.get(), bytes.data(), bytes.size(),
                                                          compressed_.data(), compressed_.size());
        batch_.clear();
        batch_.add_message(TraceField::packet, [&] {
            batch_.add_number(PacketField::sequence, 1);
            batch_.add_bytes(PacketField::compressed_packets, {compressed_.data(), size});
        });
        file_.append(batch_.bytes());
    }

    TraceFile file_;
    std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor_{
        libdeflate_alloc_compressor(1), libdeflate_free_compressor};
    MessageBuffer batch_;
    std::string compressed_;
    bool is_open_ = true;
    std::future<void> written_;  // last, so that its end is awaited first
};

class PftraceWriter : public Output, private ArgSink {
public:
    PftraceWriter(const std::string& path, const RunDescription& run) : file_(path), family_(run.family()) {
        write_run(run);
        for (std::size_t key = 0; key < arg_names.size(); ++key) {
            intern(InternedField::annotation_name, key + 1, arg_names[key]);
        }
        file_.take(packets_);
        file_.finish_batch();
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
            write_event_as(RecordField::undrawn_stay);
        }
        if (packets_.bytes().size() >= compressed_together) {
            file_.take(packets_);
        }
    }

    void finish(const RunEnd& end) override {
        if (!file_.is_open()) {
            return;
        }
        event_.clear();
        event_.add_number(EndField::complete, end.complete);
        event_.add_number(EndField::time_ps, end.time.count());
        write_event_as(RecordField::end);
        file_.take(packets_);
        file_.close();
    }

private:
    template <typename Fill>
    void write_packet(const Fill& fill) {
        packets_.add_message(TraceField::packet, [&] {
            packets_.add_number(PacketField::sequence, 1);
            fill();
        });
    }

    void write_event_as(RecordField field) {
        write_packet([&] {
            if (field == RecordField::run) {
                packets_.add_number(PacketField::sequence_flags, state_cleared);
            }
            packets_.add_message(PacketField::own_record, [&] { packets_.add_bytes(field, event_.bytes()); });
        });
    }

    void write_run(const RunDescription& run) {
        event_.add_number(RunField::format, timeline_format);
        event_.add_bytes(RunField::version, run.hcasim_version);
        for (const std::string& word : run.command_line) {
            event_.add_bytes(RunField::word, word);
        }
        event_.add_number(RunField::nodes, run.nodes);
        event_.add_number(RunField::adapters, run.adapters);
        event_.add_number(RunField::partial, run.partial);
        for (const auto& [key, value] : run.parameters) {
            event_.add_bytes(RunField::key, key);
            event_.add_bytes(RunField::value, value);
        }
        write_event_as(RecordField::run);
    }

    void intern(InternedField table, std::uint64_t id, std::string_view text) {
        write_packet([&] {
            packets_.add_message(PacketField::interned_data, [&] {
                packets_.add_message(table, [&] {
                    packets_.add_number(NameField::id, id);
                    packets_.add_bytes(NameField::text, text);
                });
            });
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

    // A group has no parent, which is 0.
    void describe_track(std::uint64_t id, int parent, std::string_view name) {
        write_packet([&] {
            packets_.add_message(PacketField::track_descriptor, [&] {
                packets_.add_number(TrackField::id, id);
                packets_.add_bytes(TrackField::name, name);
                if (parent != 0) {
                    packets_.add_number(TrackField::parent, parent);
                }
            });
        });
    }

    // The lanes of a resource have one name, so the viewer shows them as one track.
    void write_track(std::uint64_t track, const Probe& probe, int lane) {
        const int group = process_of(probe.resource);
        if (groups_.insert(group).second) {
            describe_track(group, 0, process_title(probe.resource));
        }
        // The viewer sorts by name. The number puts threads first, and blocks in the order of a send's way.
        const Block block = probe.resource.block;
        describe_track(track, group,
                       fmt::format("{:02} {}", is_of_program(block) ? 0 : 1 + static_cast<int>(block),
                                   track_title(probe, family_)));
        begin_declaration("thread_name");
        event_.add_number(EventField::track, track);
        put_track(probe.resource, lane, *this);
        end_declaration();
    }

    void describe_stay(const Probe& probe, std::uint64_t track) {
        begin_event(SliceEdge::begin, track);
        if (probe.resource.block == Block::sample || probe.resource.block == Block::span) {
            event_.add_bytes(EventField::name, slice_title(probe));
        } else {
            event_.add_number(EventField::name_id, id_of_stage(probe.stage));
        }
        for (const RequestId request : {probe.request, probe.cause}) {
            if (request != RequestId::none) {
                event_.add_fixed(EventField::flow, flow_of(request));
            }
        }
        args_.put_stay(probe.evidence.kind == Evidence::Kind::packet ? without_payload(probe) : probe, *this);
    }

    // By the address of the name, which is quick. One name may then have several numbers, which does no harm.
    std::uint64_t id_of_stage(const char* stage) {
        const auto [entry, is_new] = stage_ids_.try_emplace(stage, stage_ids_.size() + 1);
        if (is_new) {
            intern(InternedField::event_name, entry->second, stage);
        }
        return entry->second;
    }

    void begin_event(SliceEdge edge, std::uint64_t track) {
        event_.clear();
        event_.add_number(EventField::type, edge);
        event_.add_number(EventField::track, track);
    }

    void write_edge(std::int64_t ns) {
        write_packet([&] {
            packets_.add_number(PacketField::timestamp, ns);
            packets_.add_bytes(PacketField::track_event, event_.bytes());
        });
    }

    void begin_declaration(std::string_view name) override {
        event_.clear();
        event_.add_bytes(EventField::name, name);
    }
    void end_declaration() override { write_event_as(RecordField::declaration); }

    template <typename Fill>
    void annotate(ArgKey key, const Fill& fill) {
        event_.add_message(EventField::annotation, [&] {
            event_.add_number(AnnotationField::name_id, static_cast<std::uint64_t>(key) + 1);
            fill();
        });
    }
    void put_number(ArgKey key, std::int64_t number) override {
        annotate(key, [&] { event_.add_number(AnnotationField::number, number); });
    }
    void put_word(ArgKey key, std::string_view word) override { put_text(key, word); }
    void put_text(ArgKey key, std::string_view text) override {
        annotate(key, [&] { event_.add_bytes(AnnotationField::text, text); });
    }

    BatchWriter file_;
    std::string family_;
    MessageBuffer packets_;
    MessageBuffer event_;
    Tracks tracks_;
    StayArgs args_;
    std::set<int> groups_;
    std::unordered_map<const char*, std::uint64_t> stage_ids_;
    bool is_drawing_ = false;
};

}  // namespace

std::unique_ptr<Output> make_pftrace_writer(const std::string& path, const RunDescription& run) {
    return std::make_unique<PftraceWriter>(path, run);
}

}  // namespace hcasim::trace
