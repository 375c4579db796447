"""Server processes."""

import json
import re
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from harness.client import Client, Json
from harness.command import binary, cadastre, environment
from harness.polling import DEADLINE_SECONDS, wait_for


class Server:
    """One `cadastre serve` or `demo`. Its store and its log outlive restarts."""

    def __init__(
        self, folder: Path, data_dir: Path, args: Sequence[str], env: Mapping[str, str] | None
    ) -> None:
        self.folder = folder
        self.data_dir = data_dir
        self.args = list(args)
        self.env = env
        # A command that sets something up and then becomes the server, from the next start on.
        self.launcher: Sequence[str] = ()
        self.ready_line = ""
        self.process: subprocess.Popen[bytes] | None = None

    def start(self, *flags: str) -> None:
        """Starts it, with further flags for this once. Ports not given are new each time."""
        args = [*self.args, *flags]
        for port in ("--port", "--registry-port"):
            if port not in args:
                args += [port, "0"]
        output = self.folder / "stdout"
        with output.open("wb") as stdout, (self.folder / "stderr").open("ab") as stderr:
            process = self.process = subprocess.Popen(
                [*self.launcher, binary(), *args],
                env=environment(self.env),
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )

        def ready() -> re.Match[str] | None:
            assert process.poll() is None, f"exited with {process.returncode}:\n{self.log}"
            return re.search(r"^(Cadastre is ready: .*)\n", output.read_text(), re.MULTILINE)

        self.ready_line = wait_for(ready, "the server to be ready")[1]

    def stop(self) -> int:
        """Sends SIGTERM and gives the exit status."""
        assert self.process
        self.process.terminate()
        return self.process.wait(DEADLINE_SECONDS)

    def kill(self) -> None:
        """Like `kill -9`. Does nothing if it has ended already."""
        if self.process:
            self.process.kill()
            self.process.wait(DEADLINE_SECONDS)

    def restart(self, *flags: str) -> None:
        assert self.stop() == 0, self.log
        self.start(*flags)

    @property
    def log(self) -> str:
        return (self.folder / "stderr").read_text()

    @property
    def gateway(self) -> Client:
        return self._client("GraphQL")

    @property
    def registry(self) -> Client:
        return self._client("schema registry")

    def _client(self, plane: str) -> Client:
        found = re.search(rf"{plane} at (http://[^/\s]+)", self.ready_line)
        assert found, f"no {plane} in {self.ready_line!r}"
        return Client(found[1])

    def run(
        self, *args: str | Path, env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Runs a client command against this server."""
        urls = ["--url", self.gateway.url, "--registry-url", self.registry.url]
        return cadastre(*args, *urls, env=env)

    def crawl(self, source: str | Path, *flags: str) -> Json:
        """The counts of a crawl that must succeed."""
        done = self.run("crawl", source, "--json", "--rate", "0", *flags)
        assert done.returncode == 0, done.stdout + done.stderr
        counts: Json = json.loads(done.stdout)
        return counts


class Servers:
    """Starts servers in folders of their own, and leaves none running."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.started: list[Server] = []

    def start(
        self,
        *flags: str,
        command: str = "serve",
        data_dir: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Server:
        folder = self.folder / f"server-{len(self.started)}"
        folder.mkdir()
        data_dir = data_dir or folder / "data"
        store = ["--data-dir", str(data_dir)] if command == "serve" else []
        server = Server(folder, data_dir, [command, *store, *flags], env)
        self.started.append(server)
        server.start()
        return server

    def close(self) -> None:
        # SIGTERM first, since a killed demo leaves its temporary folder behind.
        with ExitStack() as stack:
            for server in self.started:
                stack.callback(server.kill)
                if server.process:
                    stack.callback(server.stop)
