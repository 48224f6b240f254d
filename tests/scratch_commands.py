"""Command benchmarks that print the latencies which a test asks for."""

import json

# Prints its commit's level, with 0.3% of noise seeded by the number of runs so far.
BENCH = """\
echo "$1" >> "$RUN_LOG"
count=0
while read -r _; do count=$((count + 1)); done < "$RUN_LOG"
[ "$count" != "${INTERRUPT_AT:-}" ] || { kill -TERM $PPID; sleep 9; }
N=$2
. "./$1.level"
echo "Latency: $((level * (997 + count * count * 7919 % 1009 % 7))) ns"
"""


def manifest(run, *, top="", archs=("any",), latency="Latency: (\\S+)", unit="us", **keys):
    command = {"run": run, "latency": latency, "unit": unit, **keys}
    lines = (f"{key} = {json.dumps(value)}" for key, value in command.items())
    return "\n".join([f"archs = {json.dumps(archs)}", top, "[command]", *lines, ""])


def benchmark(name, level=100, top=""):
    """Its files. `NAME.level` is shell that sets `level`, in microseconds, and may use N."""
    build = ["sh", "-c", f'echo {name} >> "$BUILD_LOG"; sh -n {name}.level']
    run = ["sh", "bench.sh", name, "{N}"]
    text = manifest(run, top=top, unit="ns", build=build, inputs=[f"{name}.*"])
    return {"bench.sh": BENCH, f"kernels/{name}.toml": text, f"{name}.level": f"level={level}\n"}
