"""Running `postern doctor`, and reading what it found."""

import re


class Checkup:
    def __init__(self, server, **changes):
        process = server.command("doctor", **changes)
        process.wait()
        self.text = process.stdout
        process.expect_exit(1 if self.lines("FAIL") else 0)

    def lines(self, finding, subject=""):
        return re.findall(rf"(?m)^{finding} +{subject} *(.*)", self.text)

    def expect(self, finding, subject, pattern=""):
        assert any(re.search(pattern, line) for line in self.lines(finding, subject)), self.text
        assert finding == "FAIL" or not self.lines("FAIL", subject), self.text
        return self
