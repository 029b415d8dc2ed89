"""On PYTHONPATH, takes from every Python process what Windows lacks or forbids."""

import errno
import mmap
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

_LACKING = {
    os: "fchmod fchown fdatasync fork getpgid getuid killpg mkfifo nice posix_fadvise "
    "posix_fallocate pread preadv pwrite pwritev sched_getaffinity sendfile setsid sysconf wait4",
    signal: "SIGALRM SIGCHLD SIGHUP SIGPIPE SIGQUIT SIGUSR1 alarm pthread_sigmask",
    mmap: "MADV_DONTNEED MADV_SEQUENTIAL MADV_WILLNEED MAP_PRIVATE MAP_SHARED PROT_READ",
}
for module, names in _LACKING.items():
    for name in names.split():
        vars(module).pop(name, None)
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pwd", "resource", "termios"]))


class _Mapping(mmap.mmap):
    @property
    def madvise(self):
        raise AttributeError("madvise")


mmap.mmap = _Mapping


def _files_in_use(process):
    """What a process and its children have open or mapped, where /proc tells."""
    home = Path("/proc", process)
    for link in home.glob("fd/*"):
        with suppress(OSError):
            yield str(link.readlink())
    with suppress(OSError):
        yield from (line.split(maxsplit=5)[-1] for line in (home / "maps").read_text().splitlines())
        for children in home.glob("task/*/children"):
            for child in children.read_text().split():
                yield from _files_in_use(child)


def _refuse_files_in_use(event, arguments):
    """A file that is open or mapped cannot be renamed, replaced or deleted."""
    paths = {"os.rename": arguments[:2], "os.remove": arguments[:1]}.get(event, ())
    for path in map(os.path.realpath, paths):
        # The name of a TemporaryFile goes at once, which Windows does in its own way.
        if not Path(path).name.startswith("tmp") and path in _files_in_use("self"):
            print(f"{event} on {path}, which is in use", file=sys.stderr)
            raise PermissionError(errno.EACCES, "the file is in use", path)


sys.addaudithook(_refuse_files_in_use)
