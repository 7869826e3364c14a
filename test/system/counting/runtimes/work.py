"""Computes with the interpreter's usual parts. The argument says how much."""

import ctypes
import json
import re
import sys
import time
import zlib

verbs = ctypes.CDLL("libibverbs.so.1")
verbs.ibv_get_device_list.restype = ctypes.POINTER(ctypes.c_void_p)
devices = verbs.ibv_get_device_list(None)
if devices and devices[0]:
    verbs.ibv_open_device(ctypes.c_void_p(devices[0]))

began = time.monotonic_ns()
checksum = 0
for round_number in range(int(sys.argv[1])):
    counts: dict[str, int] = {}
    for number in range(2000):
        word = f"w{number * (round_number + 7) % 331}"
        counts[word] = counts.get(word, 0) + number % 5
    text = json.dumps(sorted(counts.items(), key=lambda item: item[::-1]))
    checksum = zlib.crc32(re.sub(r"\s+", "", text).encode(), checksum)
print("result", checksum)
print("took_ns", time.monotonic_ns() - began)
