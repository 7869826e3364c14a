#include "tools/trace/perfetto/reader.h"

#include <fmt/core.h>
#include <libdeflate.h>

#include <algorithm>
#include <memory>
#include <protozero/pbf_message.hpp>
#include <system_error>

#include "tools/trace/perfetto/schema.h"
#include "tools/trace/timeline_event.h"

namespace hcasim::trace {
namespace {

using namespace perfetto;
using protozero::data_view;
using protozero::pbf_message;
using protozero::pbf_wire_type;
using protozero::tag_and_type;

template <typename Field>
constexpr std::uint32_t number_in(Field field) {
    return tag_and_type(field, pbf_wire_type::varint);
}

template <typename Field>
constexpr std::uint32_t bytes_in(Field field) {
    return tag_and_type(field, pbf_wire_type::length_delimited);
}

class PacketPlayer {
public:
    explicit PacketPlayer(const Playback& playback) : playback_(playback) {}

    bool has_begun() const { return sink_ != nullptr; }
    const RunEnd& end() const { return end_; }

    // All packets of a file are compressed, and none twice.
    void play_compressed(data_view outer) {
        for (pbf_message<PacketField> packet(outer);
             packet.next(PacketField::compressed_packets, pbf_wire_type::length_delimited);) {
            const data_view compressed = packet.get_view();
            std::size_t size = 0;
            if (libdeflate_zlib_decompress(decompressor_.get(), compressed.data(), compressed.size(),
                                           room_->data(), room_->size(), &size) != LIBDEFLATE_SUCCESS) {
                throw BadTimeline("its packets cannot be decompressed");
            }
            for (pbf_message<TraceField> trace(room_->data(), size);
                 trace.next(TraceField::packet, pbf_wire_type::length_delimited);) {
                play_packet(trace.get_view());
            }
        }
    }

private:
    void play_packet(pbf_message<PacketField> packet) {
        while (packet.next()) {
            if (packet.tag_and_type() == bytes_in(PacketField::track_event)) {
                play_stay(packet.get_view());
            } else if (packet.tag_and_type() == bytes_in(PacketField::interned_data)) {
                take_names(packet.get_view());
            } else if (packet.tag_and_type() == bytes_in(PacketField::own_record)) {
                play_record(packet.get_view());
            } else {
                packet.skip();
            }
        }
    }

    void play_record(pbf_message<RecordField> record) {
        while (record.next()) {
            if (record.tag_and_type() == bytes_in(RecordField::run) && !has_begun()) {
                begin(record.get_view());
            } else if (record.tag_and_type() == bytes_in(RecordField::declaration)) {
                read_event(record.get_view());
                decoder_.declare(event_);
            } else if (record.tag_and_type() == bytes_in(RecordField::undrawn_stay)) {
                play_stay(record.get_view());
            } else if (record.tag_and_type() == bytes_in(RecordField::end)) {
                take_end(record.get_view());
            } else {
                record.skip();
            }
        }
    }

    void begin(pbf_message<RunField> fields) {
        RunDescription run;
        std::int64_t format = -1;
        std::int64_t nodes = 0;
        std::int64_t adapters = 1;
        for (std::string key; fields.next();) {
            switch (fields.tag_and_type()) {
                case number_in(RunField::format):
                    format = fields.get_int64();
                    break;
                case bytes_in(RunField::version):
                    run.hcasim_version = fields.get_string();
                    break;
                case bytes_in(RunField::word):
                    run.command_line.push_back(fields.get_string());
                    break;
                case number_in(RunField::nodes):
                    nodes = fields.get_int64();
                    break;
                case number_in(RunField::adapters):
                    adapters = fields.get_int64();
                    break;
                case number_in(RunField::partial):
                    run.partial = fields.get_uint64() != 0;
                    break;
                case bytes_in(RunField::key):
                    key = fields.get_string();
                    break;
                case bytes_in(RunField::value):
                    run.parameters[key] = fields.get_string();
                    break;
                default:
                    fields.skip();
            }
        }
        settle_description(run, format, nodes, adapters);
        sink_ = &playback_.begin(run);
    }

    void take_end(pbf_message<EndField> fields) {
        while (fields.next()) {
            if (fields.tag_and_type() == number_in(EndField::complete)) {
                end_.complete = fields.get_uint64() != 0;
            } else if (fields.tag_and_type() == number_in(EndField::time_ps)) {
                end_.time = std::clamp(Time{fields.get_int64()}, Time{}, never);
            } else {
                fields.skip();
            }
        }
    }

    void take_names(pbf_message<InternedField> tables) {
        constexpr std::uint64_t most_names = 4096;
        constexpr std::size_t longest_name = 256;
        while (tables.next()) {
            const bool is_stage = tables.tag_and_type() == bytes_in(InternedField::event_name);
            if (!is_stage && tables.tag_and_type() != bytes_in(InternedField::annotation_name)) {
                tables.skip();
                continue;
            }
            pbf_message<NameField> name(tables.get_view());
            const std::uint64_t id =
                name.next(NameField::id, pbf_wire_type::varint) ? name.get_uint64() : most_names;
            if (id >= most_names || !name.next(NameField::text, pbf_wire_type::length_delimited)) {
                throw BadTimeline("a name has no text, or a number that is out of range");
            }
            stages_.resize(std::max(stages_.size(), id + 1));
            keys_.resize(stages_.size());
            if (is_stage) {
                stages_[id] = name.get_string().substr(0, longest_name);
            } else {
                keys_[id] = parse_arg_key(name.get_string());
            }
        }
    }

