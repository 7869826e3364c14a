"""Takes a .pftrace and a count. Writes so many copies, 0.pftrace and on, each with other bytes changed."""
import random
import sys
import zlib

SIGNATURE_SIZE = 14


def read_field(data, at):
    """Returns the bytes of the length-delimited field at `at`, and where it ends."""
    while data[at] & 0x80:
        at += 1
    size = shift = 0
    while shift == 0 or data[at] & 0x80:
        at += 1
        size |= (data[at] & 0x7F) << shift
        shift += 7
    return data[at + 1 : at + 1 + size], at + 1 + size


def field(tag, content):
    size = len(content)
    return tag + bytes([size & 0x7F | 0x80, size >> 7 & 0x7F | 0x80, size >> 14]) + content


with open(sys.argv[1], "rb") as file:
    trace = file.read()
batches = []
position = SIGNATURE_SIZE
while position < len(trace):
    packet, position = read_field(trace, position)
    batches.append(zlib.decompress(read_field(packet, 2)[0]))

for seed in range(int(sys.argv[2])):
    dice = random.Random(seed)
    damaged = [bytearray(batch) for batch in batches]
    for _ in range(1 + seed % 4):
        damaged[-1][dice.randrange(len(damaged[-1]))] ^= 1 << dice.randrange(8)
    with open(f"{seed}.pftrace", "wb") as file:
        file.write(trace[:SIGNATURE_SIZE])
        for batch in damaged:
            file.write(field(b"\x0a", field(b"\x92\x03", zlib.compress(batch))))
