// The fields of Perfetto's protobuf that we use, by their numbers in its schema, and those of our own record.
#pragma once

#include <cstddef>
#include <protozero/types.hpp>
#include <string_view>

namespace hcasim::trace::perfetto {

using protozero::pbf_tag_type;

enum class TraceField : pbf_tag_type { packet = 1 };

enum class PacketField : pbf_tag_type {
    timestamp = 8,
    sequence = 10,
    track_event = 11,
    interned_data = 12,
    sequence_flags = 13,
    compressed_packets = 50,
    track_descriptor = 60,
    // Perfetto skips a field that it does not know.
    own_record = 9900,
};
inline constexpr int state_cleared = 1;

enum class EventField : pbf_tag_type {
    annotation = 4,
    type = 9,
    name_id = 10,
    track = 11,
    name = 23,
    flow = 47
};
enum class SliceEdge { begin = 1, end = 2 };
enum class AnnotationField : pbf_tag_type { name_id = 1, number = 4, text = 6 };

enum class InternedField : pbf_tag_type { event_name = 2, annotation_name = 3 };
enum class NameField : pbf_tag_type { id = 1, text = 2 };

enum class TrackField : pbf_tag_type { id = 1, name = 2, parent = 5 };

// A declaration and an undrawn stay are each a track event.
enum class RecordField : pbf_tag_type { signature = 1, run, declaration, undrawn_stay, end };
enum class RunField : pbf_tag_type { format = 1, version, word, nodes, adapters, partial, key, value };
enum class EndField : pbf_tag_type { complete = 1, time_ps };

// A first packet whose record has the signature "hcasim".
inline constexpr std::string_view file_signature = "\x0a\x0c\xe2\xea\x04\x08\x0a\x06hcasim";

// Of a packet, and of the packets that are compressed in it.
inline constexpr std::size_t largest_packet = std::size_t{8} << 20;

}  // namespace hcasim::trace::perfetto
