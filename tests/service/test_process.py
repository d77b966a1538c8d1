"""`askfill serve` as a process: its output, its signals and its disk."""

import os
import resource
import subprocess
import sys

import httpx
import pytest

from askfill import InputError
from benchmarks.service import killed_under_load


def test_every_acknowledged_answer_survives_a_kill_once(tmp_path):
    counts = killed_under_load(tmp_path, 1, 0.1)
    assert counts["acknowledged"] > 0
    assert counts["cut off"] > 0
    assert (counts["lost"], counts["doubled"], counts["torn"]) == (0, 0, 0)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="limits another process's files")
def test_a_full_disk_acknowledges_nothing_and_the_server_goes_on(serve, path):
    command = [sys.executable, "-m", "askfill", "serve", path, "--port", "0", "--levels", "1,2,3"]
    environment = {name: value for name, value in os.environ.items() if name != "ASKFILL_TOKEN"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        try:
            url, token = process.stdout.readline().strip().split("/#token=")
            assert url.startswith("http://127.0.0.1:")
            with pytest.raises(InputError, match="Another server"), serve():
                pass
            headers = {"authorization": f"Bearer {token}"}
            with httpx.Client(base_url=url, headers=headers, timeout=300) as study:

                def send(k):
                    lines = [{"row": k, "col": col, "value": 2} for col in range(50)]
                    return study.post("/answers", json=lines)

                _, most = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
                resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (200_000, most))
                replies = [send(k) for k in range(20)]
                assert {reply.status_code for reply in replies} == {200, 507}
                assert all(r.is_success or "Nothing was stored" in r.text for r in replies)
                resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (most, most))
                replies.append(send(20))
                assert replies[-1].is_success
        finally:
            process.terminate()
        notices = process.communicate()[1]
    assert (process.returncode, token in notices, "Traceback" in notices) == (0, False, False)
    assert not path.with_name(path.name + "-wal").exists()
    acknowledged = [id for reply in replies if reply.is_success for id in reply.json()["ids"]]
    with serve() as study:
        assert [answer["id"] for answer in study.got("/answers")] == acknowledged
