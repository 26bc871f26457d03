import os
import platform
import subprocess
import sys

import pytest

# The command, with its work replaced by a report of the environment that its process started with.
REPORT = """
import os, pathlib, sys, types
def report(arguments):
    assert b"hugetlb" in pathlib.Path("/proc/self/environ").read_bytes()  # as it was at the start
    print(os.environ["GLIBC_TUNABLES"], sys.argv[1:], input())
sys.modules["radmod_jax.cli"] = types.SimpleNamespace(main=report)
from radmod_jax.__main__ import main
"""


def started(script, tunables):
    env = {key: value for key, value in os.environ.items() if key != "GLIBC_TUNABLES"}
    env |= {"GLIBC_TUNABLES": tunables} if tunables else {}
    command = [sys.executable, "-c", script, "a b"]
    return subprocess.check_output(command, env=env, input="piped", text=True, timeout=60).strip()


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the setting is glibc's")
@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (None, "glibc.malloc.hugetlb=1"),
        ("glibc.malloc.arena_max=4", "glibc.malloc.arena_max=4:glibc.malloc.hugetlb=1"),
        ("glibc.malloc.hugetlb=0", "glibc.malloc.hugetlb=0"),
    ],
)
def test_the_command_starts_with_huge_pages_and_keeps_its_input_and_the_users_settings(given, expected):
    assert started(REPORT + "main()", given) == f"{expected} ['a b'] piped"


def test_importing_changes_nothing():
    assert started("import os, radmod_jax.__main__; print(os.getenv('GLIBC_TUNABLES'))", None) == "None"
