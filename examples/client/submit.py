"""Submits a spec to a coordinator and watches the run, over gRPC.

pip install grpcio-tools
mkdir -p target/client
python -m grpc_tools.protoc -I proto --python_out target/client --grpc_python_out target/client proto/archipel/v1/*.proto
PYTHONPATH=target/client python examples/client/submit.py examples/tetris.toml stop.generations=10 evaluation.validation_episodes=20
"""

import os
import sys
from pathlib import Path

import grpc
from archipel.v1 import runs_pb2, runs_pb2_grpc


def search(spec: Path, overrides: list[str]) -> bool:
    """Prints progress to standard error, and the result as JSON. Returns whether it finished."""
    address = os.environ.get("ARCHIPEL_COORDINATOR", "127.0.0.1:7470")
    token = os.environ.get("ARCHIPEL_TOKEN")
    metadata = [("authorization", f"Bearer {token}")] if token else []
    with grpc.insecure_channel(address) as channel:
        runs = runs_pb2_grpc.RunServiceStub(channel)
        request = runs_pb2.SubmitRequest(
            spec=spec.read_text(encoding="utf-8-sig"), overrides=overrides
        )
        run = runs.Submit(request, metadata=metadata).run
        watch = runs_pb2.WatchRunRequest(id=run.id)
        for update in runs.WatchRun(watch, metadata=metadata):
            run = update.run
            score = f"{run.score:g}" if run.HasField("score") else "none"
            print(f"generation {run.generations}, score {score}", file=sys.stderr)
    print(run.json)
    return bool(run.state == runs_pb2.RUN_STATE_FINISHED)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit("usage: submit.py SPEC [KEY=VALUE...]")
    try:
        sys.exit(0 if search(Path(sys.argv[1]), sys.argv[2:]) else 1)
    except grpc.RpcError as error:
        sys.exit(f"{error.code().name}: {error.details()}")
    except (OSError, UnicodeError) as error:
        sys.exit(f"{sys.argv[1]}: {error}")
