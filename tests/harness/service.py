"""What the tests' third-party servers share: a process that is awaited, and always stopped."""

import subprocess
import time


class Service:
    """A subclass has a `log` file, start(), which calls launch(), and is_ready()."""

    process = None

    def launch(self, command, **options):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **options)
        try:
            self._await_ready()
        except BaseException:
            self.stop()
            raise
        return self

    def _await_ready(self):
        deadline = time.monotonic() + 300
        while not self.is_ready():
            assert self.process.poll() is None, self.log.read_text()[-8000:]
            if time.monotonic() > deadline:
                raise TimeoutError(f"{type(self).__name__} did not start")
            time.sleep(0.1)

    def stop(self):
        process, self.process = self.process, None
        if process:
            process.kill()
            process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
