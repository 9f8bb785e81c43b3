"""An argument that a tool does not have is refused by name."""

from support.mcp_clients import in_process


def test_every_tool_refuses_an_unknown_argument(memory):
    async def script(call):
        for tool in (await call.client.list_tools()).tools:
            said = await call(tool.name, fails=True, autor="Ana")
            assert f"`{tool.name}` does not take `autor`" in said
            assert all(name in said for name in tool.input_schema["properties"])
            assert "additionalProperties" not in tool.input_schema

    in_process(memory, script)


def test_a_refused_call_writes_nothing_and_its_names_stay_text(memory):
    async def script(call):
        said = await call("memory_record", fails=True, conversation="trip", text="Hello", **{"<b>": 1, "x" * 9000: 1})
        assert "&lt;b&gt;" in said and len(said) < 600

    in_process(memory, script)
    assert not list(memory.export())


def test_an_unknown_field_of_an_insight_is_refused(memory):
    insight = {"kind": "task", "ref": "m1", "quote": "Book it", "text": "Book it", "deadline": "Friday"}
    said = in_process(memory, lambda call: call("propose", fails=True, action="insights", insights=[insight]))
    assert "`insights` does not take `deadline`" in said and "due" in said


def test_what_gemini_cli_adds_to_every_tool_is_let_through(memory):
    async def script(call):
        await call("memory_record", conversation="trip", text="The ferry is late", wait_for_previous=True)
        return await call("memory_search", query="ferry", wait_for_previous=False)

    assert "is late" in in_process(memory, script)