    std::size_t known_name(std::uint64_t id) const {
        if (id >= stages_.size()) {
            throw BadTimeline("an event uses a name that was not declared");
        }
        return id;
    }

    // Returns whether the event begins a slice.
    bool read_event(pbf_message<EventField> fields) {
        bool begins = false;
        event_.clear();
        while (fields.next()) {
            if (fields.tag_and_type() == bytes_in(EventField::annotation)) {
                read_annotation(fields.get_view());
            } else if (fields.tag_and_type() == number_in(EventField::type)) {
                begins = fields.get_enum() == static_cast<int>(SliceEdge::begin);
            } else if (fields.tag_and_type() == number_in(EventField::track)) {
                event_.track = fields.get_int64();
            } else if (fields.tag_and_type() == number_in(EventField::name_id)) {
                event_.name = stages_[known_name(fields.get_uint64())];
            } else if (fields.tag_and_type() == bytes_in(EventField::name)) {
                event_.name = fields.get_string();
            } else {
                fields.skip();
            }
        }
        return begins;
    }

    void read_annotation(pbf_message<AnnotationField> fields) {
        for (std::optional<ArgKey> key; fields.next();) {
            if (fields.tag_and_type() == number_in(AnnotationField::name_id)) {
                key = keys_[known_name(fields.get_uint64())];
            } else if (key && fields.tag_and_type() == number_in(AnnotationField::number)) {
                event_.number(*key) = fields.get_int64();
            } else if (key && fields.tag_and_type() == bytes_in(AnnotationField::text)) {
                const data_view text = fields.get_view();
                event_.text(*key).assign(text.data(), text.size());
            } else {
                fields.skip();
            }
        }
    }

    void play_stay(data_view event) {
        if (!has_begun()) {
            throw BadTimeline("a slice comes before the run's description");
        }
        if (const std::optional<Probe> probe =
                read_event(event) ? decoder_.decode_stay(event_) : std::nullopt) {
            end_.time = std::max(end_.time, probe->ended);
            sink_->record(*probe);
        }
    }

    using Room = std::array<char, largest_packet>;

    const Playback& playback_;
    std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor_{
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor};
    std::unique_ptr<Room> room_{new Room};  // not cleared, so that only the pages in use take memory
    std::vector<std::string> stages_;
    std::vector<std::optional<ArgKey>> keys_;
    TimelineEvent event_;
    EventDecoder decoder_;
    RunEnd end_{Time{}, false};
    ProbeSink* sink_ = nullptr;
};

// Cuts a file into its packets, without holding more than one.
class PacketStream {
public:
    explicit PacketStream(std::FILE& file) : file_(file) {}

    // Nothing at the end of the file.
    std::optional<data_view> next() {
        const int tag = std::fgetc(&file_);
        if (tag == EOF) {
            return std::nullopt;
        }
        if (tag != static_cast<int>(bytes_in(TraceField::packet))) {
            throw BadTimeline("no packet begins there");
        }
        is_within_packet_ = true;
        std::string length;
        for (int byte = 0x80; (byte & 0x80) != 0 && length.size() < protozero::max_varint_length;) {
            if (byte = std::fgetc(&file_); byte == EOF) {
                return std::nullopt;
            }
            length += static_cast<char>(byte);
        }
        const char* digits = length.data();
        const std::uint64_t size = protozero::decode_varint(&digits, digits + length.size());
        if (size > largest_packet) {
            throw BadTimeline(fmt::format("a packet is longer than {} MiB", largest_packet >> 20));
        }
        packet_.resize(size);
        if (std::fread(packet_.data(), 1, size, &file_) != size) {
            return std::nullopt;
        }
        is_within_packet_ = false;
        taken_ += 1 + length.size() + size;
        return packet_;
    }

    std::size_t taken() const { return taken_; }
    bool is_within_packet() const { return is_within_packet_; }

private:
    std::FILE& file_;
    std::string packet_;
    std::size_t taken_ = file_signature.size();
    bool is_within_packet_ = false;
};

}  // namespace

bool take_pftrace_signature(std::FILE& file) {
    std::string start(file_signature.size(), '\0');
    start.resize(std::fread(start.data(), 1, start.size(), &file));
    if (start == file_signature) {
        return true;
    }
    // The file may be a pipe. The GNU C library takes back any number of bytes.
    std::for_each(start.rbegin(), start.rend(), [&](unsigned char byte) { std::ungetc(byte, &file); });
    return false;
}

RunEnd read_pftrace(std::FILE& file, const std::string& name, std::int64_t size, const Playback& playback) {
    PacketStream stream(file);
    PacketPlayer player(playback);
    const auto damaged = [&](const char* fault) {
        return std::runtime_error(fmt::format("{} is damaged near byte {}: {}", name, stream.taken(), fault));
    };
    try {
        while (const std::optional<data_view> packet = stream.next()) {
            player.play_compressed(*packet);
            if (playback.progress && size > 0) {
                playback.progress(static_cast<double>(stream.taken()) / static_cast<double>(size));
            }
        }
    } catch (const BadTimeline& bad) {
        throw damaged(bad.what());
    } catch (const protozero::exception&) {
        throw damaged("it is not valid protobuf");
    }
    if (std::ferror(&file) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot read " + name);
    }
    if (!player.has_begun()) {
        throw std::runtime_error(name + " is cut short before the end of the run's description");
    }
    if (stream.is_within_packet()) {
        throw TruncatedTimeline(fmt::format("{} is cut short after {} bytes", name, stream.taken()));
    }
    return player.end();
}

}  // namespace hcasim::trace
