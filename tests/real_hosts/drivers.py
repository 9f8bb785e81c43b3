"""The real hosts, each set up to use the stand-in model and to report to nobody."""

import json
import os
import platform
import signal
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
from real_hosts.model import Call, Script
from support.assistants import write
from support.hosts import eventually

PACKAGES = Path(__file__).parents[2] / ".hosts" / "node_modules"
_SECONDS = 120


class Host:
    """One installed host. A subclass gives its `name`, `program`, `settings` and `ask`, and drives it to a refusal."""

    def __init__(self, user, folder, model):
        self.user, self.folder, self.model = user, folder, model
        (temporary := user.parent / f"{user.name}-tmp").mkdir(exist_ok=True)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(user), "TMPDIR": str(temporary), "LANG": "C.UTF-8"}
        self.configure()

    def finish_connecting(self):
        """What `quoth connect` leaves to the user."""

    def say(self, prompt, *steps):
        """Run a new session of one turn, in which the model takes these steps. Returns its requests, as text."""
        with self.scripted(*steps) as requests, self.started(*self.ask, prompt, stderr=subprocess.STDOUT) as process:
            output = process.communicate()[0]
            assert process.returncode == 0, output
        return [json.dumps(each, ensure_ascii=False) for each in requests]

    @contextmanager
    def scripted(self, *steps):
        self.model.script, self.model.requests = list(steps), []
        yield self.model.requests
        assert not self.model.script, "the host stopped early"

    @contextmanager
    def started(self, *args, **streams):
        """A process that is ended with all its children, at the latest when its time is up."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE} | streams
        with subprocess.Popen(
            [self.program, *args], cwd=self.folder, env=self.env, encoding="utf-8", start_new_session=True, **streams
        ) as process:

            def end():
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

            watchdog = threading.Timer(_SECONDS, end)
            watchdog.start()
            try:
                yield process
            finally:
                watchdog.cancel()
                end()

    @contextmanager
    def rpc(self, *args, answers=None):
        with self.started(*args, stdin=subprocess.PIPE) as process:
            yield JsonRpc(process, answers or {})


class JsonRpc:
    """The editor's end of a host's protocol. `answers` has the user's answer to each kind of question."""

    def __init__(self, process, answers):
        self._process, self._answers, self._number = process, answers, 0

    def __call__(self, method, **params):
        self._number += 1
        self._send(id=f"request-{self._number}", method=method, params=params)
        reply = self.until(lambda message: message.get("id") == f"request-{self._number}")
        assert "error" not in reply, reply
        return reply["result"]

    def until(self, is_wanted):
        for message in map(json.loads, self._process.stdout):
            if is_wanted(message):
                return message
            if "id" in message and "method" in message:
                self._send(id=message["id"], result=self._answers[message["method"]])
        raise AssertionError("the host ended")

    def _send(self, **message):
        print(json.dumps({"jsonrpc": "2.0"} | message), file=self._process.stdin, flush=True)


class Codex(Host):
    """With its default model, which calls tools from scripts."""

    name = "codex"
    program = PACKAGES / ".bin" / "codex"
    ask = ("exec",)

    def configure(self):
        self.settings = self.user / ".codex" / "config.toml"
        self.env["STAND_IN_KEY"] = "unused"
        features = ("plugins", "apps", "remote_plugin", "daemon_auto_start", "daemon_updates", "in_app_updates")
        lines = [
            'model_provider = "local"',
            'sandbox_mode = "workspace-write"',
            "check_for_update_on_startup = false",
            "\n[sandbox_workspace_write]\nexclude_slash_tmp = true",
            "\n[analytics]\nenabled = false",
            "\n[feedback]\nenabled = false",
            "\n[otel]",
            *(f'{each} = "none"' for each in ("exporter", "trace_exporter", "metrics_exporter")),
            "\n[features]",
            *(f"{each} = false" for each in features),
            f'\n[model_providers.local]\nname = "local"\nbase_url = "{self.model.url}/v1"',
            'env_key = "STAND_IN_KEY"\nwire_api = "responses"',
            f'\n[projects."{self.folder}"]\ntrust_level = "trusted"\n',
        ]
        write(self.settings, "\n".join(lines))

    def tool(self, name, **arguments):
        return self._call(name, arguments, "mcp__quoth")

    def _call(self, name, arguments, namespace=None):
        return Script(f"text(await tools.{f'{namespace}__' if namespace else ''}{name}({json.dumps(arguments)}))")

    def finish_connecting(self):
        """Trust the hooks with the calls that /hooks makes."""
        with self._app_server() as call:
            state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in self._hooks(call)}
            call("config/batchWrite", edits=[{"keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert"}])

    def trust(self):
        """What it says of its hooks."""
        with self._app_server() as call:
            return {hook["trustStatus"] for hook in self._hooks(call)}

    def _hooks(self, call):
        return call("hooks/list", cwds=[str(self.folder)])["data"][0]["hooks"]

    def refuse(self, prompt, command, correction, reply):
        """Its dialog takes no words: a refusal ends the turn, and the next prompt says why."""
        answers = {"item/commandExecution/requestApproval": {"decision": "cancel"}}
        with self.scripted(self._call("exec_command", {"cmd": command}), reply), self._app_server(answers) as call:
            thread = call("thread/start", cwd=str(self.folder), approvalPolicy="untrusted")["thread"]["id"]
            for text in (prompt, correction):
                call("turn/start", threadId=thread, input=[{"type": "text", "text": text}])
                call.until(lambda message: message.get("method") == "turn/completed")

    @contextmanager
    def _app_server(self, answers=None):
        with self.rpc("app-server", answers=answers) as call:
            call("initialize", clientInfo={"name": "tests", "version": "1"})
            yield call


