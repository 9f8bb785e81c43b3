"""One request through each vendor's SDK, and the answer in common terms. Nothing here retries or counts."""

from abc import ABC, abstractmethod
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from pydantic import BaseModel

from quoth.llm.endpoint import Endpoint

if TYPE_CHECKING:
    from ssl import SSLContext

    import httpx2

_CONNECT_SECONDS = 5
# The SDKs add headers from the environment: accounts, tokens, custom ones. Another server gets only these.
_PLAIN_HEADERS = frozenset(
    {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}
    | {"anthropic-version", "x-stainless-raw-response"}
)
# The SDKs insist on a key. The real one is added as the request leaves, so their logs and errors never hold it.
_NO_KEY = "unused"
_LOCAL_TEMPERATURE = 0.2


class ModelRequest(NamedTuple):
    shape: type[BaseModel]
    instructions: str
    data: str
    answer_tokens: int


class ModelReply(NamedTuple):
    text: str
    ending: Literal["whole", "cut off", "refused"]
    # Input and output tokens, if the server counted them.
    counts: tuple[int, int] | None


@cache
def _tls_context(trust_env: bool) -> "SSLContext":
    """Shared, because loading the system's certificates takes a tenth of a second."""
    import httpx2

    return httpx2.create_ssl_context(trust_env=trust_env)


class Client(ABC):
    # The base of what the SDK raises.
    error: type[Exception]

    def __init__(self, endpoint: Endpoint, seconds: float) -> None:
        import httpx2

        self._endpoint = endpoint
        # A redirect or a proxy would take the words somewhere other than was announced.
        trust_env = not endpoint.is_local
        self._http = httpx2.Client(
            follow_redirects=False,
            trust_env=trust_env,
            verify=_tls_context(trust_env),
            event_hooks={"request": [self._sign]},
        )
        self._options: dict[str, Any] = {
            "api_key": _NO_KEY,
            "base_url": endpoint.url,
            "http_client": self._http,
            "timeout": httpx2.Timeout(seconds, connect=_CONNECT_SECONDS),
            # A retry can cost tokens, so the run makes its own, under its cap.
            "max_retries": 0,
        }

    @abstractmethod
    def send(self, request: ModelRequest) -> "httpx2.Response": ...

    @abstractmethod
    def read(self, body: Any) -> ModelReply:
        """Raises LookupError, TypeError or AttributeError for JSON that is not this protocol's."""

    def close(self) -> None:
        self._http.close()

    def _sign(self, request: "httpx2.Request") -> None:
        for name in list(request.headers):
            if name in ("authorization", "x-api-key") or not (self._endpoint.is_vendor or name in _PLAIN_HEADERS):
                del request.headers[name]
        request.headers.update(self._endpoint.credentials)


class OpenAIClient(Client):
    def __init__(self, endpoint: Endpoint, seconds: float) -> None:
        import openai

        super().__init__(endpoint, seconds)
        self.error = openai.APIError
        self._sdk = openai.OpenAI(**self._options)

    def send(self, request: ModelRequest) -> "httpx2.Response":
        from openai import pydantic_function_tool

        endpoint = self._endpoint
        # OpenAI's newer models refuse the old name of the limit, and Ollama ignores the new one.
        options: dict[str, Any] = {
            "max_completion_tokens" if endpoint.is_openai_hosted else "max_tokens": request.answer_tokens
        }
        if endpoint.is_local:
            options["temperature"] = _LOCAL_TEMPERATURE
        schema = pydantic_function_tool(request.shape)["function"]["parameters"]
        if endpoint.is_openai_hosted:
            schema = _without_lengths(schema)
        return self._sdk.chat.completions.with_raw_response.create(
            model=endpoint.model,
            messages=[{"role": "system", "content": request.instructions}, {"role": "user", "content": request.data}],
            response_format={
                "type": "json_schema",
                "json_schema": {"name": "answer", "strict": True, "schema": schema},
            },
            **options,
        ).http_response

    def read(self, body: Any) -> ModelReply:
        choice = body["choices"][0]
        reason, message = choice.get("finish_reason"), choice.get("message") or {}
        is_refused = reason == "content_filter" or message.get("refusal")
        content = message.get("content") or ""
        return ModelReply(
            content if isinstance(content, str) else _text_of(content),
            "refused" if is_refused else "cut off" if reason == "length" else "whole",
            _counts(body, "prompt_tokens", "completion_tokens"),
        )


class AnthropicClient(Client):
    def __init__(self, endpoint: Endpoint, seconds: float) -> None:
        import anthropic

        super().__init__(endpoint, seconds)
        self.error = anthropic.APIError
        self._sdk = anthropic.Anthropic(**self._options)

    def send(self, request: ModelRequest) -> "httpx2.Response":
        from anthropic import transform_schema

        return self._sdk.messages.with_raw_response.create(
            model=self._endpoint.model,
            max_tokens=request.answer_tokens,
            system=request.instructions,
            messages=[{"role": "user", "content": request.data}],
            output_config={"format": {"type": "json_schema", "schema": transform_schema(request.shape)}},
        ).http_response

    def read(self, body: Any) -> ModelReply:
        reason = body.get("stop_reason")
        is_refused = reason in ("refusal", "schema_enforcement_failed")
        is_cut = reason in ("max_tokens", "model_context_window_exceeded")
        return ModelReply(
            _text_of(body["content"]),
            "refused" if is_refused else "cut off" if is_cut else "whole",
            _counts(body, "input_tokens", "output_tokens"),
        )


def client_for(endpoint: Endpoint, seconds: float) -> Client:
    return AnthropicClient(endpoint, seconds) if endpoint.kind == "anthropic" else OpenAIClient(endpoint, seconds)


def _without_lengths(schema: Any) -> Any:
    """Some of OpenAI's models refuse a schema that bounds a string. The answer is validated in full regardless."""
    if isinstance(schema, dict):
        return {name: _without_lengths(part) for name, part in schema.items() if name not in ("minLength", "maxLength")}
    return list(map(_without_lengths, schema)) if isinstance(schema, list) else schema


def _text_of(blocks: Any) -> str:
    return "".join(block["text"] for block in blocks if block.get("type") == "text")


def _counts(body: Any, sent_name: str, received_name: str) -> tuple[int, int] | None:
    usage = body.get("usage") or {}
    sent, received = usage.get(sent_name), usage.get(received_name)
    # Some servers write zeros for what they do not count.
    is_counted = isinstance(sent, int) and isinstance(received, int) and sent > 0 and received >= 0
    return (usage[sent_name], usage[received_name]) if is_counted else None
