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
# For the small models that people run themselves. Hosted ones that think take no other than their own.
TEMPERATURE = 0.2


class ModelRequest(NamedTuple):
    shape: type[BaseModel]
    instructions: str
    data: str
    answer_tokens: int
    # For the request and its answer together.
    context_tokens: int

    @property
    def messages(self) -> list[Any]:
        return [{"role": "system", "content": self.instructions}, {"role": "user", "content": self.data}]

    def with_more(self, tokens: int) -> "ModelRequest":
        return self._replace(answer_tokens=self.answer_tokens + tokens, context_tokens=self.context_tokens + tokens)


class ModelReply(NamedTuple):
    text: str
    ending: Literal["whole", "cut off", "refused"]
    # Input and output tokens, if the server counted them.
    counts: tuple[int, int] | None
    # Thinking counts against the answer's tokens.
    has_thought: bool


@cache
def _tls_context(trust_env: bool) -> "SSLContext":
    """Shared, because loading the system's certificates takes a tenth of a second."""
    import httpx2

    return httpx2.create_ssl_context(trust_env=trust_env)


def http_client(endpoint: Endpoint, seconds: float) -> "httpx2.Client":
    """The one way to the server, which adds the credentials."""
    import httpx2

    def sign(request: httpx2.Request) -> None:
        for name in list(request.headers):
            if name in ("authorization", "x-api-key") or not (endpoint.is_vendor or name in _PLAIN_HEADERS):
                del request.headers[name]
        request.headers.update(endpoint.credentials)

    # A redirect or a proxy would take the words somewhere other than was announced.
    trust_env = not endpoint.is_loopback
    return httpx2.Client(
        follow_redirects=False,
        trust_env=trust_env,
        verify=_tls_context(trust_env),
        event_hooks={"request": [sign]},
        timeout=httpx2.Timeout(seconds, connect=_CONNECT_SECONDS),
    )


class Client(ABC):
    # The base of what `send` raises.
    error: type[Exception]
    # What else than a key may be missing when the server turns the caller away.
    access_advice = ""

    def __init__(self, endpoint: Endpoint, http: "httpx2.Client") -> None:
        self._endpoint = endpoint
        self._http = http
        # Parameters that are sent until the server refuses them.
        self.optional: dict[str, Any] = {}

    @abstractmethod
    def send(self, request: ModelRequest) -> "httpx2.Response": ...

    @abstractmethod
    def read(self, body: Any) -> ModelReply:
        """Raises LookupError, TypeError or AttributeError for JSON that is not this protocol's."""

    def think_less(self) -> None:  # noqa: B027
        """From now on, ask the model to think little, where the protocol can."""

    def close(self) -> None:
        self._http.close()

    def _sdk_options(self) -> dict[str, Any]:
        return {
            "api_key": _NO_KEY,
            "base_url": self._endpoint.url,
            "http_client": self._http,
            "timeout": self._http.timeout,
            # A retry can cost tokens, so the run makes its own, under its cap.
            "max_retries": 0,
        }


class OpenAIClient(Client):
    def __init__(self, endpoint: Endpoint, http: "httpx2.Client") -> None:
        import openai

        super().__init__(endpoint, http)
        self.error = openai.APIError
        self._sdk = openai.OpenAI(**self._sdk_options())
        # OpenAI keeps a request unless told otherwise, and any other server may be a gateway to it.
        self._fixed: dict[str, Any] = {}
        (self._fixed if endpoint.is_openai_hosted else self.optional)["store"] = False
        if endpoint.is_loopback:
            self.optional["temperature"] = TEMPERATURE

    def think_less(self) -> None:
        # Only some of OpenAI's models take "none".
        self.optional["reasoning_effort"] = "low" if self._endpoint.is_openai_hosted else "none"

    def send(self, request: ModelRequest) -> "httpx2.Response":
        from openai import pydantic_function_tool

        endpoint = self._endpoint
        # OpenAI's newer models refuse the old name of the limit, and other servers ignore the new one.
        options: dict[str, Any] = {
            "max_completion_tokens" if endpoint.is_openai_hosted else "max_tokens": request.answer_tokens
        }
        schema = pydantic_function_tool(request.shape)["function"]["parameters"]
        if endpoint.is_openai_hosted:
            schema = _without_lengths(schema)
        return self._sdk.chat.completions.with_raw_response.create(
            model=endpoint.model,
            messages=request.messages,
            response_format={
                "type": "json_schema",
                "json_schema": {"name": "answer", "strict": True, "schema": schema},
            },
            **(options | self._fixed | self.optional),
        ).http_response

    def read(self, body: Any) -> ModelReply:
        choice = body["choices"][0]
        reason, message = choice.get("finish_reason"), choice.get("message") or {}
        is_refused = reason == "content_filter" or message.get("refusal")
        content = message.get("content") or ""
        text, usage = content if isinstance(content, str) else _text_of(content), body.get("usage") or {}
        thoughts = message.get("reasoning") or message.get("reasoning_content") or text.lstrip().startswith("<think>")
        return ModelReply(
            text,
            "refused" if is_refused else "cut off" if reason == "length" else "whole",
            token_counts(usage, "prompt_tokens", "completion_tokens"),
            bool(thoughts or (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")),
        )


class AnthropicClient(Client):
    def __init__(self, endpoint: Endpoint, http: "httpx2.Client") -> None:
        import anthropic

        super().__init__(endpoint, http)
        self.error = anthropic.APIError
        self._sdk = anthropic.Anthropic(**self._sdk_options())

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
            token_counts(body.get("usage") or {}, "input_tokens", "output_tokens"),
            any(block.get("type") in ("thinking", "redacted_thinking") for block in body["content"]),
        )


def _without_lengths(schema: Any) -> Any:
    """Some of OpenAI's models refuse a schema that bounds a string. The answer is validated in full regardless."""
    if isinstance(schema, dict):
        return {name: _without_lengths(part) for name, part in schema.items() if name not in ("minLength", "maxLength")}
    return list(map(_without_lengths, schema)) if isinstance(schema, list) else schema


def _text_of(blocks: Any) -> str:
    return "".join(block["text"] for block in blocks if block.get("type") == "text")


def token_counts(usage: Any, sent_name: str, received_name: str) -> tuple[int, int] | None:
    sent, received = usage.get(sent_name), usage.get(received_name)
    # Some servers write zeros for what they do not count.
    is_counted = isinstance(sent, int) and isinstance(received, int) and sent > 0 and received >= 0
    return (usage[sent_name], usage[received_name]) if is_counted else None