class CodexWithOtherModel(Codex):
    """A model that it does not know calls each tool by itself."""

    def configure(self):
        super().configure()
        write(self.settings, f'model = "stand-in"\n{self.settings.read_text()}')

    def _call(self, name, arguments, namespace=None):
        return Call(name, arguments, namespace)


class Gemini(Host):
    name = "gemini-cli"
    program = PACKAGES / ".bin" / "gemini"
    ask = ("--prompt",)

    def configure(self):
        self.env |= {"GEMINI_API_KEY": "unused", "GOOGLE_GEMINI_BASE_URL": self.model.url}
        # It would start itself a second time, to get more memory.
        self.env |= {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true"}
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-pro"},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
        }
        self.settings = write(self.user / ".gemini" / "settings.json", json.dumps(settings, indent=2))

    def tool(self, name, **arguments):
        return Call(f"mcp_quoth_{name}", arguments)

    def refuse(self, prompt, command, correction, reply):
        """As in Codex, the next prompt says why."""
        answers = {"session/request_permission": {"outcome": {"outcome": "selected", "optionId": "cancel"}}}
        steps = (Call("run_shell_command", {"command": command}), "I will wait.", reply)
        with self.scripted(*steps), self.rpc("--acp", answers=answers) as call:
            call("initialize", protocolVersion=1, clientCapabilities={})
            session = call("session/new", cwd=str(self.folder), mcpServers=[])["sessionId"]
            for text in (prompt, correction):
                call("session/prompt", sessionId=session, prompt=[{"type": "text", "text": text}])


class OpenCode(Host):
    name = "opencode"
    # The package's own link to it is made by an install script, and those are not run.
    program = PACKAGES / f"opencode-linux-{'arm64' if platform.machine() == 'aarch64' else 'x64'}" / "bin" / "opencode"
    ask = ("run",)

    def configure(self):
        off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        self.env |= {f"OPENCODE_DISABLE_{each}": "1" for each in off}
        options = {"baseURL": f"{self.model.url}/v1", "apiKey": "unused"}
        settings = {
            "$schema": "https://opencode.ai/config.json",
            "share": "disabled",
            "model": "local/stand-in",
            "provider": {"local": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"stand-in": {}}}},
            "permission": {"bash": "ask"},
        }
        folder = self.user / ".config" / "opencode"
        self.settings = write(folder / "opencode.json", json.dumps(settings, indent=2))
        # With these it does not try to download its package for plugin authors, which Quoth's plugin does not use.
        (folder / "node_modules").mkdir()
        lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        write(folder / "package-lock.json", json.dumps(lock))

    def tool(self, name, **arguments):
        return Call(f"quoth_{name}", arguments)

    def refuse(self, prompt, command, correction, reply):
        with self.scripted(Call("bash", {"command": command, "description": "Run it"}), reply), self.served() as post:
            session = post("/session")["id"]
            post(f"/session/{session}/prompt_async", parts=[{"type": "text", "text": prompt}])
            eventually(lambda: self._http.get("/permission").json())
            [asked] = self._http.get("/permission").json()
            post(f"/permission/{asked['id']}/reply", reply="reject", message=correction)
            eventually(lambda: not self._http.get("/session/status").json())

    @contextmanager
    def served(self):
        """The server to which its terminal interface talks."""

        def post(path, **body):
            response = self._http.post(path, json=body).raise_for_status()
            return response.json() if response.content else None

        with self.started("serve", "--port", "0") as process:
            address = next(line for line in process.stdout if "http://127.0.0.1" in line).split()[-1]
            with httpx2.Client(base_url=address, timeout=_SECONDS, trust_env=False) as self._http:
                yield post
                post("/global/dispose")


HOSTS = {each.name: each for each in (Codex, Gemini, OpenCode)}
VARIANTS = HOSTS | {"codex-other-model": CodexWithOtherModel}
