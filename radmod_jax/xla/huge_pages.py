"""Makes glibc's allocator ask Linux for huge pages.

XLA's CPU runtime takes its scratch memory from the system anew at each call, and with small pages the faults
are a third of a training step. Huge pages avoid them, and freed memory still goes back to the system. Keeping
it with `mallopt` instead is no faster, and fragments the heap to several times its size.
"""

import os
import platform
import sys

_TUNABLE = "glibc.malloc.hugetlb"


def restart_with_huge_pages() -> None:
    """Runs this process's command line again with huge pages on, since glibc reads the setting only at start.

    Call it before the program does anything else. It returns at once with any other C library, or if
    `GLIBC_TUNABLES` already sets `glibc.malloc.hugetlb`; 0 there keeps huge pages off.
    """
    tunables = os.environ.get("GLIBC_TUNABLES", "")
    in_notebook = "IPython" in sys.modules  # `%run` would restart the kernel
    if not in_notebook and _TUNABLE not in tunables and platform.libc_ver()[0] == "glibc":
        os.environ["GLIBC_TUNABLES"] = f"{tunables}:{_TUNABLE}=1".lstrip(":")
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
