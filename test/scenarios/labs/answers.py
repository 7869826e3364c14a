#!/usr/bin/python3
"""usage: answers.py LABS NUMBER

Measures each figure that a lab's answers quote, and fails if the answers hold a number that was not measured.
"""
import os
import pathlib
import re
import subprocess
import sys
import tempfile
import xml.etree.ElementTree

WORDS = {"none": 0, "one": 1, "two": 2, "twice": 2, "three": 3, "four": 4, "five": 5, "six": 6, "eight": 8}

labs, number = pathlib.Path(sys.argv[1]), sys.argv[2]
directory = next(labs.glob(number + "-*"))
answers = " ".join((directory / "README.md").read_text().split("</summary>")[1].split())


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def run(file, *options, edits=()):
    source = (directory / f"{file}.cpp").read_text()
    for old, new in edits:
        assert old in source, old
        source = source.replace(old, new)
    pathlib.Path("tried.cpp").write_text(source)
    text = output_of(labs / "lab", "run", number, "tried.cpp", *options)
    return {name: float(value) for name, value in re.findall(r"^(\w+) +([\d.]+)$", text, re.M)}


def explain(*options):
    return output_of("hcasim", "explain", *options, "run.pftrace")


def found(pattern, text):
    return float(re.search(pattern, text)[1])


def ladder():
    return [element.text for element in xml.etree.ElementTree.parse("run.svg").iterfind(".//{*}text")]


def quoted(phrase, *values):
    """A phrase with "about" may be 10% off. Any other must be exact."""
    global answers
    match = re.search(re.escape(phrase).replace(r"\{\}", r"(\d+(?:\.\d+)?|[a-z]+)"), answers)
    assert match, f"the answers do not say: {phrase}"
    for text, value in zip(match.groups(), values, strict=True):
        said = WORDS[text] if text in WORDS else float(text)
        assert abs(said - value) <= (0.1 * said if "about" in phrase else 0), f"'{match[0]}', but it is {value}"
    answers = answers.replace(match[0], "", 1)


def first_send():
    times = run("solution", "--trace", "run.pftrace")
    path = explain("--until", "completion")
    quoted("about {}% of the time", 100 * times["second_posted_ns"] / times["second_received_ns"])
    quoted("reads host memory {}", len(re.findall("node 1 PCIe .* DMA read", path)))
    quoted("about {} ns go into PCIe and about {} ns", found(r"PCIe (\d+) ns", path), found(r"wire (\d+) ns", path))
    quoted("stalls for about {} ns", found(r"receive_stall +([\d.]+)", path))
    quoted("waits for {} more reads", explain("--request", "slowest").count(" mtt_fetch "))
    quoted("about {} ns later", times["first_received_ns"] - times["second_received_ns"])


def inline():
    def three_ways(*options):
        return [run("starter", *options), run("solution", "--set=hca.blueflame=false", *options), run("solution", *options)]

    ways = three_ways()
    quoted("makes {} reads, with it {} read, and with BlueFlame {}", *(way["wqe_reads_8"] + way["payload_reads_8"] for way in ways))
    quoted("costs about {} ns", (ways[0]["latency_ns_8"] - ways[2]["latency_ns_8"]) / 2)
    crossing = found(r'\[pcie\](?s:.*?)\nlatency = \{ value = "([\d.]+)ns', output_of("hcasim", "profile"))
    slower = three_ways(f"--set=pcie.latency={crossing + 100}ns")
    growth = [slow["latency_ns_8"] - usual["latency_ns_8"] for slow, usual in zip(slower, ways)]
    quoted("sender's PCIe {}", round(growth[2] / 100))
    quoted("about {} ns, {} ns and {} ns", *growth)
    large = run("solution", edits=[("return 192", "return 800")])
    quoted("WRITE of 800 bytes takes about {} ns longer", large["latency_ns_800"] - large["not_inline_ns_800"])


