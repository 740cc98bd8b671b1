"""The binary under test, run in a clean environment and held to a clean exit."""

import os
import re
import signal
from pathlib import Path

from support.process import Process

REPOSITORY = Path(__file__).resolve().parents[3]
BINARY = Path(os.environ.get("POSTERN", REPOSITORY / "build/postern")).resolve()
SANITIZER_REPORT = re.compile(r"\w+Sanitizer|runtime error:")


class Postern(Process):
    def __init__(self, *arguments, cwd, settings=None):
        """A setting of None is left unset."""
        env = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
        env |= {name: str(value) for name, value in (settings or {}).items() if value is not None}
        super().__init__([BINARY, *arguments], cwd, env)

    def kill(self):
        """However it ends, it ends here: wait() calls this too."""
        super().kill()
        assert not SANITIZER_REPORT.search(self.stderr), self.stderr

    def expect_exit(self, status):
        assert self.wait() == status, self.output
        return self

    def expect_refusal(self):
        """Returns the error that it stopped with."""
        self.expect_exit(1)
        return self.wait_for(r"(?ms)^Error: .*", "stderr")[0]

    def close(self):
        self.signal(signal.SIGTERM)
        self.expect_exit(0)
