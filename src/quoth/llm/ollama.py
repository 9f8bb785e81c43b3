"""Ollama, through its own API. Its OpenAI protocol cannot set the context, and hides that a model runs elsewhere."""

import re
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx2

from quoth.llm.clients import TEMPERATURE, Client, ModelReply, ModelRequest, token_counts
from quoth.llm.endpoint import Endpoint

_ASKING_SECONDS = 10
_CLOUD = "ollama.com"
_CLOUD_NAME = re.compile(r":([^/:]*-)?cloud\s*$", re.IGNORECASE)
# These cannot stop thinking, and take a level in place of `false`.
_ALWAYS_THINKING = ("gptoss", "gpt-oss")


class OllamaModel(NamedTuple):
    # False if Ollama did not describe it.
    is_known: bool = False
    # The host that Ollama hands its requests to.
    remote: str | None = None
    always_thinks: bool = False


def ollama_model(endpoint: Endpoint, http: httpx2.Client) -> OllamaModel | None:
    """What Ollama says of the model, or None for any other server. Only the model's name is sent."""
    if endpoint.is_vendor or endpoint.is_openai_hosted:
        return None
    try:
        # Other servers copy parts of its API, but not its greeting.
        if http.get(f"{_root(endpoint)}/", timeout=_ASKING_SECONDS).text != "Ollama is running":
            return None
    except httpx2.HTTPError:
        return None
    if is_cloud_name(endpoint.model):
        return OllamaModel(True, _CLOUD, endpoint.model.startswith(_ALWAYS_THINKING))
    with suppress(httpx2.HTTPError, ValueError, LookupError, TypeError, AttributeError):
        answer = http.post(f"{_root(endpoint)}/api/show", json={"model": endpoint.model}, timeout=_ASKING_SECONDS)
        shown = answer.raise_for_status().json()
        remote = shown.get("remote_host") and (urlsplit(shown["remote_host"]).hostname or "another machine")
        return OllamaModel(True, remote or None, shown["details"].get("family") in _ALWAYS_THINKING)
    return OllamaModel()


def is_cloud_name(model: str) -> bool:
    return _CLOUD_NAME.search(model) is not None


class OllamaClient(Client):
    error = httpx2.HTTPError
    access_advice = "A cloud model needs `ollama signin`, and Ollama's cloud switched on. "

    def __init__(self, endpoint: Endpoint, http: httpx2.Client, model: OllamaModel) -> None:
        super().__init__(endpoint, http)
        self._model = model

    def send(self, request: ModelRequest) -> httpx2.Response:
        options: dict[str, float] = {"num_predict": request.answer_tokens}
        if not self._model.remote:
            options |= {"num_ctx": request.context_tokens, "temperature": TEMPERATURE}
        body = {
            "model": self._endpoint.model,
            "messages": request.messages,
            "format": request.shape.model_json_schema(),
            "options": options,
            "stream": False,
            "think": "low" if self._model.always_thinks else False,
            # What does not fit is refused, and not cut in silence.
            "truncate": False,
            "shift": False,
        }
        return self._http.post(f"{_root(self._endpoint)}/api/chat", json=body).raise_for_status()

    def read(self, body: Any) -> ModelReply:
        return ModelReply(
            str(body["message"]["content"]),
            "cut off" if body.get("done_reason") == "length" else "whole",
            token_counts(body, "prompt_eval_count", "eval_count"),
            bool(body["message"].get("thinking")),
        )


def _root(endpoint: Endpoint) -> str:
    return endpoint.url.removesuffix("/v1")