def batching():
    quoted("its core, and reaches about {} million", run("starter", "--trace", "run.pftrace")["million_writes_a_second"])
    assert re.search("The limit is (the driver on )?core", explain())
    chained = run("solution", "--trace", "run.pftrace")
    assert "The limit is the fetch of WQEs" in explain()
    quoted("{} doorbells and {} completions", chained["doorbells_and_blueflames"], chained["completions"])
    quoted("the rate is about {} million", chained["million_writes_a_second"])
    quoted("reads {} at a time", found(r'\nfetch_wqes = \{ value = "(\d+)', output_of("hcasim", "profile")))
    quoted("falls to about {} million", run("solution", edits=[("batch = 16", "batch = 128")])["million_writes_a_second"])


def events():
    polling, moderated = run("starter"), run("solution")
    sleeping = run("solution", edits=[("return ibv_modify_cq(cq, &change)", "return cq == nullptr")])
    assert (polling["interrupts"], polling["cpu_per_cent"], sleeping["interrupts"]) == (0, 100, sleeping["messages"])
    quoted("its mean delay is about {} us", polling["mean_delay_us"])
    quoted("about {}% of a core. Its mean delay is about {} us", sleeping["cpu_per_cent"], sleeping["mean_delay_us"])
    quoted("leaves {} interrupts", moderated["interrupts"])
    quoted("the mean delay is about {} us", moderated["mean_delay_us"])


def registration():
    each_time = run("starter")
    costs = [each_time[f"mean_fetch_ns_{size}"] - each_time[f"bare_read_ns_{size}"] for size in (1024, 16384)]
    assert costs[1] < 1.1 * costs[0]
    quoted("about {}% of the starter's", 100 * each_time["bare_read_ns_1024"] / each_time["mean_fetch_ns_1024"])
    quoted("take about {} us", costs[0] / 1000)
    quoted("need {} registrations", run("solution")["slow_fetches"])


def retries():
    quoted("takes about {} s", run("starter")["lone_loss_us"] / 1e6)
    quoted("takes about {} ms", run("solution", edits=[("timeout = 9", "timeout = 1")])["lone_loss_us"] / 1e3)
    run("solution", "--ladder", "run.svg", "--report", "run.html")
    packets = ladder()
    assert packets.count("lost") == 2 and "NAK, PSN 3" in packets
    quoted("makes {} packets", sum(f"SEND_ONLY, PSN {psn}, again" in packets for psn in range(1, 9)))
    quoted("{} NAKs come first", packets.count("RNR_NAK, PSN 9"))
    assert not re.search(r"RNR_NAK[^\n]{0,40}0x11|0x11[^\n]{0,40}RNR_NAK", pathlib.Path("run.html").read_text())


def connecting():
    times = run("solution", "--ladder", "run.svg")
    quoted("first of {} packets", ladder().count("a management datagram"))
    quoted("about {} ms by hand, and about {} ms", times["by_hand_us"] / 1000, times["with_rdma_cm_us"] / 1000)


def ring_buffer():
    for seed in "1234":
        figures = run("solution", "--seed", seed)
        assert figures["intact_messages"] == 2000
    quoted("makes {} posts", figures["posts_of_the_receiver"])
    try:
        run("solution", edits=[("sent - load(link.memory) == slots", "false")])
        sys.exit("the lab needs no flow control")
    except subprocess.CalledProcessError as failure:
        assert "still waiting" in failure.stdout


def key_value():
    best = run("solution")
    quoted("in about {} us. An RPC takes about {} us", best["read_ns"] / 1000, best["rpc_ns"] / 1000)
    alone = run("solution", "--trace", "run.pftrace", edits=[("written - taken < window", "written == taken")])
    assert "The limit" not in explain()
    quoted("about {} million a second. The goal needs at least {} in flight", alone["million_rpcs_a_second"], best["rpc_ns"] / 100)
    quoted("reaches about {} million", best["million_rpcs_a_second"])


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    [first_send, inline, batching, events, registration, retries, connecting, ring_buffer, key_value][int(number) - 1]()
unchecked = re.findall(r".{0,30}\d.{0,30}", answers)
assert not unchecked, f"nothing measures these: {unchecked}"
